"""A simulated differential drive, with its wheel odometry. It needs no clock."""

import math

import numpy as np

from avp.geometry.transforms import look_at, rigid
from avp.sim.room import TAKEOFF_SPOT

STEP = 0.02  # s; the longest piece that is integrated at once
COMMAND_TIMEOUT = 0.5  # s without a command, after which it brakes, as ros2_control's bases do
TOP_SPEEDS = np.array([1.0, 2.0])  # m/s and rad/s
ACCELERATIONS = np.array([1.5, 4.0])  # m/s^2 and rad/s^2
# The errors of a calibrated base whose heading is helped by a gyroscope.
SCALE_ERRORS = np.array([0.005, 0.003])  # shares of each distance and of each turn, fixed for one base
DISTANCE_WALK = 0.01  # m of random walk for each root metre driven
HEADING_WALK = math.radians(0.3)  # rad for each root metre driven, or root radian turned

T_BASE_SCANNER = rigid(np.eye(3), np.array([0.05, 0.0, 0.2]))
_CAMERA = np.array([0.05, 0.0, 1.0])  # m; on a mast, level with people's hips


def camera_mount(pitch: float = 0.0) -> np.ndarray:
    """`T_base_camera` of a camera that looks ahead, and `pitch` radians down."""
    return look_at(_CAMERA, _CAMERA + np.array([math.cos(pitch), 0.0, -math.sin(pitch)]))


class DifferentialDrive:
    """Its odometry starts at the true pose, and drifts. It collides with nothing."""

    def __init__(self, seed: int = 0, start: tuple[float, float, float] = (*TAKEOFF_SPOT, 0.0)) -> None:
        """`start` is x, y and yaw."""
        self._random = np.random.default_rng(seed)
        self._scales = 1 + self._random.normal(0, SCALE_ERRORS)
        self._true, self._reckoned = np.array(start, dtype=float), np.array(start, dtype=float)
        self._wanted = np.zeros(2)
        self._command_age = math.inf
        self.speeds = np.zeros(2)  # forward in m/s, and to the left in rad/s

    @property
    def pose(self) -> np.ndarray:
        """The true T_world_base."""
        return _transform(self._true)

    @property
    def odometry(self) -> np.ndarray:
        """T_odom_base, as the wheels reckon it."""
        return _transform(self._reckoned)

    def command(self, speed: float, turn_rate: float) -> None:
        self._wanted = np.clip(np.nan_to_num([speed, turn_rate]), -TOP_SPEEDS, TOP_SPEEDS)
        self._command_age = 0.0

    def advance(self, seconds: float) -> None:
        steps = math.ceil(seconds / STEP)
        for _ in range(steps):
            self._step(seconds / steps)

    def _step(self, dt: float) -> None:
        self._command_age += dt
        wanted = self._wanted if self._command_age <= COMMAND_TIMEOUT else np.zeros(2)
        self.speeds = self.speeds + np.clip(wanted - self.speeds, -ACCELERATIONS * dt, ACCELERATIONS * dt)
        moved = self.speeds * dt
        distance, turn = np.abs(moved)
        slip = self._random.normal(
            0, [DISTANCE_WALK * distance**0.5, HEADING_WALK * (distance + turn) ** 0.5]
        )
        self._true += _displacement(self._true[2], *moved)
        self._reckoned += _displacement(self._reckoned[2], *(moved * self._scales + slip))


def _displacement(yaw: float, distance: float, turn: float) -> np.ndarray:
    return np.array([distance * math.cos(yaw + turn / 2), distance * math.sin(yaw + turn / 2), turn])


def _transform(place: np.ndarray) -> np.ndarray:
    x, y, yaw = place
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, 0], [0, 0, 0, 1]])
