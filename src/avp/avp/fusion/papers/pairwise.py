"""Paper 3's fusion: the median of every pair of views' triangulation, with the last estimate as a backup."""

from collections.abc import Sequence

import numpy as np

from avp.fusion.papers.rays import across, closest_approach, median, outer
from avp.fusion.papers.values import Estimate, Sighting

#: rad. The authors' code drops a pair's joint beyond 100 px, in cameras with a focal length of 1400 px.
_MOST_REPROJECTION_ERROR = 100 / 1400
_JOINT_SIGMA = 0.02  # m by which views disagree on where a joint is, however sharp its keypoints
_OPEN_DEPTH = 0.3  # m along a ray that no second view has crossed: it draws a policy to the side
_WIDEST_SIGMA = 1.0  # m, along rays that are nearly parallel


def fuse_pairwise(previous: Estimate, sightings: Sequence[Sighting]) -> Estimate:
    eyes = np.array([sighting.camera.position for sighting in sightings])[:, None]
    rays = np.array([sighting.rays for sighting in sightings])
    unresolved = previous.covariance + _OPEN_DEPTH**2 * np.nan_to_num(outer(rays)).mean(axis=0)
    if len(sightings) == 1:
        return Estimate(previous.joints, unresolved)

    pairs = _triangulate_pairs(eyes, rays)  # section 3: between each pair of viewpoints
    joints = median(pairs)  # Y^t; section 5: the per-joint median
    triangulated = np.isfinite(joints[:, :1])  # I_tri
    sigma = np.array([sighting.sigma for sighting in sightings])
    return Estimate(
        # Section 4: Y*^t[I_tri] = Y^t[I_tri], and Y*^t[I_miss] = Y*^(t-1)[I_miss].
        np.where(triangulated, joints, previous.joints),
        np.where(triangulated[..., None], _covariance(joints, pairs, eyes, rays, sigma), unresolved),
    )


def _triangulate_pairs(eyes: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """(pairs, 17, 3): the points between two rays with the least squared error in angle."""
    first, second = np.triu_indices(len(rays), 1)
    depth, other_depth = closest_approach(eyes[first], rays[first], eyes[second], rays[second])
    start = eyes[first] + depth * rays[first]
    gap = eyes[second] + other_depth * rays[second] - start
    squares = depth**2 + other_depth**2
    larger_error = np.linalg.norm(gap, axis=-1, keepdims=True) * np.maximum(depth, other_depth) / squares
    return np.where(larger_error < _MOST_REPROJECTION_ERROR, start + gap * depth**2 / squares, np.nan)


def _covariance(
    joints: np.ndarray, pairs: np.ndarray, eyes: np.ndarray, rays: np.ndarray, sigma: np.ndarray
) -> np.ndarray:
    """What the rays' geometry allows, plus the pairs' disagreement."""
    variance = (sigma * np.linalg.norm(joints - eyes, axis=-1)) ** 2 + _JOINT_SIGMA**2
    information = np.nansum(across(rays) / variance[..., None, None], axis=0) + np.eye(3) / _WIDEST_SIGMA**2
    disagreement = np.nan_to_num(median(np.abs(pairs - joints)))
    return np.linalg.inv(information) + np.eye(3) * disagreement[..., None] ** 2 / len(rays)
