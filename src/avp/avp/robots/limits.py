"""The checks that stand between a user's settings and the motors."""

import ipaddress
import math
import re
from collections.abc import Sequence
from urllib.parse import urlsplit

import numpy as np

from avp.errors import InputError, unknown_name
from avp.geometry.fence import Fence
from avp.viewpoint.limits import FlightLimits

ROBOTS = ("sim", "crazyflie")
SIMULATOR_FENCE = (-4.0, -4.0, 0.5, 4.0, 4.0, 2.5)
MOST_OBSTACLES = 32
REST_HEIGHT = 0.015  # m, of a Crazyflie's centre on its legs
TOP_SPEED = 1.0  # m/s; the stock firmware's position controller goes no faster
#: The radio's number or serial, a channel up to 125, and optionally a rate, an address and cflib's options.
#: cflib takes a rate that it does not know for 2M, and the drone then merely seems to be off.
_RADIO_URI = r"radio://\w+/(1[01]\d|12[0-5]|[1-9]?\d)(/(250K|1M|2M)(/[0-9A-Fa-f]{1,10})?)?/?(\?.*)?"


def flight_limits(
    robot: str,
    fence: Sequence[float] = (),
    clearance: float = 1.5,
    speed: float = 1.0,
    obstacles: Sequence[float] = (),
    separation: float = 1.0,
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
    if not 0 < speed <= TOP_SPEED:
        raise InputError(f"speed must be above 0 and at most a Crazyflie's {TOP_SPEED} m/s, not {speed}.")
    box = Fence(*np.array(fence, dtype=float).reshape(2, 3))
    return checked_limits(box, clearance, speed, obstacles, separation)


def checked_limits(
    fence: Fence, clearance: float, speed: float, obstacles: Sequence[float], separation: float
) -> FlightLimits:
    """Any robot's limits. `obstacles` has six numbers for each box, in the order of a fence's."""
    for name, value, unit in (
        ("clearance", clearance, "metres"),
        ("separation", separation, "metres"),
        ("speed", speed, "m/s"),
    ):
        if not 0 < value < math.inf:
            raise InputError(f"{name} must be a positive number of {unit}, not {value}.")
    if len(obstacles) % 6 or len(obstacles) > 6 * MOST_OBSTACLES:
        raise InputError(
            f"obstacles needs xmin, ymin, zmin, xmax, ymax, zmax for each of at most {MOST_OBSTACLES} boxes; "
            f"it has {len(obstacles)} numbers."
        )
    corners = np.array(obstacles, dtype=float).reshape(-1, 2, 3)
    for number, (low, high) in enumerate(corners, 1):
        if not (np.isfinite([low, high]).all() and (low < high).all()):
            raise InputError(
                f"Box {number} of obstacles needs a finite low corner below its high one: {low}, {high}."
            )
    return FlightLimits(fence, clearance, speed, tuple(Fence(*box) for box in corners), separation)


def check_uri(robot: str, uri: str) -> None:
    """The simulated drone takes off by itself, so its address must not be able to reach a real one."""
    if robot == "sim" and not _is_loopback_udp(uri):
        raise InputError(
            f"robot:=sim flies only the simulator, at udp://127.0.0.1:PORT, not {uri!r}. "
            "For a real drone use robot:=crazyflie."
        )
    if not (uri.startswith("udp://") or re.fullmatch(_RADIO_URI, uri)):
        raise InputError(
            f"robot:={robot} needs a uri for each drone, such as radio://0/80/2M/E7E7E7E7E7, not {uri!r}. "
            "Its parts are the radio, a channel up to 125, 250K or 1M or 2M, and ten hexadecimal digits."
        )


def _is_loopback_udp(uri: str) -> bool:
    try:
        parts = urlsplit(uri)  # as cflib parses it
        loopback = parts.hostname == "localhost" or ipaddress.IPv4Address(parts.hostname).is_loopback
        return uri.startswith("udp://") and loopback and bool(parts.port)
    except ValueError:
        return False
