"""Kalman updates of a track by measurements that touch few of its entries."""

import numpy as np

from avp.compiled import helper
from avp.fusion.state import STATE_SIZE, Record
from avp.geometry.small_algebra import (
    Matrix,
    Vector,
    add,
    add_matrix,
    diagonal,
    dot,
    inverse,
    matrix_at,
    times_matrix,
    times_vector,
    vector_at,
)


@helper
def marginal(track: Record, first: int, second: int, sign: float) -> tuple[Vector, Matrix]:
    """Mean and covariance of `state[first : first + 3] + sign * state[second : second + 3]`."""
    P = track.covariance
    own = add_matrix(matrix_at(P, first, first), matrix_at(P, second, second), 1.0)
    shared = add_matrix(matrix_at(P, first, second), matrix_at(P, second, first), 1.0)
    return add(vector_at(track.mean, first), vector_at(track.mean, second), sign), add_matrix(
        own, shared, sign
    )


@helper
def update_vector(
    track: Record, first: int, second: int, sign: float, information: Matrix, pull: Vector, rows: np.ndarray
) -> None:
    """Measure the vector that `marginal` describes. `rows` is (3, STATE_SIZE) scratch space.

    `pull` is the information times the innovation. In this form any number of views cost one update.
    """
    P, mean = track.covariance, track.mean
    _, covariance = marginal(track, first, second, sign)
    shrink = inverse(add_matrix(diagonal(1.0), times_matrix(information, covariance), 1.0))
    step, weight = times_vector(shrink, pull), times_matrix(shrink, information)
    for axis in range(3):
        for i in range(STATE_SIZE):
            rows[axis, i] = P[first + axis, i] + sign * P[second + axis, i]
    for i in range(STATE_SIZE):
        column = rows[0, i], rows[1, i], rows[2, i]
        mean[i] += dot(column, step)
        x, y, z = times_vector(weight, column)
        for j in range(STATE_SIZE):
            P[i, j] -= x * rows[0, j] + y * rows[1, j] + z * rows[2, j]


@helper
def update_scalar(track: Record, row: np.ndarray, innovation: float, variance: float) -> None:
    """Measure a number whose covariance with the state is `row`, and whose innovation has `variance`."""
    P, mean = track.covariance, track.mean
    for i in range(STATE_SIZE):
        gain = row[i] / variance
        mean[i] += gain * innovation
        for j in range(STATE_SIZE):
            P[i, j] -= gain * row[j]


@helper
def trust(squared_deviations: float, dimensions: float, tail: float) -> float:
    """The weight that Student's t gives a measurement this many squared deviations off, at most 1."""
    return min((tail + dimensions) / (tail + squared_deviations), 1.0)
