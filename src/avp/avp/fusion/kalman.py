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
    for i in range(STATE_SIZE):
        column = rows[0, i], rows[1, i], rows[2, i]
        mean[i] += dot(column, step)
        x, y, z = times_vector(weight, column)
        for j in range(STATE_SIZE):
            P[i, j] -= x * rows[0, j] + y * rows[1, j] + z * rows[2, j]


@helper
def update_scalar(track: Record, row: np.ndarray, innovation: float, variance: float) -> None:
    """Measure a number whose innovation has `variance`."""
    P, mean = track.covariance, track.mean
    for i in range(STATE_SIZE):
        gain = row[i] / variance
        mean[i] += gain * innovation
        for j in range(STATE_SIZE):
            P[i, j] -= gain * row[j]


@helper
def symmetrize(track: Record) -> None:
    """Rounding leaves the covariance a little lopsided, and updates would amplify that."""
    P = track.covariance
    for i in range(STATE_SIZE):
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
