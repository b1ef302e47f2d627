"""What the driver says to a Crazyflie, and the link that it needs for that."""

import math
import struct
from types import SimpleNamespace
from typing import Protocol

import numpy as np
from cflib.crazyflie import mem
from cflib.crazyflie.commander import Commander
from cflib.crazyflie.extpos import Extpos
from cflib.crazyflie.high_level_commander import HighLevelCommander
from cflib.crazyflie.localization import Localization
from cflib.crazyflie.supervisor import Supervisor
from cflib.crtp.crtpstack import CRTPPacket, CRTPPort

from avp.robots.crazyflie_monitor import Monitor

PROTOCOL = 12  # of CRTP; older firmware lacks the supervisor's port
PLAN = 1  # the trajectory's id; the firmware has room for 31

PLAN_HOLD = 1.0  # s for which a drone that hears no more waits at its last setpoint
PLAN_DESCENT_SPEED = 0.5  # m/s at which it then comes down...
PLAN_DEPTH = 1.0  # m ...to this far below the floor, in case its estimate has drifted
PLAN_REACH = 32.767  # m from the origin; a plan holds millimetres in 16 bits
_LINEAR_Z = 1 << 4  # a piece's header: x, y and yaw are constant


class Link(Protocol):
    """A way to a Crazyflie, with the clock that its telemetry is stamped by."""

    monitor: Monitor
    trajectory_memory: int  # its id

    def send_packet(self, packet: CRTPPacket) -> None:
        """Never waits."""

    def now(self) -> float: ...

    def wait(self, seconds: float, /) -> None: ...

    def close(self) -> None:
        """Disconnect, and leave the motors as they are."""


def plan(position: np.ndarray, yaw: float, floor: float) -> bytes:
    """A compressed trajectory that holds a pose, descends and ends. Its 21 bytes fit in one packet.

    The firmware would hold a trajectory's last point for ever, with the propellers turning on the floor. So
    the closing piece, of no duration, is marked as linear. That evaluates to NaN, the planner disables
    itself, and 2 s later the setpoint watchdog stops the motors.
    """
    x, y, z = position.tolist()
    bottom = floor - PLAN_DEPTH
    descent = min(max(round(1000 * (z - bottom) / PLAN_DESCENT_SPEED), 1), 0xFFFF)
    x, y, z, bottom = (round(1000 * min(max(value, -PLAN_REACH), PLAN_REACH)) for value in (x, y, z, bottom))
    return (
        struct.pack("<4h", x, y, z, round(10 * math.degrees(yaw)))
        + struct.pack("<BH", 0, round(1000 * PLAN_HOLD))
        + struct.pack("<BHh", _LINEAR_Z, descent, bottom)
        + struct.pack("<BHh", _LINEAR_Z, 0, bottom)
    )


class Commands:
    """cflib's own encoders, writing to a link in place of a `Crazyflie`."""

    def __init__(self, link: Link) -> None:
        self._link = link
        sender = SimpleNamespace(
            send_packet=link.send_packet,
            platform=SimpleNamespace(get_protocol_version=lambda: PROTOCOL),
            add_port_callback=lambda port, callback: None,
        )
        self.low_level = Commander(sender)
        self.high_level = HighLevelCommander(sender)
        self.supervisor = Supervisor(sender)
        self.external = Extpos(SimpleNamespace(loc=Localization(sender)))

    def define_plan(self) -> None:
        self.high_level.define_trajectory(PLAN, 0, 2, HighLevelCommander.TRAJECTORY_TYPE_POLY4D_COMPRESSED)

    def store_plan(self, trajectory: bytes) -> None:
        """cflib's own writer sends nothing until its last write is answered, so one lost answer stops it."""
        head = struct.pack("<BI", self._link.trajectory_memory, 0)
        self._link.send_packet(CRTPPacket(CRTPPort.MEM << 4 | mem.CHAN_WRITE, head + trajectory))

    def start_plan(self) -> None:
        """If this overtakes the write, the firmware starts the plan before, which is as safe."""
        self.high_level.start_trajectory(PLAN)
