"""A first guess at someone whom one view shows for the first time."""

import logging
import math

import numpy as np

from avp.compiled import helper, kernel
from avp.fusion.face import relax_face
from avp.fusion.records import Record, grown
from avp.fusion.sightings import UNMATCHED, is_moving, ray_of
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
)
from avp.geometry.small_algebra import (
    ORIGIN,
    UP,
    add,
    add_outer,
    diagonal,
    length,
    row_of,
    store_matrix,
    store_vector,
    subtract,
    vector_at,
)

#: Further people are ignored until a track ends.
MOST_TRACKS = 64
_GIVEN_FLOOR_SIGMA = 0.015  # m; about what a resting drone knows of its height
_LEARNED_FLOOR_SIGMA = 0.1  # m; the next person may stand on something
_UNKNOWN_FLOOR_SIGMA = 30.0  # m
_FIRST_SWAP_ODDS = -4.0  # that the first view has left and right wrong
_DUPLICATE_ODDS = 6.0  # with a track that took another sighting: one person, detected twice or in pieces
_USUAL_DISAGREEMENT = 0.013  # m, until two views at one instant have measured it
_FEWEST_BONES = 3
_SHOWN_SHARE = 0.88  # of a bone's length, on average
_FARTHEST = 100.0  # m
_SIZE_SIGMA = 0.1  # of a person's size; the heavy tails of matching admit children
_PROPORTION_SIGMA = 0.06  # of one bone, given the size
_DEPTH_SIGMA = 0.15  # of the distance, given the size: bones may be foreshortened
_POSE_SIGMA = 0.25  # m, of a joint about the trunk
_SIDEWAYS_SIGMA = 0.3  # m


class Births:
    """Starts tracks, and remembers the floor for them."""

    def __init__(self, floor: float | None, tuning: np.ndarray) -> None:
        self._floor_given = floor is not None
        self._floor = (0.0, _UNKNOWN_FLOOR_SIGMA) if floor is None else (float(floor), _GIVEN_FLOOR_SIGMA)
        self._tuning = tuning
        self._warned = False

    def add_newcomers(
        self, tracks: np.ndarray, sightings: np.ndarray, stamp: float, camera: int
    ) -> np.ndarray:
        """The tracks, with one more for each unmatched sighting that shows enough of a person."""
        depths = _apparent_depths(sightings)
        known = len(tracks)
        newcomers = np.flatnonzero(depths > 0)[: MOST_TRACKS - known]
        if known == MOST_TRACKS and not self._warned:
            self._warned = True
            logging.getLogger(__name__).warning(
                f"More than {MOST_TRACKS} people at once: the rest are ignored."
            )
        if not len(newcomers):
            return tracks
        settled = (tracks["id"] != 0) & (tracks["covariance"][:, FLOOR, FLOOR] < _LEARNED_FLOOR_SIGMA**2)
        if settled.any() and not self._floor_given:
            self._floor = float(tracks["mean"][settled, FLOOR].min()), _LEARNED_FLOOR_SIGMA
        tracks = grown(tracks, len(newcomers))
        for index, row in enumerate(newcomers.tolist(), known):
            _start_track(tracks[index], sightings[row], depths[row], stamp, *self._floor, self._tuning)
            tracks["serial"][index] = hash((stamp, camera, row))  # the same if the view is fused again
            sightings["track"][row], sightings["odds"][row] = index, 0.0
            sightings["swap_odds"][row] = _FIRST_SWAP_ODDS
        return tracks


@kernel
def _apparent_depths(sightings: np.ndarray) -> np.ndarray:
    """How far each unmatched person is if they are of typical size; NaN if too little of them shows."""
    depths = np.full(len(sightings), np.nan)
    for index in range(len(sightings)):
        sighting = sightings[index]
        if sighting.track != UNMATCHED or sighting.odds > _DUPLICATE_ODDS:
            continue
        bones, metres, radians = 0, 0.0, 0.0
        for link in range(len(LINKS)):
            upper, lower = FACE_COUNT + LINKS[link, 0], FACE_COUNT + LINKS[link, 1]
            if math.isfinite(sighting.variance[upper] + sighting.variance[lower]):
                bones += 1
                metres += _SHOWN_SHARE * TYPICAL_LENGTHS[LINKS[link, 2]]
                radians += length(subtract(ray_of(sighting, upper), ray_of(sighting, lower)))
        if bones >= _FEWEST_BONES and metres < _FARTHEST * radians:
            depths[index] = metres / radians
    return depths


@kernel
def _start_track(
    track: Record,
    sighting: Record,
    depth: float,
    stamp: float,
    floor: float,
    floor_sigma: float,
    tunings: np.ndarray,
) -> None:
    """Fill a zeroed track with a broad prior around the sighting, which `correct` then sharpens."""
    track.from_robot = is_moving(sighting)
    tuning = tunings[track.from_robot]
    track.stamp = track.born = stamp
    track.last_seen = track.last_triangulated = -np.inf
    store_vector(track.bearing, 0, row_of(sighting.axes, 2))
    track.disagreement = _USUAL_DISAGREEMENT**2
    relax_face(track, np.inf)
    _place_joints(track, sighting, depth)

    mean, P = track.mean, track.covariance
    track.activity[:] = 1.0
    for i in range(VELOCITY):
        track.rest[i] = mean[i]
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
def _place_joints(track: Record, sighting: Record, depth: float) -> None:
    """Found joints go on their rays. The others hang from the joint above, or go to the middle."""
    middle, found = ORIGIN, 0
    for joint in range(LIMB_COUNT):
        if sighting.variance[FACE_COUNT + joint] < np.inf:
            point = add(vector_at(sighting.eye, 0), ray_of(sighting, FACE_COUNT + joint), depth)
            store_vector(track.mean, 3 * joint, point)
            middle, found = add(middle, point, 1.0), found + 1
    for joint in range(LIMB_COUNT):
        if sighting.variance[FACE_COUNT + joint] == np.inf:
            store_vector(track.mean, 3 * joint, add(ORIGIN, middle, 1 / found))
    for link in range(HANGING_LINKS):
        upper, lower, kind = LINKS[link, 0], LINKS[link, 1], LINKS[link, 2]
        if sighting.variance[FACE_COUNT + lower] == np.inf:
            store_vector(
                track.mean, 3 * lower, add(vector_at(track.mean, 3 * upper), UP, -TYPICAL_LENGTHS[kind])
            )
