"""Errors of a known size, in a random direction, for calibration to find."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from avp.geometry.camera import Camera
from avp.geometry.transforms import rigid


def some_turn(rng: np.random.Generator, degrees: float) -> np.ndarray:
    axis = rng.normal(size=3)
    return Rotation.from_rotvec(axis * np.radians(degrees) / np.linalg.norm(axis)).as_matrix()


def knocked(camera: Camera, rng: np.random.Generator, metres: float = 0.1, degrees: float = 2) -> Camera:
    shift = rng.normal(size=3)
    position = camera.position + metres * shift / np.linalg.norm(shift)
    return replace(camera, T_world_camera=rigid(some_turn(rng, degrees) @ camera.rotation, position))


def degrees_between(first: np.ndarray, second: np.ndarray) -> float:
    return np.degrees(Rotation.from_matrix(first[:3, :3].T @ second[:3, :3]).magnitude())


def rigid_alignment(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The transform, with no scale, that takes (N, 3) points nearest to their targets."""
    centre, target = np.mean(points, axis=0), np.mean(targets, axis=0)
    rotation = Rotation.align_vectors(targets - target, points - centre)[0].as_matrix()
    return rigid(rotation, target - rotation @ centre)
