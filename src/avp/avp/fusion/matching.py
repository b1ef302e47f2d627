"""How well each sighting fits each track, by geometry, with left and right either way round."""

import math

import numpy as np

from avp.compiled import helper, kernel
from avp.fusion.bearings import LOOSE_DEPTH, LOOSE_POSE, is_second_bearing
from avp.fusion.kalman import trust
from avp.fusion.records import Record
from avp.fusion.sightings import depth_of, displacement_covariance
from avp.fusion.state import BODY, FACE_COUNT, KNEE, LEGS, LIMB_COUNT, TRUNK, trunk_mean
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
    trace,
    transpose,
    vector_at,
)

IMPOSSIBLE = -1e3
_FEWEST_JOINTS = 3
_STRANGER_AREA = 12.0  # m^2 across the line of sight, in which someone new may appear
_STRANGER_SPREAD = 0.3  # m by which a stranger's joint differs from the track's, trunks aligned
_REACH = 1.0  # m from the trunk to the middle of any part of the same person
_GATE = 25.0  # squared deviations beyond that reach
# A second round could not change the verdict on a pose below these odds, or above these for each joint.
_HOPELESS = -8.0
_PLAIN = 0.5
_SURE_TRUNK = 0.08  # m; a trunk known this well is taken to be in place for the first round
_UNUSUAL = 2  # in a pair's details, after the odds of each part's swap
_UNUSUAL_ODDS = -1.5  # that someone is not an upright adult on the floor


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
    tracks: np.ndarray, spreads: np.ndarray, sightings: np.ndarray, looks: np.ndarray, tunings: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(sightings, tracks) log odds against someone new, if above 0, and each pair's details.

    `looks` holds the odds from appearance, or nothing.
    """
    tuning = tunings[0]
    odds = np.empty((len(sightings), len(tracks)))
    details = np.zeros((len(sightings), len(tracks), 3))
    for column in range(len(tracks)):
        track, its_spreads = tracks[column], spreads[column]
        for row in range(len(sightings)):
            sighting = sightings[row]
            best, swaps = fit(track, its_spreads, sighting, 0.0, tuning)
            if is_second_bearing(track, sighting):
                loose, loose_swaps = fit(track, its_spreads, sighting, 1.0, tuning)
                if loose + _UNUSUAL_ODDS > best:
                    best, swaps = loose + _UNUSUAL_ODDS, loose_swaps
                    details[row, column, _UNUSUAL] = 1
            best += (0.0 if track.id else tuning.unconfirmed_odds) + (
                looks[row, column] if len(looks) else 0.0
            )
            odds[row, column] = best if best > 0 else 0.0
            details[row, column, BODY], details[row, column, LEGS] = swaps
    return odds, details


@kernel
def record_matches(
    sightings: np.ndarray,
    odds: np.ndarray,
    details: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    tunings: np.ndarray,
) -> int:
    """Write an assignment into the sightings. Returns how many stay unmatched."""
    tuning = tunings[0]
    unmatched = len(sightings)
    for row in range(len(sightings)):
        for column in range(odds.shape[1]):
            sightings[row].odds = max(sightings[row].odds, odds[row, column])
    for pair in range(len(rows)):
        row, column = rows[pair], columns[pair]
        if odds[row, column] > 0:
            sighting = sightings[row]
            sighting.track, sighting.odds = column, odds[row, column]
            record_swaps(sighting, (details[row, column, BODY], details[row, column, LEGS]), tuning)
            sighting.unusual = details[row, column, _UNUSUAL]
            unmatched -= 1
    return unmatched


@helper
def record_swaps(sighting: Record, swap_odds: tuple[float, float], tuning: Record) -> None:
    sighting.swap_odds[BODY], sighting.swap_odds[LEGS] = swap_odds
    sighting.body_swapped, sighting.legs_swapped, _ = _likeliest_swaps(swap_odds, tuning)


@helper
def _likeliest_swaps(swap_odds: tuple[float, float], tuning: Record) -> tuple[int, int, float]:
    """Whether to swap the body, whether to swap the legs, and the log odds that it gains."""
    best = 0, 0, 0.0
    for body, legs in ((1, 1), (1, 0), (0, 1)):
        penalty = tuning.swap_penalty if body == legs else tuning.crossed_penalty
        gain = body * swap_odds[BODY] + legs * swap_odds[LEGS] - penalty
        if gain > best[2]:
            best = body, legs, gain
    return best


@helper
def fit(
    track: Record, spreads: np.ndarray, sighting: Record, looseness: float, tuning: Record
) -> tuple[float, tuple[float, float]]:
    """Log odds that the sighting is the track's person rather than a stranger, and those of swaps.

    The whole track may shift by what its trunk's covariance allows; what remains is judged joint by joint.
    Errors are distances from the keypoints' rays, which are linear in the track however unsure its depth.
    """
    trunk, bearing = trunk_mean(track.mean, 0), vector_at(track.bearing, 0)
    depth = depth_of(sighting, trunk)
    spread = add_matrix(matrix_at(spreads, 3 * LIMB_COUNT, 0), displacement_covariance(sighting, depth), 1.0)
    spread = add_matrix(spread, diagonal(tuning.trunk_slack**2), 1.0)
    spread = add_outer(spread, bearing, looseness * (LOOSE_DEPTH * depth) ** 2)
    right, down = row_of(sighting.axes, 0), row_of(sighting.axes, 1)
    offset = subtract(trunk, vector_at(sighting.eye, 0))
    aside, _ = squared_deviations(
        dot(right, offset), dot(down, offset), right, down, spread, _REACH**2 / _GATE
    )
    if depth <= 0 or aside > _GATE:
        return IMPOSSIBLE, (0.0, 0.0)

    pair = track, spreads, sighting, depth, add_outer(ZERO, bearing, looseness * LOOSE_POSE**2), tuning
    information, pull = ZERO, ORIGIN
    if trace(spread) > _SURE_TRUNK**2:
        # Until the shift is known, the joints' errors include it, and say nothing about swaps.
        _, _, information, pull = _fit_joints(pair, 0, LIMB_COUNT, 0, ORIGIN, spread)
    shift, swap_odds, pose_odds = ORIGIN, (0.0, 0.0), 0.0
    for _ in range(2):
        shift = times_vector(informed(spread, information), pull)
        bodies = _fit_joints(pair, 0, KNEE, 0, shift, ZERO), _fit_joints(pair, 0, KNEE, 1, shift, ZERO)
        legs = (
            _fit_joints(pair, KNEE, LIMB_COUNT, 0, shift, ZERO),
            _fit_joints(pair, KNEE, LIMB_COUNT, 1, shift, ZERO),
        )
        count = bodies[0][0] + legs[0][0]
        if count < _FEWEST_JOINTS:
            return IMPOSSIBLE, (0.0, 0.0)
        swap_odds = bodies[1][1] - bodies[0][1], legs[1][1] - legs[0][1]
        body_swap, legs_swap, gain = _likeliest_swaps(swap_odds, tuning)
        pose_odds = bodies[0][1] + legs[0][1] + gain
        if pose_odds < _HOPELESS or (gain == 0 and pose_odds > _PLAIN * count):
            break
        information = add_matrix(bodies[body_swap][2], legs[legs_swap][2], 1.0)
        pull = add(bodies[body_swap][3], legs[legs_swap][3], 1.0)

    # The density of the shift across the line of sight, against a stranger's.
    area = 2 * math.pi * math.sqrt(squared_deviations(0.0, 0.0, right, down, spread, 0.0)[1])
    tail = (tuning.trunk_tail / 2 + 1) * math.log1p(
        quadratic(shift, inverse(spread), shift) / tuning.trunk_tail
    )
    return pose_odds + math.log(_STRANGER_AREA / area) - tail, swap_odds


@helper
def _fit_joints(
    pair: tuple, start: int, end: int, swapped: int, shift: Vector, shift_spread: Matrix
) -> tuple[int, float, Matrix, Vector]:
    """For some limb joints: how many were found, their log odds, and information and pull on the shift."""
    track, spreads, sighting, depth, looseness, tuning = pair
    axes, eye = matrix_at(sighting.axes, 0, 0), vector_at(sighting.eye, 0)
    count, areas, tails, information, pull = 0, 1.0, 1.0, ZERO, ORIGIN
    for joint in range(start, end):
        keypoint = FACE_COUNT + (joint ^ swapped)
        if sighting.variance[keypoint] == np.inf:
            continue
        across_x = add(axes[0], axes[2], -sighting.plane[keypoint, 0])
        across_y = add(axes[1], axes[2], -sighting.plane[keypoint, 1])
        point = subtract(vector_at(track.mean, 3 * joint), eye)
        error_x, error_y = dot(across_x, point), dot(across_y, point)
        noise = sighting.variance[keypoint] * depth**2 + tuning.joint_slack**2
        spread = add_matrix(matrix_at(spreads, 3 * joint, 0), looseness, 1.0)
        variance_x, variance_y = quadratic(across_x, spread, across_x), quadratic(across_y, spread, across_y)
        deviations, area_squared = squared_deviations(
            error_x + dot(across_x, shift),
            error_y + dot(across_y, shift),
            across_x,
            across_y,
            add_matrix(spread, shift_spread, 1.0),
            noise,
        )
        count += 1
        areas *= area_squared / (
            (variance_x + noise + _STRANGER_SPREAD**2) * (variance_y + noise + _STRANGER_SPREAD**2)
        )
        tails *= 1 + deviations / tuning.match_tail
        weight = trust(deviations, 2.0, tuning.match_tail)
        weight_x, weight_y = weight / (variance_x + noise), weight / (variance_y + noise)
        information = add_outer(add_outer(information, across_x, weight_x), across_y, weight_y)
        pull = add(add(pull, across_x, -weight_x * error_x), across_y, -weight_y * error_y)
    odds = count - math.log(areas) / 2 - (tuning.match_tail / 2 + 1) * math.log(tails)
    return count, tuning.joint_weight * odds, information, pull
