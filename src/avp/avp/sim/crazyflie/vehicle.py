"""A Crazyflie's body, controller and state estimate. It needs no socket and no wall clock."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from avp.geometry.transforms import from_quaternion, rigid
from avp.sim.crazyflie.dynamics import Multirotor, SE3Control, quad_params, quat_dot
from avp.sim.room import TAKEOFF_SPOT

STEP = 0.01  # s; the firmware's position loop runs at 100 Hz too
REST_HEIGHT = 0.015  # m, of the body's centre on its legs
DRIFT_TIME = 3.0  # s over which the estimate's slow error is correlated

# The stock firmware's cascade: position error asks for velocity, and velocity error for tilt.
POSITION_GAIN = 2.0  # 1/s
TOP_SPEED = 1.1  # m/s along each axis
VELOCITY_GAIN = np.array([4.3, 4.3, 9.0])  # 1/s; the firmware's 25 degrees per m/s, and rotorpy's for z


@dataclass(frozen=True, eq=False)
class Target:
    """What the controller steers for."""

    position: np.ndarray  # (3,) m
    yaw: float  # rad
    level: bool = False  # hold the height alone, and drift


class Vehicle:
    """rotorpy's Crazyflie over a floor at z = 0. It starts at rest, facing +x.

    The noise figures are standard deviations along each axis. Half of their variance is white and half
    drifts. The controller believes the drifting position, so the true hover wanders as a real one does.
    """

    def __init__(
        self,
        seed: int = 0,
        start: tuple[float, float] = TAKEOFF_SPOT,
        position_noise: float = 0.02,
        angle_noise: float = np.radians(1.0),
    ) -> None:
        # Two streams, so that how often the estimate is read does not change the flight.
        self._drift_random, self._white_random = np.random.default_rng(seed).spawn(2)
        self._sigma = np.repeat([position_noise, angle_noise], 3) / np.sqrt(2)
        self._drift = self._sigma * self._drift_random.standard_normal(6)
        self._body = Multirotor(quad_params)
        self._controller = SE3Control(quad_params)
        self._controller.kp_pos = np.zeros(3)  # `_rotor_command` closes the position loop, with its limit
        self._controller.kd_pos = VELOCITY_GAIN
        self._state = {
            "x": np.array([*start, REST_HEIGHT]),
            "v": np.zeros(3),
            "q": np.array([0.0, 0.0, 0.0, 1.0]),
            "w": np.zeros(3),
            "wind": np.zeros(3),
            "rotor_speeds": np.zeros(4),
        }
        self.hardest_touchdown = 0.0  # m/s

    @property
    def pose(self) -> np.ndarray:
        """The true `T_world_body`."""
        return from_quaternion(self._state["q"], self._state["x"])

    @property
    def on_floor(self) -> bool:
        return bool(self._state["x"][2] <= REST_HEIGHT)

    def estimate(self) -> np.ndarray:
        """`T_world_body` as the drone reports it."""
        error = self._drift + self._sigma * self._white_random.standard_normal(6)
        rotation = Rotation.from_quat(self._state["q"]) * Rotation.from_rotvec(error[3:])
        return rigid(rotation.as_matrix(), self._state["x"] + error[:3])

    def step(self, target: Target | None) -> None:
        """Advance by `STEP`. With no target the motors are off."""
        kept = np.exp(-STEP / DRIFT_TIME)
        fresh = self._sigma * self._drift_random.standard_normal(6)
        self._drift = kept * self._drift + np.sqrt(1 - kept**2) * fresh

        state = self._state
        command = np.zeros(4) if target is None else self._rotor_command(target)
        state["rotor_speeds"] += (command - state["rotor_speeds"]) * (1 - np.exp(-STEP / self._body.tau_m))
        if target is None and self.on_floor:
            return

        # Semi-implicit Euler on rotorpy's forces: its own adaptive solver evaluates them eight times a step.
        rates = self._body.statedot(state, {"cmd_motor_speeds": command}, STEP)
        state["v"] += STEP * rates["vdot"]
        state["w"] += STEP * rates["wdot"]
        state["x"] += STEP * state["v"]
        state["q"] += STEP * quat_dot(state["q"], state["w"])
        if self.on_floor:
            self.hardest_touchdown = max(self.hardest_touchdown, -state["v"][2])
            state["x"][2] = REST_HEIGHT
            state["v"][:] = state["w"][:] = state["q"][:2] = 0.0
        state["q"] /= np.linalg.norm(state["q"])

    def _rotor_command(self, target: Target) -> np.ndarray:
        error = target.position - self._state["x"] - self._drift[:3]
        velocity = np.clip(POSITION_GAIN * error, -TOP_SPEED, TOP_SPEED)
        if target.level:
            velocity[:2] = self._state["v"][:2]
        wanted = {"x": target.position, "x_dot": velocity, "x_ddot": 0.0, "yaw": target.yaw, "yaw_dot": 0.0}
        speeds = self._controller.update(0.0, self._state, wanted)["cmd_motor_speeds"]
        return np.clip(speeds, self._body.rotor_speed_min, self._body.rotor_speed_max)
