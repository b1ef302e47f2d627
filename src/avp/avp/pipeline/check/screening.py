"""A hint of a fault from the few views that a policy chose, with the tracks standing in for other cameras."""

from collections.abc import Sequence

import numpy as np

from avp.geometry.skeleton import Skeletons
from avp.pipeline.check.comparison import Comparison, Footage
from avp.pipeline.check.diagnosis import FEWEST_SIGHTINGS, looks_misplaced, looks_mistimed
from avp.pipeline.check.reference import Reference
from avp.pipeline.survey import Survey

_VIEWS = 40  # of each camera
_MARGIN = 0.4  # of the least fault that is reported: the tracks lean towards every camera, and hide the rest
_LAG = 0.06  # s


def hints_at_a_fault(survey: Survey, frames: Sequence[Skeletons]) -> bool:
    """`frames` is the result of the pass that gathered `survey`."""
    lag = max(round(_LAG * survey.fps), 1)
    for camera in survey.cameras:
        if camera.position_sigma:
            continue
        footage = Footage(survey, camera.name, camera)
        shown = [
            index for index in footage.counts.nonzero()[0] if lag <= survey.numbers[index] < len(frames) - lag
        ]
        if len(shown) < FEWEST_SIGHTINGS:
            continue
        shown = shown[:: -(-len(shown) // _VIEWS)]
        moments = [[frames[survey.numbers[index] + step] for step in (-lag, 0, lag)] for index in shown]
        early, start, late = (
            Comparison(footage, Reference.of_tracks(shown, people))
            for people in zip(*map(_lasting, moments), strict=True)
        )
        if not len(start.reference) or looks_misplaced(start, _MARGIN):
            return True
        if any(looks_mistimed(start, other, 0.01) for other in (early, late)):
            return True
    return False


def _lasting(moments: list[Skeletons]) -> list[Skeletons]:
    """Those who are in all of them."""
    ids = sorted(set.intersection(*(set(people.ids.tolist()) for people in moments)))
    return [
        people.select(np.array([people.ids.tolist().index(each) for each in ids], int)) for people in moments
    ]
