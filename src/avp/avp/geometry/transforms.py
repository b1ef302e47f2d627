"""Rigid transforms as 4x4 matrices. `T_a_b` takes points in frame b to frame a."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

#: Optical axes (x right, y down, z forward) in a body frame (x forward, y left, z up).
R_BODY_OPTICAL = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])


def rigid(rotation: np.ndarray, translation: np.ndarray) -> np.ndarray:
    """The transform with a (3, 3) rotation and a (3,) translation."""
    transform = np.eye(4)
    transform[:3, :3] = rotation
    transform[:3, 3] = translation
    return transform


def from_quaternion(xyzw: np.ndarray, translation: np.ndarray) -> np.ndarray:
    return rigid(Rotation.from_quat(xyzw).as_matrix(), translation)


def quaternion(transform: np.ndarray) -> np.ndarray:
    """The rotation as x, y, z, w."""
    return Rotation.from_matrix(transform[:3, :3]).as_quat()


def invert(transform: np.ndarray) -> np.ndarray:
    rotation = transform[:3, :3].T
    return rigid(rotation, -rotation @ transform[:3, 3])


def apply(transform: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Transform (..., 3) points."""
    return points @ transform[:3, :3].T + transform[:3, 3]


def look_at(position: np.ndarray, target: np.ndarray) -> np.ndarray:
    """`T_world_camera` of an upright camera at `position` whose optical axis runs through `target`."""
    x, y, z = np.asarray(target, dtype=float) - position
    heading = Rotation.from_euler("ZY", [np.arctan2(y, x), -np.arctan2(z, np.hypot(x, y))])
    return rigid(heading.as_matrix() @ R_BODY_OPTICAL, position)


def interpolate(start: np.ndarray, end: np.ndarray, share: float) -> np.ndarray:
    """The transform `share` of the way from `start` to `end`."""
    turn = cv2.Rodrigues(start[:3, :3].T @ end[:3, :3])[0]  # SciPy takes ten times as long
    between = start + share * (end - start)
    between[:3, :3] = start[:3, :3] @ cv2.Rodrigues(share * turn)[0]
    return between


def wrap_angle(angle: np.ndarray | float) -> np.ndarray:
    """The same angle in [-pi, pi)."""
    return (np.asarray(angle) + np.pi) % (2 * np.pi) - np.pi
