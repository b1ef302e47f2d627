"""Robust triangulation of one joint from any number of sightings, one included, given a prior."""

import numpy as np

from avp.compiled import helper
from avp.fusion.kalman import trust
from avp.fusion.records import Record
from avp.fusion.sightings import keypoint_of
from avp.geometry.small_algebra import (
    ORIGIN,
    ZERO,
    Matrix,
    Vector,
    add,
    add_outer,
    dot,
    informed,
    matrix_at,
    quadratic,
    scale,
    subtract,
    times_vector,
    vector_at,
)

_NEAREST = 0.1  # m; a joint any closer to the lens, or behind it, has no useful projection
_MOST_ITERATIONS = 6
_SETTLED = 0.004  # m


@helper
def triangulate(
    sightings: np.ndarray, chosen: np.ndarray, joint: int, prior: Vector, covariance: Matrix, tuning: Record
) -> tuple[Matrix, Vector]:
    """The information that the `chosen` sightings hold on a COCO joint, and their pull on the prior.

    Gauss-Newton on the reprojection error, reweighted as Student's t.
    """
    point, information, pull = prior, ZERO, ORIGIN
    for iteration in range(_MOST_ITERATIONS):
        information, pull = ZERO, ORIGIN
        moved = subtract(point, prior)
        for index in chosen:
            sighting = sightings[index]
            keypoint = keypoint_of(sighting, joint)
            axes = matrix_at(sighting.axes, 0, 0)
            x, y, depth = times_vector(axes, subtract(point, vector_at(sighting.eye, 0)))
            if sighting.variance[keypoint] == np.inf or depth < _NEAREST:
                continue
            near = 1 / depth
            slope_x = scale(add(axes[0], axes[2], -x * near), near)
            slope_y = scale(add(axes[1], axes[2], -y * near), near)
            error_x, error_y = sighting.plane[keypoint, 0] - x * near, sighting.plane[keypoint, 1] - y * near
            noise = sighting.variance[keypoint] + (tuning.joint_sigma * near) ** 2
            if iteration == 0:  # the point is still the prior, whose own spread explains some of the error
                deviations = squared_deviations(error_x, error_y, slope_x, slope_y, covariance, noise)[0]
            else:
                deviations = (error_x**2 + error_y**2) / noise
            weight = trust(deviations, 2.0, tuning.tail) / noise
            information = add_outer(add_outer(information, slope_x, weight), slope_y, weight)
            pull = add(pull, slope_x, weight * (error_x + dot(slope_x, moved)))
            pull = add(pull, slope_y, weight * (error_y + dot(slope_y, moved)))
        better = add(prior, times_vector(informed(covariance, information), pull), 1.0)
        step = subtract(better, point)
        point = better
        if iteration > 0 and dot(step, step) < _SETTLED**2:
            break
    return information, pull


@helper
def squared_deviations(
    error_x: float, error_y: float, slope_x: Vector, slope_y: Vector, covariance: Matrix, noise: float
) -> tuple[float, float]:
    """The squared Mahalanobis length of a 2d error, and the determinant of its covariance."""
    xx = quadratic(slope_x, covariance, slope_x) + noise
    xy = quadratic(slope_x, covariance, slope_y)
    yy = quadratic(slope_y, covariance, slope_y) + noise
    determinant = xx * yy - xy * xy
    return (yy * error_x**2 - 2 * xy * error_x * error_y + xx * error_y**2) / determinant, determinant
