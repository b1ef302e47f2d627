"""The Crazyflie driver: the same code for a radio and for the simulator."""

import math
import time
from collections.abc import Callable

import numpy as np

from avp.geometry.transforms import wrap_angle
from avp.robots.crazyflie_link import CrazyflieLink
from avp.robots.robot import Health, Setpoint, Telemetry

# The stock controller ignores a setpoint's velocity, and trails a moving one. Leading the setpoint by the
# inverse of its gains puts the drone on the path.
POSITION_GAIN = 2.0  # 1/s
VELOCITY_GAIN = 4.3  # 1/s, from 25 degrees of tilt per m/s
YAW_GAIN = 6.0  # 1/s

# The firmware stops the motors when its landing curve ends, wherever the drone is. The drone trails that
# curve too, so the curve ends below the floor and takes its time.
LANDING_DEPTH = 0.15  # m
LANDING_SPEED = 0.6  # m/s on average; the curve's peak is 2.2 times this
LANDING_EXTRA = 0.6  # s
LANDED_HEIGHT = 0.15  # m above the floor that count as down
LANDING_GRACE = 2.0  # s more to wait for a drone that does not read as down
FLUSH_TIME = 0.1  # s for the last commands to leave; closing a radio link discards its queue


def commanded(setpoint: Setpoint) -> tuple[np.ndarray, float]:
    """The position and the yaw, in radians, that put the stock controller on `setpoint`."""
    lead = (setpoint.velocity + setpoint.acceleration / VELOCITY_GAIN) / POSITION_GAIN
    return setpoint.position + lead, float(wrap_angle(setpoint.yaw + setpoint.yaw_rate / YAW_GAIN))


class CrazyflieRobot:
    """A `Robot`. `on_telemetry` is called from cflib's thread."""

    def __init__(
        self,
        uri: str,
        on_telemetry: Callable[[Telemetry], None] = lambda telemetry: None,
        connect_timeout: float = 60.0,
    ) -> None:
        self.link = CrazyflieLink(uri, on_telemetry, connect_timeout)
        self._streaming = False
        self._floor = 0.0
        self._height = 0.0  # of the last setpoint
        self._landing_ends = -math.inf

    @property
    def telemetry(self) -> Telemetry | None:
        return self.link.telemetry

    @property
    def health(self) -> Health | None:
        return self.link.health

    @property
    def airborne(self) -> bool:
        overdue = time.monotonic() - self._landing_ends
        is_low = self.telemetry is not None and self.telemetry.position[2] < self._floor + LANDED_HEIGHT
        return self._streaming or overdue < (0.0 if is_low else LANDING_GRACE)

    def arm(self) -> None:
        self.link.cf.supervisor.send_arming_request(True)

    def follow(self, setpoint: Setpoint) -> None:
        if not self._streaming:
            self._streaming, self._floor = True, setpoint.position[2]
        self._height = setpoint.position[2]
        position, yaw = commanded(setpoint)
        self.link.cf.commander.send_position_setpoint(*position, math.degrees(yaw))

    def land(self) -> None:
        cf = self.link.cf
        if self._streaming:
            height = max(self._height, self.telemetry.position[2] if self.telemetry else 0.0, self._floor)
            duration = LANDING_EXTRA + (height - self._floor + LANDING_DEPTH) / LANDING_SPEED
            cf.commander.send_notify_setpoint_stop()
            cf.high_level_commander.land(self._floor - LANDING_DEPTH, duration, yaw=None)
            self._streaming, self._landing_ends = False, time.monotonic() + duration + FLUSH_TIME
        elif not self.airborne:
            cf.supervisor.send_arming_request(False)  # armed propellers may idle

    def emergency_stop(self) -> None:
        self.link.cf.supervisor.send_emergency_stop()
        self._streaming, self._landing_ends = False, -math.inf

    def close(self) -> None:
        if self.health is not None:
            self.land()
            while self.airborne:  # which times out
                time.sleep(FLUSH_TIME)
            self.link.cf.supervisor.send_arming_request(False)
            time.sleep(FLUSH_TIME)
        self.link.close()
