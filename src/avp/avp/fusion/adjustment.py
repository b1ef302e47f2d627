"""One step of bundle adjustment: a moving camera's poses, and the corners of the room that it saw."""

import numpy as np

from avp.compiled import helper, kernel
from avp.fusion.kalman import trust
from avp.geometry.small_algebra import (
    Vector,
    add,
    add_outer,
    cross,
    diagonal,
    dot,
    inverse,
    matrix_at,
    row_of,
    scale,
    store_matrix,
    store_vector,
    subtract,
    times_vector,
    transpose,
    vector_at,
)

#: A corner lies on the ray through `(x, y, 1)` of the pose that first saw it, 1 / nearness metres deep.
CORNER = np.dtype([("id", np.int64), ("anchor", float, (4, 4)), ("place", float, (3,))])  # x, y, nearness
USUAL_NEARNESS = 0.17  # 1/m. A firmer prior than 1/m would turn the camera, to put far walls where it likes

_TAIL = 0.5  # degrees of freedom of Student's t
_SLIDING_COST = 3.0  # a corner that keeps missing is sliding along an edge, and all its sightings count less
_UNPLACED = 30.0  # squared deviations that every sighting counts as, in a pose that is not fitted yet


@kernel
def reduce_to_poses(
    poses: np.ndarray, corners: np.ndarray, seen: np.ndarray, noise: float, newest_fitted: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The normal equations for a shift and a turn of each of K poses, with the M corners eliminated.

    `seen` is (M, K, 2) on the plane z = 1, NaN where a corner was not, with a variance of `noise`. Returns
    the (6K, 6K) information and its pull, and each corner's step: (M, 3) less (M, 3, 6K) times the poses'.
    """
    size = 6 * len(poses)
    information, pull = np.zeros((size, size)), np.zeros(size)
    steps, couplings = np.empty((len(corners), 3)), np.zeros((len(corners), 3, size))
    shared, solve = np.empty((3, size)), np.empty((3, 3))
    misses, slopes = np.empty((len(poses), 2)), np.empty((len(poses), 2, 9))
    for index in range(len(corners)):
        views = np.flatnonzero(np.isfinite(seen[index, :, 0]))
        for view in views:
            _linearise(poses[view], corners[index], seen[index, view], misses[view], slopes[view])
        earlier = squares = 0.0
        for view in views:
            if view < len(poses) - 1:
                earlier, squares = earlier + 1, squares + misses[view, 0] ** 2 + misses[view, 1] ** 2
        variance = noise + _SLIDING_COST * squares / max(earlier - 1.5, 0.5)  # the fit uses up three numbers

        own, own_pull = diagonal(1.0), (0.0, 0.0, USUAL_NEARNESS - corners[index].place[2])
        shared[:] = 0.0
        for view in views:
            fitted = newest_fitted or view < len(poses) - 1
            deviations = (misses[view, 0] ** 2 + misses[view, 1] ** 2) / noise if fitted else _UNPLACED
            weight = trust(deviations, 2.0, _TAIL) / variance
            for axis in range(2):
                slope, miss = slopes[view, axis], misses[view, axis]
                own = add_outer(own, vector_at(slope, 6), weight)
                own_pull = add(own_pull, vector_at(slope, 6), weight * miss)
                for i in range(6):
                    pull[6 * view + i] += weight * slope[i] * miss
                    for j in range(6):
                        information[6 * view + i, 6 * view + j] += weight * slope[i] * slope[j]
                    for j in range(3):
                        shared[j, 6 * view + i] += weight * slope[i] * slope[6 + j]

        store_matrix(solve, 0, 0, inverse(own))
        store_vector(steps[index], 0, times_vector(matrix_at(solve, 0, 0), own_pull))
        first, end = (6 * views[0], 6 * views[-1] + 6) if len(views) else (0, 0)
        for axis in range(3):
            coupling = couplings[index, axis]
            for i in range(first, end):
                coupling[i] = dot(row_of(solve, axis), (shared[0, i], shared[1, i], shared[2, i]))
            for i in range(first, end):
                pull[i] -= shared[axis, i] * steps[index, axis]
                for j in range(first, end):
                    information[i, j] -= shared[axis, i] * coupling[j]
    return information, pull, steps, couplings


@helper
def _linearise(
    pose: np.ndarray, corner: np.ndarray, seen: np.ndarray, miss: np.ndarray, slopes: np.ndarray
) -> None:
    """Write how far a sighting misses, and its slopes by the pose's shift and turn and the corner's place."""
    axes, anchor = transpose(matrix_at(pose, 0, 0)), transpose(matrix_at(corner["anchor"], 0, 0))
    x, y, nearness = vector_at(corner["place"], 0)
    baseline = subtract(_eye(corner["anchor"]), _eye(pose))
    ray = add(add(add(anchor[2], anchor[0], x), anchor[1], y), baseline, nearness)
    near = 1 / max(dot(axes[2], ray), 0.05)
    for axis in range(2):
        expected = dot(axes[axis], ray) * near
        slope = scale(add(axes[axis], axes[2], -expected), near)
        miss[axis] = seen[axis] - expected
        store_vector(slopes[axis], 0, scale(slope, -nearness))
        store_vector(slopes[axis], 3, cross(slope, ray))
        store_vector(slopes[axis], 6, (dot(slope, anchor[0]), dot(slope, anchor[1]), dot(slope, baseline)))


@helper
def _eye(pose: np.ndarray) -> Vector:
    return pose[0, 3], pose[1, 3], pose[2, 3]
