"""Kalman updates of a track by measurements that touch few of its entries.

A measurement is described by its `rows`: the covariance of each of its components with the whole state.
"""

import math

import numpy as np

from avp.compiled import helper
from avp.fusion.records import Record
from avp.fusion.state import FLOOR, LENGTH, SIZE, STATE_SIZE
from avp.geometry.small_algebra import (
    Matrix,
    Vector,
    add_matrix,
    diagonal,
    dot,
    inverse,
    times_matrix,
    times_vector,
)


@helper
def update_vector(
    track: Record, rows: np.ndarray, covariance: Matrix, information: Matrix, pull: Vector
) -> None:
    """Measure a 3-vector with this prior `covariance`. `pull` is the information times the innovation.

    In this form any number of views of a joint cost one update.
    """
    P, mean = track.covariance, track.mean
    shrink = inverse(add_matrix(diagonal(1.0), times_matrix(information, covariance), 1.0))
    step, weight = times_vector(shrink, pull), times_matrix(shrink, information)
    for j in range(STATE_SIZE):
        mean[j] += dot(_column(rows, j), step)
    # Four rows at a time: this is where fusion spends most, and it is bound by loading the columns.
    for i in range(0, STATE_SIZE, 4):
        a, b = times_vector(weight, _column(rows, i)), times_vector(weight, _column(rows, i + 1))
        c, d = times_vector(weight, _column(rows, i + 2)), times_vector(weight, _column(rows, i + 3))
        for j in range(STATE_SIZE):
            column = _column(rows, j)
            P[i, j] -= dot(a, column)
            P[i + 1, j] -= dot(b, column)
            P[i + 2, j] -= dot(c, column)
            P[i + 3, j] -= dot(d, column)


@helper
def _column(rows: np.ndarray, index: int) -> Vector:
    return rows[0, index], rows[1, index], rows[2, index]


@helper
def update_scalar(track: Record, row: np.ndarray, innovation: float, variance: float) -> None:
    """Measure a number whose innovation has `variance`."""
    P, mean = track.covariance, track.mean
    weight = 1 / variance
    for j in range(STATE_SIZE):
        mean[j] += weight * innovation * row[j]
    for i in range(0, STATE_SIZE, 4):
        a, b, c, d = weight * row[i], weight * row[i + 1], weight * row[i + 2], weight * row[i + 3]
        for j in range(STATE_SIZE):
            entry = row[j]
            P[i, j] -= a * entry
            P[i + 1, j] -= b * entry
            P[i + 2, j] -= c * entry
            P[i + 3, j] -= d * entry


@helper
def symmetrize(track: Record) -> None:
    """Rounding leaves the covariance a little lopsided, and updates would amplify that."""
    P = track.covariance
    for i in range(SIZE):
        for j in range(i):
            P[i, j] = P[j, i] = 0.5 * (P[i, j] + P[j, i])


@helper
def is_sound(track: Record) -> bool:
    for i in range(SIZE):
        is_length = LENGTH <= i < FLOOR
        if not (math.isfinite(track.mean[i]) and 0 < track.covariance[i, i] < np.inf) or (
            is_length and track.mean[i] <= 0
        ):
            return False
    return True


@helper
def trust(squared_deviations: float, dimensions: float, tail: float) -> float:
    """The weight that Student's t gives a measurement this many squared deviations off, at most 1."""
    return min((tail + dimensions) / (tail + squared_deviations), 1.0)
