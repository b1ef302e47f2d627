"""What is known of any body: bones keep their lengths, limbs tend to hang, and a foot is on the floor.

With the network's monocular 3d, this supplies the depth that one camera cannot see.
"""

import math

import numpy as np

from avp.compiled import helper
from avp.fusion.activity import PART
from avp.fusion.kalman import trust, update_scalar, update_vector
from avp.fusion.records import Record
from avp.fusion.sightings import keypoint_of
from avp.fusion.state import (
    ANKLE,
    FACE_COUNT,
    FLOOR,
    HANGING_LINKS,
    LENGTH,
    LINKS,
    SIZE,
    STATE_SIZE,
    TYPICAL_LENGTHS,
)
from avp.geometry.small_algebra import (
    ORIGIN,
    UP,
    ZERO,
    Matrix,
    Vector,
    add,
    add_matrix,
    add_outer,
    diagonal,
    dot,
    matrix_at,
    quadratic,
    row_of,
    scale,
    subtract,
    times_matrix,
    trace,
    vector_at,
)

#: How far the links of each length stretch, relative to the tuned value.
_STRETCH = np.array([1.0, 1.0, 1.0, 1.0, 1.5, 1.3, 1.0, 2.0])
_TALLEST = 1.17  # of the typical size: 2 m
_NEGLIGIBLE = 0.02  # an update that would remove a smaller share of the variance is not worth its time


@helper
def _bone(track: Record, link: int, rows: np.ndarray) -> tuple[Vector, Matrix]:
    """A bone's vector and its covariance at a fixed length, with its `rows`.

    Bones are measured in units of their own length. In metres, every error would shrink with the person,
    and a single camera would make people ever smaller and nearer.
    """
    P, upper, lower, kind = track.covariance, 3 * LINKS[link, 0], 3 * LINKS[link, 1], LENGTH + LINKS[link, 2]
    bone = subtract(vector_at(track.mean, lower), vector_at(track.mean, upper))
    growth = scale(bone, 1 / track.mean[kind])
    for axis in range(3):
        slope = growth[axis]
        for i in range(STATE_SIZE):
            rows[axis, i] = P[lower + axis, i] - P[upper + axis, i] - slope * P[kind, i]
    ends = add_matrix(matrix_at(rows, 0, lower), matrix_at(rows, 0, upper), -1.0)
    return bone, (
        add(ends[0], growth, -rows[0, kind]),
        add(ends[1], growth, -rows[1, kind]),
        add(ends[2], growth, -rows[2, kind]),
    )


@helper
def use_directions(
    track: Record, sightings: np.ndarray, chosen: np.ndarray, seconds: float, tuning: Record, rows: np.ndarray
) -> None:
    """Correct each bone's direction by the resting posture and by the network's monocular depth."""
    swings = (
        tuning.upper_arm_swing,
        tuning.forearm_swing,
        tuning.leg_swing,
        tuning.leg_swing,
        tuning.torso_swing,
    )
    for link in range(len(LINKS) - 2):  # the torso's diagonals would repeat its sides
        upper, lower, kind = LINKS[link, 0], LINKS[link, 1], LINKS[link, 2]
        bone, covariance = _bone(track, link, rows)
        bone_length = track.mean[LENGTH + kind]
        information, pull = ZERO, ORIGIN
        # Of a limb that keeps still, these guesses only repeat themselves.
        news = tuning.calm_news + (1 - tuning.calm_news) * track.activity[PART[lower]]
        if link < HANGING_LINKS:
            error = subtract(scale(UP, -bone_length), bone)
            noise = (swings[kind] * bone_length) ** 2
            weight = trust(dot(error, error) / (noise + trace(covariance) / 3), 3.0, tuning.tail) / noise
            weight *= news * _fresh_share(seconds, tuning.posture_memory)
            information, pull = diagonal(weight), scale(error, weight)
        for index in chosen:
            sighting = sightings[index]
            start, end = keypoint_of(sighting, FACE_COUNT + upper), keypoint_of(sighting, FACE_COUNT + lower)
            depth = (sighting.depth[end] - sighting.depth[start]) * bone_length / TYPICAL_LENGTHS[kind]
            found = math.isfinite(depth + sighting.variance[start] + sighting.variance[end])
            # A network that mixes up left and right has mixed up near and far as well.
            if sighting.body_swapped or not found:
                continue
            sight = row_of(sighting.axes, 2)
            miss, noise = depth - dot(sight, bone), tuning.monocular_sigma**2
            weight = trust(miss**2 / (noise + quadratic(sight, covariance, sight)), 1.0, tuning.tail) / noise
            weight *= news * _fresh_share(seconds, tuning.monocular_memory)
            information, pull = add_outer(information, sight, weight), add(pull, sight, weight * miss)
        if trace(times_matrix(information, covariance)) > _NEGLIGIBLE:
            update_vector(track, rows, covariance, information, pull)


@helper
def use_bone_lengths(track: Record, tuning: Record, rows: np.ndarray) -> None:
    """Measure each bone's squared length, with the exact mean and variance of a squared Gaussian.

    A linearised length would claim to know which way a bone points when only its projection is known.
    """
    row = rows[0]
    for link in range(len(LINKS)):
        bone, covariance = _bone(track, link, rows)
        for i in range(STATE_SIZE):
            row[i] = 2 * (bone[0] * rows[0, i] + bone[1] * rows[1, i] + bone[2] * rows[2, i])
        kind = LINKS[link, 2]
        bone_length = track.mean[LENGTH + kind]
        spread = 4 * quadratic(bone, covariance, bone) + 2 * trace(times_matrix(covariance, covariance))
        innovation = bone_length**2 - dot(bone, bone) - trace(covariance)
        noise = (2 * bone_length * tuning.bone_sigma * _STRETCH[kind]) ** 2
        noise /= trust(innovation**2 / (spread + noise), 1.0, tuning.tail)
        update_scalar(track, row, innovation, spread + noise)


@helper
def use_floor(track: Record, seconds: float, tuning: Record, row: np.ndarray) -> None:
    P, mean = track.covariance, track.mean
    left, right = 3 * ANKLE + 2, 3 * ANKLE + 5
    lower = left if mean[left] < mean[right] else right
    for i in range(STATE_SIZE):
        row[i] = P[lower, i] - P[FLOOR, i]
    spread, noise = row[lower] - row[FLOOR], tuning.floor_sigma**2
    innovation = mean[FLOOR] + tuning.ankle_height - mean[lower]
    # Jumps and steps up are common, so the tail is as heavy as Cauchy's.
    noise /= trust(innovation**2 / (spread + noise), 1.0, 1.0) * _fresh_share(seconds, tuning.floor_memory)
    size = mean[LENGTH:FLOOR].sum() / TYPICAL_LENGTHS.sum()
    growth = row[SIZE] * innovation / (spread + noise)
    # From one side, someone on a stool looks like a giant who stands further off.
    if not (track.from_robot and growth > 0 and size * math.exp(mean[SIZE] + growth) > _TALLEST):
        update_scalar(track, row, innovation, spread + noise)


@helper
def _fresh_share(seconds: float, memory: float) -> float:
    """How much of a measurement is news, if its error lasts for `memory` and the last was `seconds` ago."""
    return min(max(seconds, 1e-6) / memory, 1.0)
