"""Which tracks are people: the evidence for and against each, and what follows from it."""

import math

import numpy as np

from avp.compiled import helper, kernel
from avp.fusion.records import Record
from avp.fusion.sightings import is_moving
from avp.fusion.state import ANKLE, HIP, SHOULDER, midpoint, trunk_mean
from avp.geometry.occlusion import clear_share
from avp.geometry.small_algebra import (
    dot,
    length,
    matrix_at,
    row_of,
    store_vector,
    subtract,
    times_vector,
    vector_at,
)

#: s for which a confirmed track outlives its last sighting.
LONGEST_ABSENCE = 3.0
_UNCONFIRMED_ABSENCE = 0.6  # s; longer than a frame at 2 a second
_NEW_BEARING = math.cos(math.radians(8))  # two views closer than this fix no depth
_MONOCULAR_SIGHTINGS = 3  # that confirm someone for a lone or a moving camera
_MOST_MISSES = 4  # views in a row; detectors drop a frame or two
_GRACE = 0.4  # s for which misses are forgiven, however many
_GONE_AFTER = 1.5  # s of such misses
_DOUBTED_AFTER = 1.0  # s without triangulation, if two other cameras see nobody there
_SAME_PERSON = 0.2  # m between two trunks; dancers keep 0.3


@kernel
def weigh_evidence(
    tracks: np.ndarray, views: np.ndarray, sightings: np.ndarray, camera_count: int, tunings: np.ndarray
) -> bool:
    """Count each view for or against each track. Returns whether a confirmed track still needs its id."""
    tuning = tunings[0]
    needs_id = False
    seen_by = np.empty(len(views), np.bool_)
    for index in range(len(tracks)):
        track = tracks[index]
        seen_by[:] = False
        for i in range(len(sightings)):
            sighting = sightings[i]
            if sighting.track == index:
                seen_by[sighting.view_index] = True
                _count_sighting(track, sighting, camera_count, tuning)
        if track.last_triangulated < track.stamp:
            for view in range(len(views)):
                if not seen_by[view] and _in_plain_sight(tracks, index, views[view]):
                    track.misses += track.last_seen < track.stamp
                    track.doubters |= 1 << (views[view].camera % 63)
        needs_id |= track.confirmed != 0 and track.id == 0
    return needs_id


@helper
def _count_sighting(track: Record, sighting: Record, camera_count: int, tuning: Record) -> None:
    track.last_seen, track.misses = track.stamp, 0
    bearing = row_of(sighting.axes, 2)
    triangulates = dot(bearing, vector_at(track.bearing, 0)) < _NEW_BEARING
    if triangulates:
        store_vector(track.bearing, 0, bearing)
        track.last_triangulated = track.stamp
    # In a rig, what one camera alone sees is a poster or a passer-by. A robot must heed everyone.
    # Walking across one camera's image changes the bearing too, and confirms nothing.
    alone, eye = camera_count == 1 or is_moving(sighting), vector_at(sighting.eye, 0)
    if alone or (triangulates and eye != vector_at(track.eye, 0)):
        track.odds += sighting.odds
    if alone or triangulates:
        track.doubters = 0
    store_vector(track.eye, 0, eye)
    placed = track.last_triangulated > -np.inf or track.instants >= _MONOCULAR_SIGHTINGS
    if placed and track.odds >= tuning.confirm_odds:
        track.confirmed = 1


@helper
def _in_plain_sight(tracks: np.ndarray, index: int, view: Record) -> bool:
    eye, mean = vector_at(view.eye, 0), tracks[index].mean
    for part in (SHOULDER, HIP):
        x, y, depth = times_vector(matrix_at(view.axes, 0, 0), subtract(midpoint(mean, part), eye))
        left, top, right, bottom = view.bounds[0], view.bounds[1], view.bounds[2], view.bounds[3]
        if not (left * depth < x < right * depth and top * depth < y < bottom * depth):
            return False
    for other in range(len(tracks)):
        if other != index and tracks[other].id:
            feet, neck = midpoint(tracks[other].mean, ANKLE), midpoint(tracks[other].mean, SHOULDER)
            if clear_share(eye, trunk_mean(mean, 0), feet, neck) < 0.5:
                return False
    return True


@helper
def _missed_for(track: Record, seconds: float) -> bool:
    return track.misses >= _MOST_MISSES and track.stamp - track.last_seen > seconds


@helper
def is_believed(track: Record) -> bool:
    """False for someone who should have been seen and was not, by any camera or by most."""
    several_doubt = track.doubters & (track.doubters - 1) != 0
    return not _missed_for(track, _GRACE) and not (
        several_doubt and track.stamp - max(track.last_triangulated, track.born) > _DOUBTED_AFTER
    )


@kernel
def survivors(tracks: np.ndarray, stamp: float) -> np.ndarray:
    """Copies of the tracks worth keeping at `stamp`."""
    keep = np.empty(len(tracks), np.bool_)
    for index in range(len(tracks)):
        track = tracks[index]
        # An unconfirmed track gets one more look, however slow the frames.
        patient = track.id != 0 or track.last_seen == track.stamp
        keep[index] = stamp - track.last_seen <= (LONGEST_ABSENCE if patient else _UNCONFIRMED_ABSENCE)
        # A robot's misses prove less: it looks at a vague prediction from one side.
        if not track.from_robot and _missed_for(track, _GONE_AFTER):
            keep[index] = False  # or the next stranger would inherit the track
        for older in range(index):
            if keep[index] and keep[older] and _coincide(track, tracks[older]):
                # The identity of an older track that has lost its person passes on when it ends.
                outdated = tracks[older].last_seen < track.born or tracks[older].confirmed < track.confirmed
                keep[older if outdated else index] = False
    return tracks[keep]


@helper
def _coincide(a: Record, b: Record) -> bool:
    """Two trunks cannot be in one place."""
    apart = 0.0
    for part in (SHOULDER, HIP):
        apart += length(subtract(midpoint(a.mean, part), midpoint(b.mean, part))) / 2
    return apart < _SAME_PERSON
