"""Robust bundle adjustment of fixed cameras' poses. It measures angles alone, so any unit of length does."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from avp.geometry.camera import Camera
from avp.geometry.transforms import rigid

_MOST_STEPS = 40
_SETTLED = 2e-5  # rad, or rig radii, that the last step moves a camera
_CAUCHY = 2.0  # median misses at which a sighting counts half
_FINEST = 1e-3  # deviations; keeps the weights finite when nothing misses
_POSE_PRIOR = 0.05  # rad, and rig radii. Far weaker than the sightings: it holds only what they leave open
_POINT_DAMPING = 1e-6  # share of a point's information; holds one whose rays are parallel


@dataclass(frozen=True, eq=False)
class Adjusted:
    cameras: list[Camera]
    points: np.ndarray  # (P, 3); NaN where fewer than two cameras saw one
    misses: np.ndarray  # (P, C) rad between each sighting and its point; NaN where there is none
    covariance: np.ndarray  # (C, 6, C, 6) of shifts and turns in world axes, were the errors independent


def adjust_cameras(
    cameras: Sequence[Camera], pixels: np.ndarray, sigma: np.ndarray, free: Collection[int] | None = None
) -> Adjusted:
    """Move the cameras at the indices `free`, or all, until their rays meet. With none it only triangulates.

    `pixels` is (P, C, 2) with distortion, NaN where a camera missed a point, and `sigma` (P, C) px, of which
    only the ratios matter. Unless two cameras are held, frame and scale stay the input's, by least squares.
    """
    rig = _Rig(cameras, pixels, sigma)
    moving = np.repeat([free is None or index in free for index in range(len(cameras))], 6)
    covariance = np.zeros((len(moving), len(moving)))
    for _ in range(3):
        rig.step(np.zeros_like(moving))
    for _ in range(_MOST_STEPS if moving.any() and len(rig.points) else 0):
        step, covariance[np.ix_(moving, moving)] = rig.step(moving)
        if np.abs(step).max() < _SETTLED:
            break

    points, misses = np.full((len(pixels), 3), np.nan), np.full(pixels.shape[:2], np.nan)
    points[rig.placed] = rig.centre + rig.radius * rig.points
    misses[rig.placed] = np.where(rig.precision > 0, rig.angles(), np.nan)
    moved = [
        replace(camera, T_world_camera=rigid(turn @ camera.rotation, rig.centre + rig.radius * eye))
        for camera, turn, eye in zip(cameras, rig.turns.as_matrix(), rig.eyes, strict=True)
    ]
    units = np.tile(np.repeat([rig.radius, 1.0], 3), len(cameras))
    return Adjusted(
        moved, points, misses, (covariance * np.outer(units, units)).reshape(len(cameras), 6, -1, 6)
    )


class _Rig:
    """Cameras and points about the rig's centre, in units of its radius."""

    def __init__(self, cameras: Sequence[Camera], pixels: np.ndarray, sigma: np.ndarray) -> None:
        positions = np.array([camera.position for camera in cameras])
        self.centre = positions.mean(axis=0)
        self.radius = float(np.sqrt(3 * (positions - self.centre).var())) or 1.0
        self.eyes = self._first_eyes = (positions - self.centre) / self.radius
        self.turns = Rotation.identity(len(cameras))

        rays = np.stack([camera.rays(pixels[:, index]) for index, camera in enumerate(cameras)], axis=1)
        seen = np.isfinite(rays).all(axis=-1) & np.isfinite(sigma)
        self.placed = seen.sum(axis=1) >= 2
        focals = np.array([camera.intrinsics.focal for camera in cameras])
        self.precision = np.where(seen, (focals / sigma) ** 2, 0.0)[self.placed]
        self._first_rays = np.where(seen[..., None], rays, [0.0, 0.0, 1.0])[self.placed]
        self.rays = self._first_rays

        across = self.precision[..., None, None] * _across(self.rays)
        self.points = (_inverse(across.sum(axis=1)) @ (across @ self.eyes[..., None]).sum(axis=1))[..., 0]

    def angles(self) -> np.ndarray:
        offsets = self.points[:, None] - self.eyes
        return np.arctan2(
            np.linalg.norm(np.cross(offsets, self.rays), axis=-1), (offsets * self.rays).sum(-1)
        )

    def step(self, moving: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """One of Gauss-Newton, with the points eliminated. Returns it for the poses, and its covariance."""
        offsets = self.points[:, None] - self.eyes
        nearness = 1 / np.maximum(np.linalg.norm(offsets, axis=-1), 1e-3)
        towards = offsets * nearness[..., None]
        miss = self.rays - towards
        weight = self._weights((miss**2).sum(axis=-1) * self.precision)

        # A ray's slopes are `across * nearness` by its point, the opposite by its camera's shift, and
        # `-skew` by the camera's turn. Their products follow from across @ across = across = -skew @ skew.
        across, near = _across(towards), weight * nearness
        by_point = (near * nearness)[..., None, None] * across
        point_pull = near[..., None] * (miss - towards * (miss * towards).sum(axis=-1, keepdims=True))
        solve = _inverse(by_point.sum(axis=1))
        point_step = (solve @ point_pull.sum(axis=1)[..., None])[..., 0]
        step, covariance = np.zeros(len(moving)), np.zeros((0, 0))
        if moving.any():
            mixed = near[..., None, None] * np.cross(np.eye(3), towards[..., None, :])  # weighted skew
            shared = np.concatenate([-by_point, mixed], axis=-1).swapaxes(1, 2).reshape(len(solve), 3, -1)
            coupling, mixed = solve @ shared, mixed.sum(axis=0)
            own = np.block(
                [[by_point.sum(axis=0), -mixed], [mixed, np.einsum("pc,pcij->cij", weight, across)]]
            )
            information = np.eye(len(moving)) / _POSE_PRIOR**2
            information -= np.tensordot(shared, coupling, axes=([0, 1], [0, 1]))
            for index, block in enumerate(own):
                information[6 * index : 6 * index + 6, 6 * index : 6 * index + 6] += block
            turn_pull = np.einsum("pc,pci->ci", weight, np.cross(miss, towards))
            strayed = np.hstack([self.eyes - self._first_eyes, self.turns.as_rotvec()])
            pull = (np.hstack([-point_pull.sum(axis=0), turn_pull]) - strayed / _POSE_PRIOR**2).ravel()
            pull -= np.tensordot(point_step, shared, axes=2)
            covariance = np.linalg.inv(information[np.ix_(moving, moving)])
            step[moving] = covariance @ pull[moving]
            point_step -= coupling @ step
            self.eyes = self.eyes + step.reshape(-1, 6)[:, :3]
            self.turns = Rotation.from_rotvec(step.reshape(-1, 6)[:, 3:]) * self.turns
            self.rays = np.einsum("cij,pcj->pci", self.turns.as_matrix(), self._first_rays)
        # A point whose rays hardly meet may go no further than half way to its nearest camera.
        reach = 2 * np.linalg.norm(point_step, axis=1) * nearness.max(axis=1)
        self.points = self.points + point_step / np.maximum(reach, 1)[:, None]
        return step, covariance

    def _weights(self, squares: np.ndarray) -> np.ndarray:
        """Cauchy's, at the scale of the median miss, which shrinks as the cameras come to agree."""
        # A point can sit on one of its rays. Counting that would let two cameras' scale collapse to nothing.
        others = np.sort(np.where(self.precision > 0, squares, np.inf), axis=1)[:, 1:]
        seen = others[np.isfinite(others)]
        usual = max(float(np.median(seen)) if seen.size else 0.0, _FINEST**2)
        return self.precision / (usual + squares / _CAUCHY**2)


def _across(directions: np.ndarray) -> np.ndarray:
    """(..., 3, 3) projections onto the planes at right angles to unit directions."""
    return np.eye(3) - directions[..., :, None] * directions[..., None, :]


def _inverse(information: np.ndarray) -> np.ndarray:
    trace = np.trace(information, axis1=1, axis2=2)
    return np.linalg.inv(information + _POINT_DAMPING * trace[:, None, None] * np.eye(3))
