"""How lively each part of a person is. What keeps still while a robot goes round it is triangulated."""

import math

import numpy as np

from avp.compiled import helper
from avp.fusion.kalman import update_vector
from avp.fusion.records import Record
from avp.fusion.sightings import keypoint_of, ray_of
from avp.fusion.state import ANKLE, FACE_COUNT, LIMB_COUNT, STATE_SIZE, VELOCITY
from avp.geometry.small_algebra import cross, diagonal, dot, matrix_at, scale, subtract, unit, vector_at

#: The part that each limb joint moves with: an index into a track's `activity`.
TORSO, BOTH_LEGS, LEFT_ARM, RIGHT_ARM = range(4)
PART = np.array([TORSO, TORSO, *2 * [LEFT_ARM, RIGHT_ARM], TORSO, TORSO, *4 * [BOTH_LEGS]])

_MOST_DEVIATIONS = 30.0  # squared, that one keypoint counts for
_KEYPOINT_ALLOWANCE = 6.0  # of its variance, by which a still keypoint strays as the view changes
_ARM_ALLOWANCE = 2.0  # an arm has only two keypoints to average, and they are the least steady
_DECISIVENESS = 8  # the power of the evidence in the odds of moving
_SETTLING, _UNSETTLING = 5.0, 0.5  # s of stillness that double `stir`, and of motion that undo it
_STEP_TIME = 0.1  # s in which a foot's speed counts once


@helper
def judge_activity(track: Record, sighting: Record, seconds: float, tuning: Record) -> None:
    """By how far the sighting's rays pass from where the joints have lately been."""
    eye = vector_at(sighting.eye, 0)
    for part in range(len(track.activity)):
        # One bad view should not undo what a long stillness has shown.
        stir = tuning.stir * (1 + track.settled[part])
        strayed = count = 0.0
        for joint in range(LIMB_COUNT):
            keypoint = keypoint_of(sighting, FACE_COUNT + joint)
            if PART[joint] == part and sighting.variance[keypoint] < np.inf:
                sight = subtract(vector_at(track.rest, 3 * joint), eye)
                miss = cross(sight, unit(ray_of(sighting, keypoint)))
                noise = _KEYPOINT_ALLOWANCE * sighting.variance[keypoint] * dot(sight, sight) + stir**2
                strayed += min(dot(miss, miss) / noise, _MOST_DEVIATIONS)
                count += _ARM_ALLOWANCE if part >= LEFT_ARM else 1.0
        if count:
            odds = (strayed / count) ** _DECISIVENESS
            change = odds / (1 + odds) - track.activity[part]
            track.activity[part] -= math.expm1(-seconds / tuning.activity_memory) * change
            track.settled[part] -= math.expm1(-seconds / _SETTLING) * (1 - track.settled[part])
            track.settled[part] *= math.exp(-seconds * track.activity[part] / _UNSETTLING)
    for i in range(VELOCITY):
        track.rest[i] -= math.expm1(-seconds / tuning.rest_memory) * (track.mean[i] - track.rest[i])


@helper
def liveliness(track: Record, part: int, tuning: Record) -> float:
    """The share of its usual variance of speed that a part has now. The torso and legs carry the rest."""
    activity = max(track.activity[part], track.activity[TORSO], track.activity[BOTH_LEGS])
    return tuning.calm_share + (1 - tuning.calm_share) * activity


@helper
def plant_feet(track: Record, seconds: float, tuning: Record, rows: np.ndarray) -> None:
    """Feet stay where they are while the legs do, whatever the body above them does."""
    P, mean = track.covariance, track.mean
    variance = tuning.foot_speed**2 * (tuning.calm_share + track.activity[BOTH_LEGS] ** 3)
    weight = min(seconds / _STEP_TIME, 1.0) / variance
    for start in (VELOCITY + 3 * ANKLE, VELOCITY + 3 * ANKLE + 3):
        for axis in range(3):
            for i in range(STATE_SIZE):
                rows[axis, i] = P[start + axis, i]
        pull = scale(vector_at(mean, start), -weight)
        update_vector(track, rows, matrix_at(rows, 0, start), diagonal(weight), pull)
