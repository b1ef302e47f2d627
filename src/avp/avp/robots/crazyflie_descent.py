"""A descent that needs no position: it steers by the accelerometer and the attitude alone."""

import math

import numpy as np

from avp.robots.crazyflie_monitor import GRAVITY

SINK_SPEED = 0.5  # m/s at first
SINK_GROWTH = 0.12  # m/s^2; more than an accelerometer's bias, so that no bias keeps the drone up
GAINS = np.array([1.5, 1.5, 2.5])  # 1/s; low, as the loop runs over the radio
STRONGEST = 3.0  # m/s^2 along each axis
UNAIDED = np.array([0.0, 0.0, -0.3])  # m/s^2 asked for while no telemetry comes
SPARE_HEIGHT = 1.0  # m more than it thinks it has, that it allows time for, before...
FADE_TIME = 1.5  # s ...the thrust fades to nothing


class BlindDescent:
    """Stops the drone's sideways motion, and lowers it with no way to tell when it is down."""

    def __init__(self, height: float, hover_thrust: float) -> None:
        self._hover_thrust = hover_thrust
        self.duration = (max(height, 0.0) + SPARE_HEIGHT) / SINK_SPEED + FADE_TIME

    def at(self, elapsed: float, velocity: np.ndarray | None, yaw: float) -> tuple[float, float, float]:
        """The tilt forward and to the right in radians, and the thrust. `velocity` is by dead reckoning."""
        wanted = np.array([0.0, 0.0, -SINK_SPEED - SINK_GROWTH * elapsed])
        x, y, z = UNAIDED if velocity is None else np.clip(GAINS * (wanted - velocity), -STRONGEST, STRONGEST)
        forward, right = math.cos(yaw) * x + math.sin(yaw) * y, math.sin(yaw) * x - math.cos(yaw) * y
        up = GRAVITY + z
        fade = min((self.duration - elapsed) / FADE_TIME, 1.0)
        thrust = fade * self._hover_thrust * math.hypot(forward, right, up) / GRAVITY
        return math.atan2(forward, up), math.atan2(right, up), thrust
