"""Nose, eyes and ears. They say little about the body, so each has a small filter that rides on the torso."""

import math

import numpy as np

from avp.compiled import helper
from avp.fusion.records import Record
from avp.fusion.state import DISPLACEMENT, FACE_COUNT, HIP, SHOULDER, midpoint
from avp.fusion.triangulation import triangulate
from avp.geometry.small_algebra import (
    Matrix,
    Vector,
    add,
    add_matrix,
    cross,
    diagonal,
    informed,
    matrix_at,
    store_matrix,
    store_vector,
    subtract,
    times_matrix,
    times_vector,
    transpose,
    unit,
    vector_at,
)

#: m forward, left and up from the neck.
_AT_REST = np.array(
    [0.13, 0, 0.18, 0.11, 0.03, 0.21, 0.11, -0.03, 0.21, 0.03, 0.075, 0.19, 0.03, -0.075, 0.19]
)
_SPREAD = 0.06  # m by which a turned or bent head differs from that
_MEMORY = 0.7  # s for which a head stays turned


@helper
def relax_face(track: Record, seconds: float) -> None:
    """Let the face drift back to rest. After an infinite time it is at rest."""
    left = math.exp(-seconds / _MEMORY)
    for start in range(0, 3 * FACE_COUNT, 3):
        rest = vector_at(_AT_REST, start)
        store_vector(track.face, start, add(rest, subtract(vector_at(track.face, start), rest), left))
        fresh = diagonal((1 - left**2) * _SPREAD**2)
        covariance = add_matrix(fresh, matrix_at(track.face_covariance, start, 0), left**2)
        store_matrix(track.face_covariance, start, 0, covariance)


@helper
def face_joint(track: Record, joint: int) -> tuple[Vector, Matrix]:
    """A face joint in the world, and its covariance about the neck."""
    axes = _torso_axes(track)
    offset = times_vector(transpose(axes), vector_at(track.face, 3 * joint))
    covariance = _rotated(transpose(axes), matrix_at(track.face_covariance, 3 * joint, 0))
    return add(midpoint(track.mean, SHOULDER), offset, 1.0), covariance


@helper
def correct_face(track: Record, sightings: np.ndarray, chosen: np.ndarray, tuning: Record) -> None:
    axes = _torso_axes(track)
    for joint in range(FACE_COUNT):
        point, covariance = face_joint(track, joint)
        seen_at = add(point, vector_at(track.mean, DISPLACEMENT), 1.0)
        information, pull = triangulate(sightings, chosen, joint, seen_at, covariance, tuning)
        covariance = informed(covariance, information)
        step = times_vector(axes, times_vector(covariance, pull))
        store_vector(track.face, 3 * joint, add(vector_at(track.face, 3 * joint), step, 1.0))
        store_matrix(track.face_covariance, 3 * joint, 0, _rotated(axes, covariance))


@helper
def _torso_axes(track: Record) -> Matrix:
    """Rows: forward, left and up."""
    up = unit(subtract(midpoint(track.mean, SHOULDER), midpoint(track.mean, HIP)))
    across = subtract(vector_at(track.mean, 3 * SHOULDER), vector_at(track.mean, 3 * SHOULDER + 3))
    forward = unit(cross(across, up))
    return forward, cross(up, forward), up


@helper
def _rotated(rotation: Matrix, covariance: Matrix) -> Matrix:
    return times_matrix(times_matrix(rotation, covariance), transpose(rotation))
