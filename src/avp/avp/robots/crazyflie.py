"""The Crazyflie driver: the same code for a radio, the simulator and offline flights.

A drone that is flown by streamed setpoints falls when they stop. So each setpoint goes out as a whole
trajectory for the firmware's high-level commander, which ends on the floor unless the next one replaces it.
"""

import math
from collections import deque

import numpy as np

from avp.robots.crazyflie_commands import Commands, Link, plan
from avp.robots.crazyflie_descent import BlindDescent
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
LANDING_GRACE = 2.0  # s more to wait for a drone that has not reported its motors off
FRESH = 0.5  # s; older news of the motors is no reason to disarm, and older telemetry is not steered by
FLUSH_TIME = 0.1  # s for the last commands to leave; closing a radio link discards its queue
TRUSTED_AGO = 10  # setpoints, or half a second, back to before a failure of positioning upset the drone
MANUAL_THRUST = (10001, 60000)  # what cflib's 0 and 100 percent stand for


def commanded(setpoint: Setpoint) -> tuple[np.ndarray, float]:
    """The position and the yaw, in radians, that put the stock controller on `setpoint`."""
    lead = (setpoint.velocity + setpoint.acceleration / VELOCITY_GAIN) / POSITION_GAIN
    return setpoint.position + lead, math.remainder(setpoint.yaw + setpoint.yaw_rate / YAW_GAIN, math.tau)


class CrazyflieRobot:
    """A `Robot`."""

    def __init__(self, link: Link) -> None:
        self._link, self._monitor, self._commands = link, link.monitor, Commands(link)
        self._last: Setpoint | None = None  # while it follows setpoints
        self._floor = 0.0
        #: For each recent setpoint, what turns the monitor's `speed_gained` into a velocity.
        self._velocity_offsets: deque[np.ndarray] = deque(maxlen=TRUSTED_AGO)
        self._descent: BlindDescent | None = None
        self._landing_ends = -math.inf
        self._asked_to_arm = False

    @property
    def telemetry(self) -> Telemetry | None:
        return self._monitor.telemetry

    @property
    def health(self) -> Health | None:
        return self._monitor.health

    @property
    def airborne(self) -> bool:
        if self._last is not None or self._descent is not None:
            return True
        return self._link.now() - self._landing_ends < (0.0 if self._is_down() else LANDING_GRACE)

    def arm(self) -> None:
        if (telemetry := self.telemetry) is None:
            return
        self._asked_to_arm = True
        # Whoever last streamed a setpoint, as `close_link` does, outranks the high-level commander until now.
        self._commands.low_level.send_notify_setpoint_stop()
        self._commands.define_plan()
        self._commands.store_plan(plan(telemetry.position, telemetry.yaw, telemetry.position[2]))
        self._commands.supervisor.send_arming_request(True)

    def follow(self, setpoint: Setpoint) -> None:
        if self._last is None:
            self._floor = float(setpoint.position[2])
            self._velocity_offsets.clear()
        self._last = setpoint
        self._velocity_offsets.append(setpoint.velocity - self._monitor.speed_gained)
        self._commands.store_plan(plan(*commanded(setpoint), self._floor))
        self._commands.start_plan()

    def land(self) -> None:
        if self._descent is not None:
            self.sink()
        elif self._last is not None:
            heights = [self._last.position[2], self.telemetry.position[2] if self.telemetry else self._floor]
            duration = (
                LANDING_EXTRA + (max(*heights, self._floor) - self._floor + LANDING_DEPTH) / LANDING_SPEED
            )
            self._commands.high_level.land(self._floor - LANDING_DEPTH, duration, yaw=None)
            self._last, self._landing_ends = None, self._link.now() + duration + FLUSH_TIME
        elif self._asked_to_arm and not self.airborne and self._is_down():
            self._commands.supervisor.send_arming_request(False)  # armed propellers may idle
            self._asked_to_arm = self._monitor.plan_stored = False

    def sink(self) -> None:
        now, telemetry = self._link.now(), self.telemetry
        if self._last is not None:
            self._descent = BlindDescent(self._last.position[2] - self._floor, self._monitor.hover_thrust())
            self._last, self._landing_ends = None, now + self._descent.duration
        if self._descent is None or telemetry is None:  # it has not left the floor, or is landing already
            return
        if (left := self._landing_ends - now) > 0:
            is_fresh = now - telemetry.stamp < FRESH
            velocity = self._velocity_offsets[0] + self._monitor.speed_gained if is_fresh else None
            forward, right, thrust = self._descent.at(self._descent.duration - left, velocity, telemetry.yaw)
            percent = float(np.interp(thrust, MANUAL_THRUST, (0, 100)))
            tilt = math.degrees(right), math.degrees(forward)
            self._commands.low_level.send_setpoint_manual(*tilt, 0.0, percent, False)
        else:
            self._commands.low_level.send_stop_setpoint()
            self._descent = None

    def locate(self, stamp: float, numbers: np.ndarray) -> None:
        """Take x, y, z and a quaternion from motion capture, if the link's monitor expects those."""
        external = self._monitor.external
        if external is not None and external.accept(stamp, numbers, self._link.now(), self._last is not None):
            self._commands.external.send_extpose(*numbers)

    def emergency_stop(self) -> None:
        self._commands.supervisor.send_emergency_stop()
        self._last, self._descent, self._landing_ends = None, None, -math.inf

    def close(self) -> None:
        while self.airborne:  # which times out
            self.land()
            self._link.wait(FLUSH_TIME / 2)
        self.land()
        self._link.wait(FLUSH_TIME)
        self._link.close()

    def _is_down(self) -> bool:
        """Whether it is known that the motors give no thrust. Disarming in the air would stop them."""
        return not self._monitor.driven and self._link.now() - self._monitor.health_stamp < FRESH
