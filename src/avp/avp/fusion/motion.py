"""How people move between views: the trunk coasts for a second or so, the limbs for much less."""

import math

import numpy as np

from avp.compiled import helper, kernel
from avp.fusion.activity import PART, TORSO, liveliness
from avp.fusion.face import relax_face
from avp.fusion.records import Record
from avp.fusion.state import (
    ANKLE,
    ELBOW,
    FLOOR,
    HIP,
    KNEE,
    LENGTH,
    LIMB_COUNT,
    SIZE,
    STATE_SIZE,
    TRUNK,
    VELOCITY,
    WRIST,
    trunk_mean,
)
from avp.geometry.small_algebra import dot, subtract, vector_at

_SETTLED_LENGTH = 0.01  # m; a length that is less sure needs no help to change
_FLOOR_DRIFT = 0.003  # m/sqrt(s), for floors that are not quite level


@kernel
def predict(tracks: np.ndarray, stamp: float, tunings: np.ndarray) -> None:
    """Move the tracks on to `stamp`, in place."""
    for index in range(len(tracks)):
        track = tracks[index]
        tuning = tunings[track.from_robot]
        seconds = stamp - track.stamp
        if seconds > 0:
            covariance = track.covariance
            advance(covariance, seconds, tuning)
            for row in range(SIZE):
                for column in range(row):
                    covariance[row, column], covariance[column, row] = (
                        covariance[column, row],
                        covariance[row, column],
                    )
            advance(covariance, seconds, tuning)
            add_process_noise(track, seconds, tuning)
            advance(track.mean.reshape(STATE_SIZE, 1), seconds, tuning)
            relax_face(track, seconds)
            track.stamp = stamp


@helper
def advance(rows: np.ndarray, seconds: float, tuning: Record) -> None:
    """Multiply a matrix with STATE_SIZE rows by the transition matrix, in place."""
    trunk_left = math.exp(-seconds / tuning.trunk_memory)
    limb_left = math.exp(-seconds / tuning.limb_memory)
    trunk_reach = tuning.trunk_memory * (1 - trunk_left)
    limb_reach = tuning.limb_memory * (1 - limb_left)
    width = rows.shape[1]
    trunk = np.empty(width)
    for axis in range(3):
        for i in range(width):
            trunk[i] = 0.0
        for joint in TRUNK:
            for i in range(width):
                trunk[i] += 0.25 * rows[VELOCITY + 3 * joint + axis, i]
        for position in range(axis, VELOCITY, 3):
            for i in range(width):
                own = rows[VELOCITY + position, i] - trunk[i]
                rows[position, i] += trunk_reach * trunk[i] + limb_reach * own
                rows[VELOCITY + position, i] = trunk_left * trunk[i] + limb_left * own


@helper
def add_process_noise(track: Record, seconds: float, tuning: Record) -> None:
    covariance = track.covariance
    trunk_growth = _wander(seconds, tuning.trunk_memory)
    limb_growth = _wander(seconds, tuning.limb_memory)
    trunk_velocity = trunk_mean(track.mean, VELOCITY)
    agitation = tuning.agitation**2

    lively = liveliness(track, TORSO, tuning)
    level = lively * tuning.trunk_speed**2 + agitation * dot(trunk_velocity, trunk_velocity)
    vertical = lively * tuning.trunk_vertical_speed**2 + agitation * trunk_velocity[2] ** 2
    for a in range(LIMB_COUNT):
        for b in range(LIMB_COUNT):
            _add_shared(covariance, a, b, level, vertical, trunk_growth)

    speeds = (
        tuning.torso_speed,
        tuning.elbow_speed,
        tuning.wrist_speed,
        tuning.torso_speed,
        tuning.knee_speed,
        tuning.ankle_speed,
    )
    for joint in range(LIMB_COUNT):
        is_outer = ELBOW <= joint < HIP or joint >= KNEE
        parent_velocity = vector_at(track.mean, VELOCITY + 3 * (joint - 2)) if is_outer else trunk_velocity
        own = subtract(vector_at(track.mean, VELOCITY + 3 * joint), parent_velocity)
        variance = liveliness(track, PART[joint], tuning) * speeds[joint // 2] ** 2 + agitation * dot(
            own, own
        )
        # A joint carries the rest of its limb along.
        limb_end = (WRIST if joint < HIP else ANKLE) + 2
        for a in range(joint, limb_end, 2):
            for b in range(joint, limb_end, 2):
                _add_shared(covariance, a, b, variance, variance, limb_growth)

    for index in range(LENGTH, FLOOR):
        if covariance[index, index] < _SETTLED_LENGTH**2:
            covariance[index, index] += tuning.length_drift**2 * seconds
    covariance[FLOOR, FLOOR] += _FLOOR_DRIFT**2 * seconds


@helper
def _wander(seconds: float, memory: float) -> tuple[float, float, float]:
    """Position variance, covariance and velocity variance from an Ornstein-Uhlenbeck velocity of 1 m/s."""
    lost = -math.expm1(-seconds / memory)
    position = memory**2 * max(2 * (seconds / memory - lost) - lost**2, 0.0)
    return position, memory * lost**2, lost * (2 - lost)


@helper
def _add_shared(
    covariance: np.ndarray, a: int, b: int, level: float, vertical: float, growth: tuple[float, float, float]
) -> None:
    for axis in range(3):
        variance = vertical if axis == 2 else level
        i, j = 3 * a + axis, 3 * b + axis
        covariance[i, j] += variance * growth[0]
        covariance[i, VELOCITY + j] += variance * growth[1]
        covariance[VELOCITY + i, j] += variance * growth[1]
        covariance[VELOCITY + i, VELOCITY + j] += variance * growth[2]
