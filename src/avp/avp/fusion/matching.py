"""How well each sighting fits each track, by geometry, with left and right either way round."""

import math

import numpy as np

from avp.compiled import helper, kernel
from avp.fusion.kalman import trust
from avp.fusion.sightings import UNMATCHED, depth_of, displacement_covariance
from avp.fusion.state import FACE_COUNT, KNEE, LIMB_COUNT, TRUNK, Record, trunk_mean
from avp.fusion.triangulation import squared_deviations
from avp.geometry.small_algebra import (
    ORIGIN,
    ZERO,
    Matrix,
    Vector,
    add,
    add_matrix,
    add_outer,
    diagonal,
    dot,
    informed,
    inverse,
    matrix_at,
    quadratic,
    row_of,
    store_matrix,
    subtract,
    times_vector,
    transpose,
    vector_at,
)

IMPOSSIBLE = -1e3
_FEWEST_JOINTS = 3
_STRANGER_AREA = 12.0  # m^2 across the line of sight, in which someone new may appear
_STRANGER_SPREAD = 0.3  # m by which a stranger's joint differs from the track's, trunks aligned
_TRUNK_SLACK = 0.03  # m, for errors of calibration and timing
_JOINT_SLACK = 0.02  # m, because a filter is surer of a pose than it should be
_REACH = 1.0  # m from the trunk to the middle of any part of the same person
_GATE = 25.0  # squared deviations beyond that reach
_UNCONFIRMED_ODDS = -2.0  # a doubtful track should not take a known person's sighting


@kernel
def pose_spreads(tracks: np.ndarray) -> np.ndarray:
    """Covariances, stacked as (tracks, 13 * 3, 3): each joint's about the trunk, then the trunk's."""
    spreads = np.empty((len(tracks), 3 * LIMB_COUNT + 3, 3))
    for index in range(len(tracks)):
        P, out = tracks[index].covariance, spreads[index]
        trunk = ZERO
        for joint in TRUNK:
            trunk = add_matrix(trunk, _with_trunk(P, joint), 0.25)
        store_matrix(out, 3 * LIMB_COUNT, 0, trunk)
        for joint in range(LIMB_COUNT):
            shared = _with_trunk(P, joint)
            own = add_matrix(matrix_at(P, 3 * joint, 3 * joint), trunk, 1.0)
            store_matrix(out, 3 * joint, 0, add_matrix(own, add_matrix(shared, transpose(shared), 1.0), -1.0))
    return spreads


@helper
def _with_trunk(P: np.ndarray, joint: int) -> Matrix:
    shared = ZERO
    for other in TRUNK:
        shared = add_matrix(shared, matrix_at(P, 3 * joint, 3 * other), 0.25)
    return shared


@kernel
def match_odds(
    tracks: np.ndarray, spreads: np.ndarray, sightings: np.ndarray, tuning: Record
) -> tuple[np.ndarray, np.ndarray]:
    """(sightings, tracks) log odds above the least that makes a match, or 0; and the swaps that give them."""
    odds = np.zeros((len(sightings), len(tracks)))
    swaps = np.zeros((len(sightings), len(tracks)), np.int64)
    for row in range(len(sightings)):
        for column in range(len(tracks)):
            value, swaps[row, column] = _fit(tracks[column], spreads[column], sightings[row], tuning)
            odds[row, column] = value - tuning.match_odds + (0.0 if tracks[column].id else _UNCONFIRMED_ODDS)
    return odds, swaps


