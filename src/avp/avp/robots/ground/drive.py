"""What a driver needs of a way to move a base, and what the two ways share."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from avp.robots.ground.scan import Scan
from avp.robots.missions import Mission
from avp.robots.robot import Telemetry
from avp.viewpoint.flight import Viewpoint

BRAKING = 1.0  # m/s^2 that a base must be able to brake at
REACTION = 0.3  # s from a scan's sweep until the brakes act
GAP = 0.1  # m left to an obstacle after braking


@dataclass(frozen=True, eq=False)
class Odometry(Telemetry):
    velocity: np.ndarray  # (2,) m/s in the world
    turn_rate: float  # rad/s

    @property
    def speed(self) -> float:
        return math.hypot(*self.velocity)

    @property
    def forward(self) -> np.ndarray:
        return np.array([math.cos(self.yaw), math.sin(self.yaw)])


class Drive(Protocol):
    """It commands nothing before `engage`."""

    hindrance: str  # what holds the base back at present

    @property
    def problem(self) -> str:
        """Why it cannot be engaged."""

    def engage(self, odometry: Odometry) -> None: ...

    def go_to(self, goal: Viewpoint, odometry: Odometry, now: float) -> Mission:
        """The base's own x axis is to face `look_at`."""

    def cancel(self, reason: str) -> None:
        """Drop the running goal."""

    def step(self, dt: float, now: float, odometry: Odometry, scan: Scan) -> str:
        """Move on. Returns a fault that must end the drive, or nothing."""

    def halt(self, now: float, reason: str) -> bool:
        """In place of `step`, while the base must stand. Returns whether nothing is left to move it."""


def stopping_distance(speed: float) -> float:
    return speed * REACTION + speed**2 / (2 * BRAKING)


def scan_limit(scan: Scan, position: np.ndarray, direction: np.ndarray, radius: float) -> tuple[float, str]:
    """The speed in a unit `direction` from which the base can stop for all that is there, and its cause."""
    if not scan.covers(position, direction, radius):
        return 0.0, "The scan does not cover the way."
    free = max(scan.free(position, direction, radius) - GAP, 0.0)
    lag = BRAKING * REACTION
    return math.sqrt(lag**2 + 2 * BRAKING * free) - lag, "The scan shows an obstacle in the way."
