"""What a pilot needs of a robot."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np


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
        """True from the first setpoint until `land` has finished."""

    def arm(self) -> None:
        """Ask for the motors. `health` tells when they are ready."""

    def follow(self, setpoint: Setpoint) -> None:
        """To be called many times a second, from take-off until `land`."""

    def land(self) -> None:
        """Come straight down to the floor and stop the motors, unaided. If down already, disarm."""

    def emergency_stop(self) -> None:
        """Cut the motors, even in the air."""

    def close(self) -> None:
        """Land if airborne, then disconnect."""
