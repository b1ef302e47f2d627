"""Correct tracks by the sightings of one instant."""

import numpy as np

from avp.compiled import helper, kernel
from avp.fusion.activity import judge_activity, plant_feet
from avp.fusion.anatomy import use_bone_lengths, use_directions, use_floor
from avp.fusion.bearings import doubt_depth, is_sideways
from avp.fusion.face import correct_face
from avp.fusion.kalman import is_sound, symmetrize, update_vector
from avp.fusion.records import Record
from avp.fusion.sightings import depth_of, displacement_covariance, is_moving, keypoint_of, ray_of
from avp.fusion.size import restore_size, separate_size
from avp.fusion.state import (
    ANKLE,
    DISPLACEMENT,
    ELBOW,
    FACE_COUNT,
    FLOOR,
    HIP,
    KNEE,
    LENGTH,
    LIMB_COUNT,
    SHOULDER,
    STATE_SIZE,
    WRIST,
    trunk_mean,
)
from avp.fusion.triangulation import triangulate
from avp.geometry.small_algebra import (
    add,
    add_matrix,
    cross,
    dot,
    matrix_at,
    store_matrix,
    subtract,
    trace,
    unit,
    vector_at,
)

#: The steadiest joints go first, so that the others are judged against a body that is already in place.
_ORDER = np.array([left + side for left in (SHOULDER, HIP, KNEE, ELBOW, ANKLE, WRIST) for side in (0, 1)])
_DRIFT_UPTAKE = 0.003  # m^2/s
_OUTLIER = 0.1  # m; a keypoint that misses by more had little say
_DISAGREEMENT_RATE = 0.1  # of each instant


@kernel
def correct(
    priors: np.ndarray, sightings: np.ndarray, tracks: np.ndarray, first: int, tunings: np.ndarray
) -> None:
    """Write each prior from index `first` on into `tracks`, corrected by its sightings."""
    rows = np.empty((3, STATE_SIZE))
    chosen = np.empty(len(sightings), np.int64)
    for index in range(first, len(priors)):
        tracks[index] = priors[index]
        count = fixed = 0
        for moving in (False, True):
            fixed = count
            for i in range(len(sightings)):
                if sightings[i].track == index and is_moving(sightings[i]) == moving:
                    chosen[count] = i
                    count += 1
        if count:
            tracks[index].from_robot |= count > fixed
            tuning = tunings[tracks[index].from_robot]
            _correct_track(tracks[index], sightings, chosen[:count], fixed, tuning, rows)
            if not is_sound(tracks[index]):  # keypoints that no body could have made
                tracks[index] = priors[index]


@helper
def _correct_track(
    track: Record, sightings: np.ndarray, chosen: np.ndarray, fixed: int, tuning: Record, rows: np.ndarray
) -> None:
    """The first `fixed` sightings are from calibrated cameras, and go together. The rest go singly."""
    for index in chosen:
        if sightings[index].unusual:
            doubt_depth(track, sightings[index])
            break
    seconds = track.stamp - track.last_seen
    if track.from_robot and track.instants:
        judge_activity(track, sightings[chosen[0]], seconds, tuning)
    eye = vector_at(sightings[chosen[0]].eye, 0)
    if len(chosen) == 1:
        separate_size(track, eye, rows)
    lengths = track.mean[LENGTH:FLOOR].copy()
    length_covariance = track.covariance[LENGTH:FLOOR, LENGTH:FLOOR].copy()
    start = 0
    while start < len(chosen):
        end = max(fixed, start + 1)
        _use_keypoints(track, sightings, chosen[start:end], tuning, rows)
        if end == len(chosen):
            if track.from_robot:
                plant_feet(track, seconds, tuning, rows)
            use_directions(track, sightings, chosen, seconds, tuning, rows)
            use_bone_lengths(track, tuning, rows)
            use_floor(track, seconds, tuning, rows[0])
        correct_face(track, sightings, chosen[start:end], tuning)
        if start >= fixed:
            _forget_displacement(track)
        start = end
    if len(chosen) == 1:
        if not (track.from_robot or is_sideways(track, sightings[chosen[0]])):
            # From one side, a long bone that leans looks like a short one, and learning would run away.
            track.mean[LENGTH:FLOOR] = lengths
            track.covariance[LENGTH:FLOOR, LENGTH:FLOOR] = length_covariance
        restore_size(track, eye, rows)
    symmetrize(track)
    track.instants += 1
    if fixed > 1:
        _measure_disagreement(track, sightings, chosen[:fixed])


@helper
def _use_keypoints(
    track: Record, sightings: np.ndarray, chosen: np.ndarray, tuning: Record, rows: np.ndarray
) -> None:
    P, sighting = track.covariance, sightings[chosen[0]]
    displacement = displacement_covariance(sighting, depth_of(sighting, trunk_mean(track.mean, 0)))
    store_matrix(P, DISPLACEMENT, DISPLACEMENT, displacement)
    # About half of a robot's pose error drifts slowly, and filtering does not remove that half. Where a
    # better camera has just seen the person, it takes a while to build up.
    built_up = track.camera_variance + _DRIFT_UPTAKE * (track.stamp - track.last_seen)
    track.camera_variance = min(0.5 * trace(displacement) / 3, built_up)
    for joint in _ORDER:
        for axis in range(3):
            for i in range(STATE_SIZE):
                rows[axis, i] = P[3 * joint + axis, i] + P[DISPLACEMENT + axis, i]
        point = add(vector_at(track.mean, 3 * joint), vector_at(track.mean, DISPLACEMENT), 1.0)
        covariance = add_matrix(matrix_at(rows, 0, 3 * joint), matrix_at(rows, 0, DISPLACEMENT), 1.0)
        information, pull = triangulate(sightings, chosen, FACE_COUNT + joint, point, covariance, tuning)
        if trace(information) > 0:
            update_vector(track, rows, covariance, information, pull)


@helper
def _measure_disagreement(track: Record, sightings: np.ndarray, chosen: np.ndarray) -> None:
    """Real networks and calibrations err in ways that stay, and that their own sigmas know nothing of."""
    squares = weights = 0.0
    for index in chosen:
        sighting = sightings[index]
        for joint in range(LIMB_COUNT):
            keypoint = keypoint_of(sighting, FACE_COUNT + joint)
            if sighting.variance[keypoint] < np.inf:
                sight = subtract(vector_at(track.mean, 3 * joint), vector_at(sighting.eye, 0))
                miss = cross(sight, unit(ray_of(sighting, keypoint)))
                squares += min(dot(miss, miss), _OUTLIER**2) / sighting.variance[keypoint]
                weights += 1 / sighting.variance[keypoint]
    views = len(chosen)
    # Each view gives two numbers a joint, and the fit has used up three.
    variance = squares / (weights + 1e-9) * views / (2 * views - 3)
    share = 1.0 if track.view_count == 0 else _DISAGREEMENT_RATE
    track.disagreement += share * (variance - track.disagreement)
    track.view_count += share * (views - track.view_count)


@helper
def _forget_displacement(track: Record) -> None:
    for i in range(DISPLACEMENT, DISPLACEMENT + 3):
        track.mean[i] = 0.0
        for j in range(STATE_SIZE):
            track.covariance[i, j] = track.covariance[j, i] = 0.0
