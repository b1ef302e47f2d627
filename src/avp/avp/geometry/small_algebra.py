"""3-vectors and 3x3 matrices as tuples, for compiled code: arrays this small are slow to allocate."""

import math

import numpy as np

from avp.compiled import helper

Vector = tuple[float, float, float]
Matrix = tuple[Vector, Vector, Vector]  # rows

ORIGIN: Vector = (0.0, 0.0, 0.0)
UP: Vector = (0.0, 0.0, 1.0)
ZERO: Matrix = (ORIGIN, ORIGIN, ORIGIN)


@helper
def vector_at(values: np.ndarray, start: int) -> Vector:
    return values[start], values[start + 1], values[start + 2]


@helper
def row_of(values: np.ndarray, row: int) -> Vector:
    return values[row, 0], values[row, 1], values[row, 2]


@helper
def matrix_at(values: np.ndarray, row: int, column: int) -> Matrix:
    """The 3x3 block whose top left entry is at `row`, `column`."""
    return (
        (values[row, column], values[row, column + 1], values[row, column + 2]),
        (values[row + 1, column], values[row + 1, column + 1], values[row + 1, column + 2]),
        (values[row + 2, column], values[row + 2, column + 1], values[row + 2, column + 2]),
    )


@helper
def store_vector(values: np.ndarray, start: int, v: Vector) -> None:
    values[start], values[start + 1], values[start + 2] = v


@helper
def store_matrix(values: np.ndarray, row: int, column: int, m: Matrix) -> None:
    for i in range(3):
        values[row + i, column], values[row + i, column + 1], values[row + i, column + 2] = m[i]


@helper
def add(a: Vector, b: Vector, times: float) -> Vector:
    """a + times b."""
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


@helper
def subtract(a: Vector, b: Vector) -> Vector:
    return add(a, b, -1.0)


@helper
def scale(v: Vector, factor: float) -> Vector:
    return factor * v[0], factor * v[1], factor * v[2]


@helper
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@helper
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@helper
def length(v: Vector) -> float:
    return math.sqrt(dot(v, v))


@helper
def unit(v: Vector) -> Vector:
    return scale(v, 1.0 / (length(v) + 1e-12))


@helper
def diagonal(value: float) -> Matrix:
    return (value, 0.0, 0.0), (0.0, value, 0.0), (0.0, 0.0, value)


@helper
def add_matrix(a: Matrix, b: Matrix, times: float) -> Matrix:
    """a + times b."""
    return add(a[0], b[0], times), add(a[1], b[1], times), add(a[2], b[2], times)


@helper
def add_outer(m: Matrix, v: Vector, times: float) -> Matrix:
    """m + times v v^T."""
    return add(m[0], v, times * v[0]), add(m[1], v, times * v[1]), add(m[2], v, times * v[2])


@helper
def transpose(m: Matrix) -> Matrix:
    return (m[0][0], m[1][0], m[2][0]), (m[0][1], m[1][1], m[2][1]), (m[0][2], m[1][2], m[2][2])


@helper
def times_vector(m: Matrix, v: Vector) -> Vector:
    return dot(m[0], v), dot(m[1], v), dot(m[2], v)


@helper
def times_matrix(a: Matrix, b: Matrix) -> Matrix:
    columns = transpose(b)
    return times_vector(columns, a[0]), times_vector(columns, a[1]), times_vector(columns, a[2])


@helper
def quadratic(a: Vector, m: Matrix, b: Vector) -> float:
    """a^T m b."""
    return dot(a, times_vector(m, b))


@helper
def trace(m: Matrix) -> float:
    return m[0][0] + m[1][1] + m[2][2]


@helper
def determinant(m: Matrix) -> float:
    return dot(m[0], cross(m[1], m[2]))


@helper
def inverse(m: Matrix) -> Matrix:
    adjugate = transpose((cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1])))
    return add_matrix(ZERO, adjugate, 1.0 / determinant(m))


@helper
def informed(covariance: Matrix, information: Matrix) -> Matrix:
    """The covariance after a measurement: (covariance^-1 + information)^-1. Either may be singular."""
    shrink = inverse(add_matrix(diagonal(1.0), times_matrix(covariance, information), 1.0))
    return times_matrix(shrink, covariance)
