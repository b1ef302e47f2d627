"""Keep one view from seeming to know a person's size.

Growing someone about the camera changes nothing in its image. A plain Kalman filter forgets that as soon as
an update moves the joints, and shrinks people steadily. So while a single view is fused, the covariance is
that of the person at their present size, with the size apart; afterwards the size is folded back in.
"""

import math

import numpy as np

from avp.compiled import helper
from avp.fusion.records import Record
from avp.fusion.state import FLOOR, LENGTH, SIZE, STATE_SIZE, VELOCITY
from avp.geometry.small_algebra import Vector


@helper
def separate_size(track: Record, eye: Vector, rows: np.ndarray) -> None:
    P, mean = track.covariance, track.mean
    share = 1 / mean[LENGTH:FLOOR].sum()
    for i in range(SIZE + 1):  # in this order, the last step finds the size's own variance
        total = 0.0
        for length in range(LENGTH, FLOOR):
            total += P[i, length]
        P[i, SIZE] = P[SIZE, i] = share * total
    _shear(track, eye, -1.0, rows)


@helper
def restore_size(track: Record, eye: Vector, rows: np.ndarray) -> None:
    """Also applies what has been learned of the size meanwhile."""
    mean = track.mean
    growth = math.expm1(mean[SIZE])
    for i in range(SIZE):
        mean[i] += growth * _from_eye(mean, eye, i)
    _shear(track, eye, 1.0, rows)
    mean[SIZE] = track.covariance[SIZE, :] = track.covariance[:, SIZE] = 0.0


@helper
def _shear(track: Record, eye: Vector, sign: float, rows: np.ndarray) -> None:
    """Add to each entry's error `sign` times the part that an error of size would cause."""
    P, slopes, shared = track.covariance, rows[0], rows[1]
    for i in range(STATE_SIZE):
        slopes[i] = sign * _from_eye(track.mean, eye, i) if i < SIZE else 0.0
        shared[i] = P[SIZE, i] + 0.5 * P[SIZE, SIZE] * slopes[i]
    for i in range(STATE_SIZE):
        slope, own = slopes[i], shared[i]
        for j in range(STATE_SIZE):
            P[i, j] += slope * shared[j] + own * slopes[j]


@helper
def _from_eye(mean: np.ndarray, eye: Vector, index: int) -> float:
    if index == FLOOR:
        return mean[index] - eye[2]
    return mean[index] - eye[index % 3] if index < VELOCITY else mean[index]
