"""Which side of a track is its left. The first view decides, and later ones may outvote it."""

import numpy as np

from avp.compiled import helper, kernel
from avp.fusion.matching import fit, pose_spreads, record_swaps
from avp.fusion.records import Record
from avp.fusion.state import BODY, LEGS, mirror

_OUTVOTED = 0.3  # votes
_NOSE_BEHIND = 0.03  # m forward of the neck; a head turns no further than this
_VOTE_PER_METRE = 12.0  # of a nose behind that


@kernel
def vote_on_sides(priors: np.ndarray, tracks: np.ndarray, sightings: np.ndarray, tunings: np.ndarray) -> bool:
    """Add up the sightings' votes, and mirror the priors that lose. Returns whether any did."""
    tuning = tunings[0]
    any_mirrored = False
    for index in range(len(tracks)):
        track, prior, mirrored = tracks[index], priors[index], False
        for part, most in ((BODY, tuning.body_agreement), (LEGS, tuning.legs_agreement)):
            votes = _votes(track, sightings, index, part, tuning)
            track.swap_votes[part] = max(prior.swap_votes[part] + votes, -most)
            if track.swap_votes[part] > _OUTVOTED:
                mirrored = True
                mirror(track, part)
                mirror(prior, part)
                track.swap_votes[part], prior.swap_votes[part] = (
                    -track.swap_votes[part],
                    -prior.swap_votes[part],
                )
        if mirrored:
            any_mirrored = True
            spreads = pose_spreads(tracks[index : index + 1])[0]
            for i in range(len(sightings)):
                if sightings[i].track == index:
                    record_swaps(sightings[i], fit(track, spreads, sightings[i], 0.0, tuning)[1], tuning)
    return any_mirrored


@helper
def _votes(track: Record, sightings: np.ndarray, index: int, part: int, tuning: Record) -> float:
    """Each view has up to one. A view from the side, where left and right coincide, has almost none."""
    votes, seen = 0.0, False
    for i in range(len(sightings)):
        if sightings[i].track == index:
            odds = sightings[i].swap_odds[part]
            votes, seen = votes + odds / (abs(odds) + tuning.half_vote_odds), True
    # With left and right mixed up, the face is at the back.
    return votes + seen * min(max(_VOTE_PER_METRE * (_NOSE_BEHIND - track.face[0]), 0.0), 1.0)
