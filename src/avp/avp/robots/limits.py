"""The checks that stand between a user's settings and the motors."""

import ipaddress
import math
from collections.abc import Sequence
from urllib.parse import urlsplit

import numpy as np

from avp.errors import InputError, unknown_name
from avp.geometry.fence import Fence
from avp.viewpoint.flight import FlightLimits

ROBOTS = ("sim", "crazyflie")
SIMULATOR_FENCE = (-4.0, -4.0, 0.5, 4.0, 4.0, 2.5)
TOP_SPEED = 1.0  # m/s; the stock firmware's position controller goes no faster


def flight_limits(
    robot: str, fence: Sequence[float] = (), clearance: float = 1.5, speed: float = 1.0
) -> FlightLimits:
    """Only the simulator has a default fence."""
    if robot not in ROBOTS:
        raise unknown_name("robot", robot, ROBOTS)
    if robot == "sim" and len(fence) == 0:
        fence = SIMULATOR_FENCE
    if len(fence) != 6:
        raise InputError(
            f"robot:={robot} needs `fence: [xmin, ymin, zmin, xmax, ymax, zmax]`, in metres, in your own "
            f"params_file; it has {list(fence) or 'none'}."
        )
    if not 0 < clearance < math.inf:
        raise InputError(f"clearance must be a positive number of metres, not {clearance}.")
    if not 0 < speed <= TOP_SPEED:
        raise InputError(f"speed must be above 0 and at most a Crazyflie's {TOP_SPEED} m/s, not {speed}.")
    return FlightLimits(Fence(*np.array(fence, dtype=float).reshape(2, 3)), clearance, speed)


def check_uri(robot: str, uri: str) -> None:
    """The simulated drone takes off by itself, so its address must not be able to reach a real one."""
    if robot == "sim" and not _is_loopback_udp(uri):
        raise InputError(
            f"robot:=sim flies only the simulator, at udp://127.0.0.1:PORT, not {uri!r}. "
            "For a real drone use robot:=crazyflie."
        )
    if not uri.startswith(("radio://", "udp://")):
        raise InputError(f"robot:={robot} needs a uri such as radio://0/80/2M/E7E7E7E7E7, not {uri!r}.")


def _is_loopback_udp(uri: str) -> bool:
    try:
        parts = urlsplit(uri)  # as cflib parses it
        loopback = parts.hostname == "localhost" or ipaddress.IPv4Address(parts.hostname).is_loopback
        return uri.startswith("udp://") and loopback and bool(parts.port)
    except ValueError:
        return False
