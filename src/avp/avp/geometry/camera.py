"""Calibrated cameras: pinhole with OpenCV's distortion, or equidistant fisheye."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from avp.errors import InputError

# OpenCV's default of five iterations leaves whole pixels of error in the corners of a wide lens.
_UNDISTORT_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4)
_NO_MOTION = np.zeros(3)
_USUAL_RANGE = 3.0  # m; where cameras are taken to aim if their axes do not cross


@dataclass(frozen=True, eq=False)
class Intrinsics:
    """A lens and its sensor. Pixel (0, 0) is the centre of the top left pixel."""

    K: np.ndarray  # (3, 3)
    width: int
    height: int
    distortion: np.ndarray = field(default_factory=lambda: np.zeros(5))  # OpenCV's order
    fisheye: bool = False

    def __post_init__(self) -> None:
        if self.K.shape != (3, 3) or not np.isfinite(self.K).all() or min(self.K[0, 0], self.K[1, 1]) <= 0:
            raise InputError("The camera is not calibrated: its matrix needs positive, finite focal lengths.")
        if min(self.width, self.height) <= 0:
            raise InputError(f"The image size {self.width}x{self.height} is not positive.")
        counts = (4,) if self.fisheye else (4, 5, 8, 12, 14)
        if self.distortion.size not in counts or not np.isfinite(self.distortion).all():
            raise InputError(f"The distortion needs {' or '.join(map(str, counts))} finite coefficients.")

    @classmethod
    def from_field_of_view(cls, width: int, height: int, horizontal: float) -> Intrinsics:
        """An ideal pinhole that spans `horizontal` radians."""
        focal = width / 2 / np.tan(horizontal / 2)
        K = np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])
        return cls(K, width, height)

    @cached_property
    def focal(self) -> float:
        """Pixels a radian, at the image's centre."""
        return float(self.K[0, 0] + self.K[1, 1]) / 2

    @cached_property
    def distorted(self) -> bool:
        return self.fisheye or bool(self.distortion.any())

    def resized(self, width: int, height: int) -> Intrinsics:
        """The same lens, for images scaled to another size."""
        x, y = width / self.width, height / self.height
        scaling = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
        return Intrinsics(scaling @ self.K, width, height, self.distortion, self.fisheye)

    def undistort(self, pixels: np.ndarray) -> np.ndarray:
        """(..., 2) pixels to those of an ideal pinhole with the same K. NaN stays NaN."""
        if not self.distorted or not pixels.size:
            return pixels
        flat = np.ascontiguousarray(pixels, dtype=float).reshape(-1, 1, 2)
        if self.fisheye:
            ideal = cv2.fisheye.undistortPoints(flat, self.K, self.distortion, P=self.K)
            ideal[np.isnan(flat)] = np.nan
        else:
            ideal = cv2.undistortImagePoints(flat, self.K, self.distortion, None, _UNDISTORT_UNTIL)
        return ideal.reshape(pixels.shape)

    def normalize(self, pixels: np.ndarray) -> np.ndarray:
        """(..., 2) pixels to undistorted points on the plane z = 1."""
        return (self.undistort(pixels) - self.K[:2, 2]) / self.K.diagonal()[:2]

    def project(self, points: np.ndarray) -> np.ndarray:
        """(..., 3) points in optical axes to pixels; NaN behind the camera or far outside its view."""
        depth = points[..., 2:]
        plane = points[..., :2] / np.where(depth > 1e-6, depth, np.nan)
        if not self.distorted or plane.size == 0:
            return plane * self.K.diagonal()[:2] + self.K[:2, 2]
        flat = plane.reshape(-1, 1, 2)
        if self.fisheye:
            pixels = cv2.fisheye.distortPoints(flat, self.K, self.distortion)
        else:
            rays = np.concatenate([flat, np.ones((len(flat), 1, 1))], axis=-1)
            pixels = cv2.projectPoints(rays, _NO_MOTION, _NO_MOTION, self.K, self.distortion)[0]
        # Beyond the calibrated range the polynomial folds points back into the image.
        pixels[np.linalg.norm(flat, axis=-1) > self._valid_radius] = np.nan
        return pixels.reshape(plane.shape)

    def contains(self, pixels: np.ndarray) -> np.ndarray:
        """Whether each of (..., 2) pixels lies in the image."""
        x, y = pixels[..., 0], pixels[..., 1]
        return (x >= -0.5) & (x <= self.width - 0.5) & (y >= -0.5) & (y <= self.height - 0.5)

    @cached_property
    def bounds(self) -> np.ndarray:
        """Left, top, right and bottom of the image on the plane z = 1, through the principal point."""
        x, y = self.K[:2, 2]
        edges = self.normalize(np.array([[0, y], [x, 0], [self.width - 1, y], [x, self.height - 1]]))
        return edges[range(4), (0, 1, 0, 1)]

    @cached_property
    def _valid_radius(self) -> float:
        """How far from the axis, on the plane z = 1, pixels still move outward as points do."""
        if self.fisheye:
            return np.inf
        radii = np.tan(np.radians(np.arange(0, 85, 0.25)))
        rays = np.stack([radii, np.zeros_like(radii), np.ones_like(radii)], axis=-1)
        x = cv2.projectPoints(rays, _NO_MOTION, _NO_MOTION, self.K, self.distortion)[0][:, 0, 0]
        return float(radii[np.argmax(np.append(np.diff(x) <= 0, True))])


@dataclass(frozen=True, eq=False)
class Camera:
    """A camera where it stood for one image. A moving camera is a new value each time, under one name."""

    name: str
    intrinsics: Intrinsics
    T_world_camera: np.ndarray  # (4, 4), optical axes
    position_sigma: float = 0.0  # m; error of the pose along each axis, 0 for a calibrated rig
    angle_sigma: float = 0.0  # rad; the same about each axis

    @property
    def position(self) -> np.ndarray:
        return self.T_world_camera[:3, 3]

    @property
    def rotation(self) -> np.ndarray:
        """Optical axes to world axes."""
        return self.T_world_camera[:3, :3]

    def project(self, points: np.ndarray) -> np.ndarray:
        """(..., 3) world points to pixels; NaN behind the camera or far outside its view."""
        return self.intrinsics.project((points - self.position) @ self.rotation)

    def sees(self, points: np.ndarray) -> np.ndarray:
        """Whether each of (..., 3) world points falls in the image."""
        return self.intrinsics.contains(self.project(points))

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """(..., 2) pixels to unit directions in the world."""
        directions = self.intrinsics.normalize(pixels) @ self.rotation[:, :2].T + self.rotation[:, 2]
        return directions / np.linalg.norm(directions, axis=-1, keepdims=True)


def aim_of(cameras: Sequence[Camera]) -> np.ndarray:
    """The point nearest to all optical axes. A weak pull along each settles it where they are parallel."""
    places = np.array([camera.position for camera in cameras])
    axes = np.array([camera.rotation[:, 2] for camera in cameras])
    weights = np.eye(3) - 0.99 * axes[:, :, None] * axes[:, None]
    targets = places + _USUAL_RANGE * axes
    return np.linalg.solve(weights.sum(axis=0), np.einsum("nij,nj->i", weights, targets))
