"""A drone without dynamics: it believes itself on its setpoint, and tilts as that accelerates."""

import math

import numpy as np

from avp.compiled import helper, kernel
from avp.geometry.small_algebra import (
    Matrix,
    add,
    cross,
    row_of,
    store_matrix,
    times_matrix,
    transpose,
    unit,
    vector_at,
)
from avp.robots.limits import REST_HEIGHT
from avp.robots.robot import Health, Robot, Setpoint, Telemetry

TELEMETRY_PERIOD = 0.03  # s, as the Crazyflie driver asks for
_DRIFT_TIME = 3.0  # s
_GRAVITY = 9.81  # m/s^2
_LANDING_SPEED = 0.4  # m/s
_BATTERY = 4.0  # V
_STILL = np.zeros(3)


class QuickDrone:
    """A `Robot`, with the noise of the full model's estimate."""

    def __init__(
        self, seed: int, start: tuple[float, float], position_noise: float, angle_noise: float, yaw: float
    ) -> None:
        self.telemetry: Telemetry | None = None
        self.health: Health | None = Health(_BATTERY, armed=False)
        self.airborne = False
        self._random = np.random.default_rng(seed)
        self._sigma = np.repeat([position_noise, angle_noise], 3) / np.sqrt(2)
        self._drift = self._sigma * self._random.standard_normal(6)
        self._hold(np.array([*start, REST_HEIGHT]), float(yaw), _STILL)
        self._now = self._commanded = 0.0
        self._landing = False
        self._reports = 0

    @property
    def robot(self) -> Robot:
        return self

    def arm(self) -> None:
        self.health = Health(_BATTERY, armed=True)

    def follow(self, setpoint: Setpoint) -> None:
        self._setpoint, self._commanded, self.airborne = setpoint, self._now, True

    def land(self) -> None:
        if self.airborne and not self._landing:
            self._hold(self._setpoint.position, self._setpoint.yaw, np.array([0.0, 0.0, -_LANDING_SPEED]))
            self._commanded, self._landing = self._now, True
        elif not self.airborne:
            self.health = Health(_BATTERY, armed=False)

    def sink(self) -> None:
        self.land()

    def emergency_stop(self) -> None:
        self.land()
        self.health = Health(_BATTERY, armed=False, problem="Emergency stop.", halted=True)

    def close(self) -> None:
        self.land()

    def advance(self, now: float) -> list[tuple[Telemetry, np.ndarray]]:
        """What it has reported since the last call, each with the true pose at that stamp."""
        first, self._reports, self._now = self._reports, int(now / TELEMETRY_PERIOD + 1e-6) + 1, now
        point = self._setpoint
        poses = _poses(
            (point.position, point.velocity, point.acceleration, point.yaw, point.yaw_rate),
            first * TELEMETRY_PERIOD - self._commanded,
            self._random.standard_normal((self._reports - first, 2, 6)) * self._sigma,
            self._drift,
            self.airborne,
        )
        reports = [
            (Telemetry((first + index) * TELEMETRY_PERIOD, poses[index, 0]), poses[index, 1])
            for index in range(len(poses))
        ]
        if reports:
            self.telemetry, true_pose = reports[-1]
            if self._landing and true_pose[2, 3] <= REST_HEIGHT:
                self._hold(true_pose[:3, 3].copy(), point.yaw, _STILL)
                self.airborne = self._landing = False
        return reports

    def _hold(self, position: np.ndarray, yaw: float, velocity: np.ndarray) -> None:
        self._setpoint = Setpoint(position, velocity, _STILL, yaw, 0.0)


@kernel
def _poses(
    setpoint: tuple[np.ndarray, np.ndarray, np.ndarray, float, float],
    elapsed: float,
    noise: np.ndarray,
    drift: np.ndarray,
    airborne: bool,
) -> np.ndarray:
    """(reports, 2, 4, 4): as estimated and as true, from `elapsed` after the setpoint. `drift` moves on."""
    position, velocity, acceleration, yaw, yaw_rate = setpoint
    kept = math.exp(-TELEMETRY_PERIOD / _DRIFT_TIME)
    poses = np.zeros((len(noise), 2, 4, 4))
    for index in range(len(noise)):
        time, white = elapsed + index * TELEMETRY_PERIOD, noise[index, 1]
        for axis in range(6):
            drift[axis] = kept * drift[axis] + math.sqrt(1 - kept**2) * noise[index, 0, axis]
            white[axis] += drift[axis]
        for axis in range(3):
            place = position[axis] + time * (velocity[axis] + time * acceleration[axis] / 2)
            place -= airborne * drift[axis]
            poses[index, 1, axis, 3] = max(place, REST_HEIGHT) if axis == 2 else place
            poses[index, 0, axis, 3] = poses[index, 1, axis, 3] + white[axis]
        up = unit(add(vector_at(acceleration, 0), (0.0, 0.0, _GRAVITY), 1.0))
        heading = yaw + time * yaw_rate
        rotation = _axes((math.cos(heading), math.sin(heading), 0.0), up)
        x, y, z = row_of(white.reshape(2, 3), 1)
        error = _axes((1.0, z, -y), unit((y, -x, 1.0)))  # a small turn by (x, y, z)
        store_matrix(poses[index, 1], 0, 0, rotation)
        store_matrix(poses[index, 0], 0, 0, times_matrix(rotation, error))
        poses[index, :, 3, 3] = 1.0
    return poses


@helper
def _axes(ahead: tuple[float, float, float], up: tuple[float, float, float]) -> Matrix:
    """The rotation whose z is `up`, and whose x is nearest to `ahead`."""
    left = unit(cross(up, ahead))
    return transpose((cross(left, up), left, up))
