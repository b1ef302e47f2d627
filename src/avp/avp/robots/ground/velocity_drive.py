"""Steers a base by velocity commands: the navigator's, held back by the scan."""

from collections.abc import Callable

import numpy as np

from avp.robots.ground.drive import Odometry, scan_limit
from avp.robots.ground.scan import Scan
from avp.robots.missions import Mission, Missions
from avp.robots.navigator import Navigator, Wheels
from avp.robots.surroundings import Surroundings
from avp.viewpoint.flight import Viewpoint

#: m/s^2 and rad/s^2 while speeding up; more would sway a camera on a mast. Slowing down is never delayed.
ACCELERATIONS = np.array([1.0, 3.0])


class VelocityDrive:
    problem = ""
    _navigator: Navigator  # from `engage` on

    def __init__(
        self, surroundings: Surroundings, wheels: Wheels, send: Callable[[float, float], None]
    ) -> None:
        """`send` takes the speed forwards, and the turn rate to the left."""
        self.hindrance = ""
        self._surroundings, self._wheels, self._send = surroundings, wheels, send
        self._missions = Missions(surroundings)
        self._command = np.zeros(2)

    def engage(self, odometry: Odometry) -> None:
        self._navigator = Navigator(self._surroundings.limits, odometry.position, odometry.yaw, self._wheels)

    def go_to(self, goal: Viewpoint, odometry: Odometry, now: float) -> Mission:
        return self._missions.start(goal, self._navigator, now)

    def cancel(self, reason: str) -> None:
        self._missions.cancel(reason)

    def step(self, dt: float, now: float, odometry: Odometry, scan: Scan) -> str:
        here, forward, radius = odometry.position[:2], odometry.forward, self._wheels.radius
        self._navigator.moved_to(odometry.position, odometry.yaw, scan.covers(here, -forward, radius))
        setpoint = self._navigator.step(dt, now, self._surroundings)
        speed, turn_rate = float(setpoint.velocity[:2] @ forward), setpoint.yaw_rate

        limit, cause = scan_limit(scan, here, forward if speed >= 0 else -forward, radius)
        self.hindrance = cause if abs(speed) > limit else ""
        if scan.nearest(here) < radius:  # a corner of the base would sweep into it
            turn_rate, self.hindrance = 0.0, "The scan shows something within the base's radius."
        limits = np.array([min(limit, self._surroundings.limits.speed), self._wheels.turn_rate])
        wanted = np.clip([speed, turn_rate], -limits, limits)
        self._publish(
            np.clip(
                wanted,
                np.minimum(self._command, 0) - ACCELERATIONS * dt,
                np.maximum(self._command, 0) + ACCELERATIONS * dt,
            )
        )
        self._missions.judge(dt, odometry.position)
        return ""

    def halt(self, now: float, reason: str) -> bool:
        self.cancel(reason)
        self._publish(np.zeros(2))
        return True

    def _publish(self, command: np.ndarray) -> None:
        self._command = command
        self._send(*command.tolist())
