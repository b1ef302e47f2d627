"""Stands in for visual odometry where there are no images: the pose error that it leaves."""

import math

import cv2
import numpy as np

from avp.geometry.camera import Camera
from avp.sim.flight.setup import Setup

# On rendered flights, 18 mm and 0.9 degrees of error become 16 mm and 0.39, nearly all of it slow drift.
_POSITION_LEFT, _ANGLE_LEFT = 0.75, 0.4  # of the drone's own noise
_DRIFTING = 0.9  # of the variance
_DRIFT_TIME = 8.0  # s


class Steadying:
    """For one drone's camera."""

    def __init__(self, setup: Setup, seed: int) -> None:
        self._sigmas = _POSITION_LEFT * setup.position_noise, _ANGLE_LEFT * setup.angle_noise
        self._scale = np.repeat(self._sigmas, 3).reshape(2, 3)
        self._random = np.random.default_rng([seed, 1])
        self._stamp, self._drift = -math.inf, np.zeros((2, 3))

    def camera(self, true: Camera, stamp: float) -> Camera:
        kept, self._stamp = math.exp(-abs(stamp - self._stamp) / _DRIFT_TIME), stamp
        fresh, white = self._scale * self._random.standard_normal((2, 2, 3))
        self._drift = kept * self._drift + math.sqrt(_DRIFTING * (1 - kept**2)) * fresh
        shift, turn = self._drift + math.sqrt(1 - _DRIFTING) * white
        pose = true.T_world_camera.copy()
        pose[:3, :3] = cv2.Rodrigues(turn)[0] @ true.rotation
        pose[:3, 3] += shift
        return Camera(true.name, true.intrinsics, pose, *self._sigmas)
