"""What a pilot needs of a robot."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np


def pose_from_angles(x: float, y: float, z: float, roll: float, pitch: float, yaw: float) -> np.ndarray:
    """`T_world_body` from REP-103's angles. Written out, as SciPy would take longer than the flight model."""
    sr, cr = math.sin(roll), math.cos(roll)
    sp, cp = math.sin(pitch), math.cos(pitch)
    sy, cy = math.sin(yaw), math.cos(yaw)
    return np.array(
        [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr, x],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr, y],
            [-sp, cp * sr, cp * cr, z],
            [0.0, 0.0, 0.0, 1.0],
        ]
    )


@dataclass(frozen=True, eq=False)
class Telemetry:
    """The robot's own estimate of its pose."""

    stamp: float  # when it was valid, on the host's clock
    pose: np.ndarray  # (4, 4) T_world_body; x forward, z up

    @property
    def position(self) -> np.ndarray:
        return self.pose[:3, 3]

    @property
    def yaw(self) -> float:
        return float(np.arctan2(self.pose[1, 0], self.pose[0, 0]))


@dataclass(frozen=True)
class Health:
    """The robot's own view of whether it can fly."""

    battery: float  # V
    armed: bool
    problem: str = ""  # why it should not be in the air
    halted: bool = False  # its motors are off until someone restarts it
    lost: str = ""  # why its position cannot be steered by
    #: The checks before take-off that do not pass yet, by name, each with the reason.
    doubts: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Setpoint:
    """Where the robot should be now, on a smooth path."""

    position: np.ndarray  # (3,) m
    velocity: np.ndarray  # (3,) m/s
    acceleration: np.ndarray  # (3,) m/s^2
    yaw: float  # rad
    yaw_rate: float  # rad/s


class Robot(Protocol):
    """A robot that follows a stream of setpoints. Only `close` waits for it."""

    @property
    def telemetry(self) -> Telemetry | None:
        """The newest, however old. None until the robot has answered."""

    @property
    def health(self) -> Health | None:
        """The newest. None until the robot has answered."""

    @property
    def airborne(self) -> bool:
        """True from the first setpoint until `land` or `sink` has finished."""

    def arm(self) -> None:
        """Ask for the motors, again and again until `health` tells that they are ready."""

    def follow(self, setpoint: Setpoint) -> None:
        """To be called many times a second, from take-off until `land`."""

    def land(self) -> None:
        """Come straight down to the floor and stop the motors, unaided. If down already, disarm."""

    def sink(self) -> None:
        """Come down without steering by position. To be called many times a second, while `airborne`."""

    def emergency_stop(self) -> None:
        """Cut the motors, even in the air."""

    def close(self) -> None:
        """Land if airborne, then disconnect."""
