"""When a view looks at a track from a new side, and what it may then overrule."""

import math

import numpy as np

from avp.compiled import helper
from avp.fusion.records import Record
from avp.fusion.sightings import depth_of
from avp.fusion.state import VELOCITY, trunk_mean
from avp.geometry.small_algebra import add_outer, dot, matrix_at, row_of, store_matrix, vector_at

# One bearing places people as if they were upright adults on the floor. For those who are not, the depths
# may be off by this share of the distance, and each joint's by these metres more.
LOOSE_DEPTH = 0.3
LOOSE_POSE = 0.45
_ONE_SIDED_AFTER = 0.25  # s
_SIDEWAYS = math.cos(math.radians(15))


@helper
def is_sideways(track: Record, sighting: Record) -> bool:
    """Whether the sighting is from well to the side of the last."""
    return dot(row_of(sighting.axes, 2), vector_at(track.bearing, 0)) < _SIDEWAYS


@helper
def is_second_bearing(track: Record, sighting: Record) -> bool:
    """Whether the sighting is from a new side of a track that has lately been seen from one only."""
    one_sided = (
        track.last_triangulated == -np.inf or track.last_seen - track.last_triangulated > _ONE_SIDED_AFTER
    )
    return one_sided and is_sideways(track, sighting)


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
