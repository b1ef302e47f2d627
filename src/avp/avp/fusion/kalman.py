"""Kalman updates of a track by measurements that touch few of its entries.

A measurement is described by its `rows`: the covariance of each of its components with the whole state.

Fusion spends most of its time here, so the covariance is updated four rows at a time. Nothing measures a
velocity, so the velocities' rows are kept up only in their own columns, until `symmetrize`.
"""

import math

import numpy as np

from avp.compiled import helper
from avp.fusion.records import Record
from avp.fusion.state import FLOOR, LENGTH, SIZE, STATE_SIZE, VELOCITY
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

_ALL_COLUMNS = 0, STATE_SIZE
_VELOCITY_COLUMNS = VELOCITY - 4, LENGTH  # four more make whole vector registers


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
    for i in range(0, STATE_SIZE, 4):
        a, b = times_vector(weight, _column(rows, i)), times_vector(weight, _column(rows, i + 1))
        c, d = times_vector(weight, _column(rows, i + 2)), times_vector(weight, _column(rows, i + 3))
        if _is_velocity(i):
            _subtract_products(P, i, (a, b, c, d), rows, _VELOCITY_COLUMNS)
        else:
            _subtract_products(P, i, (a, b, c, d), rows, _ALL_COLUMNS)


@helper
def _subtract_products(
    P: np.ndarray, i: int, gains: tuple, rows: np.ndarray, columns: tuple[int, int]
) -> None:
    for j in range(columns[0], columns[1]):
        column = _column(rows, j)
        P[i, j] -= dot(gains[0], column)
        P[i + 1, j] -= dot(gains[1], column)
        P[i + 2, j] -= dot(gains[2], column)
        P[i + 3, j] -= dot(gains[3], column)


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
        gains = weight * row[i], weight * row[i + 1], weight * row[i + 2], weight * row[i + 3]
        if _is_velocity(i):
            _subtract_multiples(P, i, gains, row, _VELOCITY_COLUMNS)
        else:
            _subtract_multiples(P, i, gains, row, _ALL_COLUMNS)


@helper
def _subtract_multiples(
    P: np.ndarray, i: int, gains: tuple, row: np.ndarray, columns: tuple[int, int]
) -> None:
    for j in range(columns[0], columns[1]):
        entry = row[j]
        P[i, j] -= gains[0] * entry
        P[i + 1, j] -= gains[1] * entry
        P[i + 2, j] -= gains[2] * entry
        P[i + 3, j] -= gains[3] * entry


@helper
def _is_velocity(index: int) -> bool:
    return VELOCITY <= index < LENGTH


@helper
def symmetrize(track: Record) -> None:
    """Fill in the velocities' rows. The rest is a little lopsided by rounding, which updates would amplify."""
    P = track.covariance
    for i in range(SIZE):
        for j in range(i):
            if _is_velocity(i) == _is_velocity(j):
                P[i, j] = P[j, i] = 0.5 * (P[i, j] + P[j, i])
            elif _is_velocity(i):
                P[i, j] = P[j, i]
            else:
                P[j, i] = P[i, j]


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
