"""A Crazyflie's body, controller and state estimate. It needs no socket and no wall clock."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from avp.robots.robot import pose_from_angles
from avp.sim.crazyflie import dynamics
from avp.sim.crazyflie.dynamics import FULL_THRUST, GRAVITY, REST_HEIGHT, STEP, Vector
from avp.sim.room import TAKEOFF_SPOT

DRIFT_TIME = 3.0  # s over which the estimate's slow error is correlated
LEAST_THRUST = 20000 / 65535 * FULL_THRUST  # N; the firmware's position controller asks for no less
_DRIFT_KEPT = math.exp(-STEP / DRIFT_TIME)


class Target(NamedTuple):
    """A place that the controller steers for."""

    position: Vector  # m
    yaw: float  # rad
    level: bool = False  # hold the height alone, and drift


class Tilt(NamedTuple):
    """An attitude and a thrust, with no control of position."""

    forward: float  # rad
    right: float  # rad
    thrust: float  # share of the most


class Vehicle:
    """rotorpy's Crazyflie over a floor at z = 0. It starts at rest.

    The noise figures are standard deviations along each axis. Half of their variance is white and half
    drifts. The controller believes the drifting position, so the true hover wanders as a real one does.
    """

    def __init__(
        self,
        seed: int = 0,
        start: tuple[float, float] = TAKEOFF_SPOT,
        position_noise: float = 0.02,
        angle_noise: float = np.radians(1.0),
        yaw: float = 0.0,
    ) -> None:
        # Two streams, so that how often the estimate is read does not change the flight.
        drift_random, white_random = np.random.default_rng(seed).spawn(2)
        sigma = np.repeat([position_noise, angle_noise], 3) / np.sqrt(2)
        self._drift = sigma * drift_random.standard_normal(6)
        self._fresh_drift = _noise(drift_random, sigma * math.sqrt(1 - _DRIFT_KEPT**2))
        self._white = _noise(white_random, sigma)
        self._state = np.zeros(dynamics.STATE_SIZE)
        self._state[:3] = *start, REST_HEIGHT
        self._state[dynamics.ATTITUDE + 2 : dynamics.SPIN] = math.sin(yaw / 2), math.cos(yaw / 2)
        self._commands = np.zeros(4)
        self._error = np.zeros(6)
        #: What the estimate's position and velocity are off by, on top of the noise.
        self.offset = np.zeros(6)
        self.thrust = 0.0  # share of the most that the controller asks for
        self.hardest_touchdown = 0.0  # m/s

    @property
    def position(self) -> np.ndarray:
        """The true one."""
        return self._state[:3].copy()

    @property
    def pose(self) -> np.ndarray:
        """The true `T_world_body`."""
        x, y, z = self._state[:3].tolist()
        return pose_from_angles(x, y, z, *dynamics.angles(self._state))

    @property
    def on_floor(self) -> bool:
        return bool(self._state[2] <= REST_HEIGHT)

    @property
    def load_factor(self) -> float:
        """What the accelerometer reads along the body's z, in g."""
        if self.on_floor:
            return 1.0
        x, y, z = dynamics.accelerations(self._state)[0]
        return float(self.pose[:3, 2] @ (x, y, z + GRAVITY)) / GRAVITY

    def estimate(self) -> list[float]:
        """x, y, z, roll, pitch and yaw as the drone reports them, in metres and radians."""
        values = self._drift + next(self._white)
        values[:3] += self._state[:3] + self.offset[:3]
        values[3:] += dynamics.angles(self._state)
        return values.tolist()

    def step(self, command: Target | Tilt | None) -> None:
        """Advance by `STEP`. With no command the motors are off."""
        dynamics.wander(self._drift, _DRIFT_KEPT, next(self._fresh_drift), self.offset, self._error)
        if command is None:
            self._commands[:] = self.thrust = 0.0
        else:
            force, yaw = self._force(command)
            self.thrust = max(dynamics.steer(self._state, force, yaw, self._commands), 0.0) / FULL_THRUST
        self.hardest_touchdown = max(self.hardest_touchdown, dynamics.move(self._state, self._commands))

    def _force(self, command: Target | Tilt) -> tuple[Vector, float]:
        if isinstance(command, Target):
            x, y, z = dynamics.position_force(self._state, self._error, command.position)
            z = max(z, LEAST_THRUST)
            return ((0.0, 0.0, z) if command.level else (x, y, z)), command.yaw
        yaw = dynamics.angles(self._state)[2]
        up = pose_from_angles(0, 0, 0, command.right, command.forward, yaw)[:3, 2]
        x, y, z = (command.thrust * FULL_THRUST * up).tolist()
        return (x, y, z), yaw


def warm_up() -> None:
    """Compile or load the dynamics, which would otherwise stall the first steps of a flight in real time."""
    vehicle = Vehicle()
    vehicle.step(Target((0.0, 0.0, 1.0), 0.0))
    vehicle.estimate()
    dynamics.accelerations(np.zeros(dynamics.STATE_SIZE))


def _noise(random: np.random.Generator, sigma: np.ndarray) -> Iterator[np.ndarray]:
    """Endless samples, drawn in bulk for speed."""
    while True:
        yield from sigma * random.standard_normal((256, len(sigma)))
