"""Paper 3's fusion: the median of every pair of views' triangulation, with the last estimate as a backup."""

import math
from collections.abc import Sequence

import numpy as np

from avp.compiled import helper, kernel
from avp.fusion.papers.rays import closest_approach, median_and_deviation
from avp.fusion.papers.values import Estimate, Sighting
from avp.geometry.skeleton import JOINT_COUNT
from avp.geometry.small_algebra import (
    Matrix,
    Vector,
    add,
    add_matrix,
    add_outer,
    diagonal,
    inverse,
    length,
    matrix_at,
    row_of,
    store_matrix,
    subtract,
)

#: rad. The authors' code drops a pair's joint beyond 100 px, in cameras with a focal length of 1400 px.
_MOST_REPROJECTION_ERROR = 100 / 1400
_JOINT_SIGMA = 0.02  # m by which views disagree on where a joint is, however sharp its keypoints
_OPEN_DEPTH = 0.3  # m along a ray that no second view has crossed: it draws a policy to the side
_WIDEST_SIGMA = 1.0  # m, along rays that are nearly parallel


def fuse_pairwise(previous: Estimate, sightings: Sequence[Sighting]) -> Estimate:
    eyes = np.array([sighting.eye for sighting in sightings])
    rays = np.array([sighting.rays for sighting in sightings])
    sigma = np.array([sighting.sigma for sighting in sightings])
    # Section 4: Y*^t[I_tri] = Y^t[I_tri], and Y*^t[I_miss] = Y*^(t-1)[I_miss].
    joints, covariance = previous.joints.copy(), previous.covariance.copy()
    _triangulate(eyes, rays, sigma, joints, covariance)
    return Estimate(joints, covariance)


@kernel
def _triangulate(
    eyes: np.ndarray, rays: np.ndarray, sigma: np.ndarray, joints: np.ndarray, covariance: np.ndarray
) -> None:
    """Overwrites the joints that some pair of views gives."""
    views = len(eyes)
    points, deviations = np.empty((3, views * (views - 1) // 2)), np.empty(3)
    for joint in range(JOINT_COUNT):
        pairs, sights = 0, rays[:, joint]
        for first in range(views):  # section 3: between each pair of viewpoints
            eye, ray = row_of(eyes, first), row_of(sights, first)
            for second in range(first + 1, views):
                point = _between(eye, ray, row_of(eyes, second), row_of(sights, second))
                if not math.isnan(point[0]):
                    points[0, pairs], points[1, pairs], points[2, pairs] = point
                    pairs += 1
        if not pairs:
            store_matrix(covariance[joint], 0, 0, _unresolved(matrix_at(covariance[joint], 0, 0), sights))
            continue
        for axis in range(3):  # Y^t; section 5: the per-joint median
            joints[joint, axis], deviations[axis] = median_and_deviation(points[axis, :pairs])
        store_matrix(covariance[joint], 0, 0, _allowed(row_of(joints, joint), eyes, sights, sigma[:, joint]))
        for axis in range(3):  # the pairs' disagreement
            covariance[joint, axis, axis] += deviations[axis] ** 2 / views


@helper
def _between(eye: Vector, ray: Vector, other_eye: Vector, other_ray: Vector) -> Vector:
    """The point between two rays with the least squared error in angle; NaN if they miss each other."""
    depth, other_depth = closest_approach(eye, ray, other_eye, other_ray)
    start = add(eye, ray, depth)
    gap = subtract(add(other_eye, other_ray, other_depth), start)
    squares = depth**2 + other_depth**2
    larger_error = length(gap) * max(depth, other_depth) / squares
    return add(start, gap, depth**2 / squares if larger_error < _MOST_REPROJECTION_ERROR else np.nan)


@helper
def _unresolved(covariance: Matrix, rays: np.ndarray) -> Matrix:
    for view in range(len(rays)):
        if not math.isnan(rays[view, 0]):
            covariance = add_outer(covariance, row_of(rays, view), _OPEN_DEPTH**2 / len(rays))
    return covariance


@helper
def _allowed(point: Vector, eyes: np.ndarray, rays: np.ndarray, sigma: np.ndarray) -> Matrix:
    """The covariance that the rays' geometry allows."""
    information = diagonal(1 / _WIDEST_SIGMA**2)
    for view in range(len(rays)):
        if not math.isnan(rays[view, 0]):
            weight = 1 / ((sigma[view] * length(subtract(point, row_of(eyes, view)))) ** 2 + _JOINT_SIGMA**2)
            information = add_matrix(information, add_outer(diagonal(1.0), row_of(rays, view), -1.0), weight)
    return inverse(information)