@kernel
def record_matches(
    sightings: np.ndarray, odds: np.ndarray, swaps: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> int:
    """Write an assignment into the sightings. Returns how many stay unmatched."""
    for row in range(len(sightings)):
        sightings[row].track = UNMATCHED
    unmatched = len(sightings)
    for pair in range(len(rows)):
        row, column = rows[pair], columns[pair]
        if odds[row, column] > 0:
            sighting = sightings[row]
            sighting.track, sighting.odds = column, odds[row, column]
            sighting.body_swapped, sighting.legs_swapped = swaps[row, column] & 1, swaps[row, column] >> 1
            unmatched -= 1
    return unmatched


@helper
def _fit(track: Record, spreads: np.ndarray, sighting: Record, tuning: Record) -> tuple[float, int]:
    """Log odds that the sighting is the track's person rather than a stranger, and the best swaps.

    The whole track may shift by what its trunk's covariance allows; what remains is judged joint by joint.
    Errors are distances from the keypoints' rays, which are linear in the track however unsure its depth.
    """
    trunk = trunk_mean(track.mean, 0)
    depth = depth_of(sighting, trunk)
    spread = add_matrix(matrix_at(spreads, 3 * LIMB_COUNT, 0), displacement_covariance(sighting, depth), 1.0)
    spread = add_matrix(spread, diagonal(_TRUNK_SLACK**2), 1.0)
    right, down = row_of(sighting.axes, 0), row_of(sighting.axes, 1)
    offset = subtract(trunk, vector_at(sighting.eye, 0))
    aside = squared_deviations(dot(right, offset), dot(down, offset), right, down, spread, _REACH**2 / _GATE)[
        0
    ]
    if depth <= 0 or aside > _GATE:
        return IMPOSSIBLE, 0

    shift, swaps, pose_odds, settled = ORIGIN, 0, 0.0, spread
    for iteration in range(3):
        # Until the shift is known, the joints' errors include it and say nothing about swaps.
        unknown = spread if iteration == 0 else ZERO
        body = _fit_joints(track, spreads, sighting, 0, KNEE, 0, shift, unknown, depth, tuning)
        legs = _fit_joints(track, spreads, sighting, KNEE, LIMB_COUNT, 0, shift, unknown, depth, tuning)
        if body[0] + legs[0] < _FEWEST_JOINTS:
            return IMPOSSIBLE, 0
        swaps, pose_odds = 0, body[1] + legs[1]
        if iteration > 0:
            bodies = body, _fit_joints(track, spreads, sighting, 0, KNEE, 1, shift, ZERO, depth, tuning)
            pairs = (
                legs,
                _fit_joints(track, spreads, sighting, KNEE, LIMB_COUNT, 1, shift, ZERO, depth, tuning),
            )
            for option in range(1, 4):
                value = bodies[option & 1][1] + pairs[option >> 1][1]
                value -= tuning.swap_penalty if option == 3 else tuning.crossed_penalty
                if value > pose_odds:
                    swaps, pose_odds = option, value
            body, legs = bodies[swaps & 1], pairs[swaps >> 1]
        if iteration < 2:
            settled = informed(spread, add_matrix(body[2], legs[2], 1.0))
            shift = times_vector(settled, add(body[3], legs[3], 1.0))

    # The density of the shift across the line of sight, against a stranger's.
    area = 2 * math.pi * math.sqrt(squared_deviations(0.0, 0.0, right, down, spread, 0.0)[1])
    deviations = quadratic(shift, inverse(spread), shift)
    return pose_odds + math.log(_STRANGER_AREA / area) + _log_tail(deviations, 2 * tuning.tail), swaps


@helper
def _fit_joints(
    track: Record,
    spreads: np.ndarray,
    sighting: Record,
    start: int,
    end: int,
    swapped: int,
    shift: Vector,
    unknown: Matrix,
    depth: float,
    tuning: Record,
) -> tuple[int, float, Matrix, Vector]:
    """For some limb joints: how many were found, their log odds, and their information and pull on the shift."""
    axes = matrix_at(sighting.axes, 0, 0)
    eye = vector_at(sighting.eye, 0)
    count, areas, tails, information, pull = 0, 1.0, 1.0, ZERO, ORIGIN
    for joint in range(start, end):
        keypoint = FACE_COUNT + (joint ^ swapped)
        if sighting.variance[keypoint] == np.inf:
            continue
        across_x = add(axes[0], axes[2], -sighting.plane[keypoint, 0])
        across_y = add(axes[1], axes[2], -sighting.plane[keypoint, 1])
        point = subtract(vector_at(track.mean, 3 * joint), eye)
        error_x, error_y = dot(across_x, point), dot(across_y, point)
        left_x, left_y = error_x + dot(across_x, shift), error_y + dot(across_y, shift)
        noise = sighting.variance[keypoint] * depth**2 + tuning.joint_sigma**2 + _JOINT_SLACK**2
        spread = add_matrix(matrix_at(spreads, 3 * joint, 0), unknown, 1.0)
        deviations, area_squared = squared_deviations(left_x, left_y, across_x, across_y, spread, noise)
        count += 1
        areas *= area_squared / (area_squared**0.5 + _STRANGER_SPREAD**2) ** 2
        tails *= 1 + deviations / tuning.tail
        own = quadratic(across_x, matrix_at(spreads, 3 * joint, 0), across_x) + quadratic(
            across_y, matrix_at(spreads, 3 * joint, 0), across_y
        )
        weight = trust(deviations, 2.0, tuning.tail) / (own / 2 + noise)
        information = add_outer(add_outer(information, across_x, weight), across_y, weight)
        pull = add(add(pull, across_x, -weight * error_x), across_y, -weight * error_y)
    odds = count - 0.5 * math.log(areas) - (tuning.tail / 2 + 1) * math.log(tails)
    return count, tuning.joint_weight * odds, information, pull


@helper
def _log_tail(deviations: float, tail: float) -> float:
    """Student's t density in two dimensions, relative to its peak."""
    return -(tail / 2 + 1) * math.log1p(deviations / tail)
