"""A first guess at someone whom one view shows for the first time."""

import math

import numpy as np

from avp.compiled import helper, kernel
from avp.fusion.face import relax_face
from avp.fusion.sightings import UNMATCHED, depth_of, ray_of
from avp.fusion.size import restore_size
from avp.fusion.state import (
    FACE_COUNT,
    FLOOR,
    HANGING_LINKS,
    LENGTH,
    LIMB_COUNT,
    LINKS,
    SIZE,
    STATE_SIZE,
    TYPICAL_LENGTHS,
    VELOCITY,
    Record,
    trunk_mean,
)
from avp.geometry.small_algebra import (
    ORIGIN,
    UP,
    add,
    add_outer,
    diagonal,
    dot,
    length,
    matrix_at,
    row_of,
    store_matrix,
    store_vector,
    subtract,
    vector_at,
)

_FEWEST_BONES = 3
_FARTHEST = 100.0  # m
_SIZE_SIGMA = 0.1  # of a person's size; the heavy tails of matching admit children
_PROPORTION_SIGMA = 0.06  # of one bone, given the size
_DEPTH_SIGMA = 0.15  # of the distance, given the size: bones may be foreshortened
_POSE_SIGMA = 0.25  # m, of a joint about the trunk
_SIDEWAYS_SIGMA = 0.3  # m

# One bearing places people as if they were upright adults on the floor. For those who are not, the depths
# may be off by this share of the distance, and each joint's by these metres more.
LOOSE_DEPTH = 0.3
LOOSE_POSE = 0.45
_SIDEWAYS = math.cos(math.radians(15))


@kernel
def apparent_depths(sightings: np.ndarray) -> np.ndarray:
    """How far each unmatched person is if they are of typical size; NaN if too little of them shows."""
    depths = np.full(len(sightings), np.nan)
    for index in range(len(sightings)):
        sighting = sightings[index]
        if sighting.track != UNMATCHED:
            continue
        count, metres, radians = 0, 0.0, 0.0
        for link in range(len(LINKS)):
            upper, lower = FACE_COUNT + LINKS[link, 0], FACE_COUNT + LINKS[link, 1]
            if math.isfinite(sighting.variance[upper] + sighting.variance[lower]):
                count += 1
                # On average a bone shows this much of its length.
                metres += 0.88 * TYPICAL_LENGTHS[LINKS[link, 2]]
                radians += length(subtract(ray_of(sighting, upper), ray_of(sighting, lower)))
        if count >= _FEWEST_BONES and metres < _FARTHEST * radians:
            depths[index] = metres / radians
    return depths


@kernel
def start_track(
    tracks: np.ndarray,
    index: int,
    sighting: Record,
    depth: float,
    stamp: float,
    floor: float,
    floor_sigma: float,
    tuning: Record,
) -> None:
    """Fill a zeroed track with a broad prior around the sighting, which `correct` then sharpens."""
    track = tracks[index]
    track.stamp = track.born = stamp
    track.last_seen = track.last_triangulated = -np.inf
    store_vector(track.bearing, 0, row_of(sighting.axes, 2))
    relax_face(track, np.inf)
    _place_joints(track, sighting, depth)

    mean, P = track.mean, track.covariance
    shared = add_outer(diagonal(_SIDEWAYS_SIGMA**2), row_of(sighting.axes, 2), (_DEPTH_SIGMA * depth) ** 2)
    for a in range(0, VELOCITY, 3):
        for b in range(0, VELOCITY, 3):
            store_matrix(P, a, b, shared)
            for axis in range(3):
                speed = tuning.trunk_vertical_speed if axis == 2 else tuning.trunk_speed
                P[VELOCITY + a + axis, VELOCITY + b + axis] = speed**2
    for i in range(VELOCITY):
        P[i, i] += _POSE_SIGMA**2
        P[VELOCITY + i, VELOCITY + i] += tuning.elbow_speed**2
    for i in range(LENGTH, FLOOR):
        mean[i] = TYPICAL_LENGTHS[i - LENGTH]
        P[i, i] = (_PROPORTION_SIGMA * mean[i]) ** 2

    # A taller person further away looks the same.
    P[SIZE, SIZE] = _SIZE_SIGMA**2
    restore_size(track, vector_at(sighting.eye, 0), np.empty((2, STATE_SIZE)))
    P[FLOOR, :] = P[:, FLOOR] = 0.0
    mean[FLOOR], P[FLOOR, FLOOR] = floor, floor_sigma**2


@helper
def is_sideways(track: Record, sighting: Record) -> bool:
    """Whether the sighting is from well to the side of the last."""
    return dot(row_of(sighting.axes, 2), vector_at(track.bearing, 0)) < _SIDEWAYS


@helper
def is_second_bearing(track: Record, sighting: Record) -> bool:
    """Whether the sighting is from a new side of a track that has been seen from one only."""
    return not track.confirmed and track.last_triangulated == -np.inf and is_sideways(track, sighting)


@helper
def doubt_depth(track: Record, sighting: Record) -> None:
    """Loosen what was assumed along the first bearing, so that the sighting can overrule it."""
    bearing = vector_at(track.bearing, 0)
    shared = (LOOSE_DEPTH * depth_of(sighting, trunk_mean(track.mean, 0))) ** 2
    for a in range(0, VELOCITY, 3):
        for b in range(0, VELOCITY, 3):
            variance = shared + (LOOSE_POSE**2 if a == b else 0.0)
            store_matrix(
                track.covariance, a, b, add_outer(matrix_at(track.covariance, a, b), bearing, variance)
            )


@helper
def _place_joints(track: Record, sighting: Record, depth: float) -> None:
    """Found joints go on their rays. The others hang from the joint above, or go to the middle."""
    middle, count = ORIGIN, 0
    for joint in range(LIMB_COUNT):
        if sighting.variance[FACE_COUNT + joint] < np.inf:
            point = add(vector_at(sighting.eye, 0), ray_of(sighting, FACE_COUNT + joint), depth)
            store_vector(track.mean, 3 * joint, point)
            middle, count = add(middle, point, 1.0), count + 1
    for joint in range(LIMB_COUNT):
        if sighting.variance[FACE_COUNT + joint] == np.inf:
            store_vector(track.mean, 3 * joint, add(ORIGIN, middle, 1 / count))
    for link in range(HANGING_LINKS):
        upper, lower, kind = LINKS[link, 0], LINKS[link, 1], LINKS[link, 2]
        if sighting.variance[FACE_COUNT + lower] == np.inf:
            store_vector(
                track.mean, 3 * lower, add(vector_at(track.mean, 3 * upper), UP, -TYPICAL_LENGTHS[kind])
            )
