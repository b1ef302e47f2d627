"""A hint of a fault from the few views that a policy chose. The tracks stand in for the other cameras."""

from collections.abc import Sequence

import numpy as np

from avp.geometry.skeleton import Skeletons
from avp.pipeline.check.comparison import Comparison, Footage
from avp.pipeline.check.diagnosis import FEWEST_SIGHTINGS, looks_misplaced
from avp.pipeline.check.fitting import gains
from avp.pipeline.check.reference import Reference
from avp.pipeline.survey import Survey

_VIEWS = 30  # of each camera
_FORESEEABLE = 10  # instants a second, from which a pose follows from the one before
_MARGIN = 0.4  # of the least fault that is reported, where tracks have leant towards the view that they judge
_LAG = 0.07  # s
_LEANING = 0.12  # of the mean cost: how much more than the others a camera may favour the past or the future


def hints_at_a_fault(survey: Survey, frames: Sequence[Skeletons]) -> bool:
    """`frames` is the result of the pass that gathered `survey`."""
    lag, leanings = max(round(_LAG * survey.fps), 1), []
    numbers = np.array(survey.numbers, int)
    for camera in (camera for camera in survey.cameras if not camera.position_sigma):
        footage = Footage(survey, camera.name, camera)
        shown = np.flatnonzero((footage.counts > 0) & (numbers >= lag) & (numbers < len(frames) - lag))
        if len(shown) < FEWEST_SIGHTINGS:
            continue
        shown = shown[:: -(-len(shown) // _VIEWS)]
        if survey.fps < _FORESEEABLE:
            reference = Reference.of_tracks(shown, [frames[number] for number in numbers[shown].tolist()])
            if looks_misplaced(Comparison(footage, reference), _MARGIN):
                return True
            continue
        moments = [_around(frames, number, lag) for number in numbers[shown].tolist()]
        past, foreseen, future = (
            Comparison(footage, Reference.of_tracks(shown, people)) for people in zip(*moments, strict=True)
        )
        if not len(foreseen.reference) or looks_misplaced(foreseen):
            return True
        leanings.append(gains(future, past).mean())
    return bool(leanings and np.abs(leanings - np.median(leanings)).max() > _LEANING)


def _around(frames: Sequence[Skeletons], number: int, lag: int) -> list[Skeletons]:
    """The same people earlier, as foreseen from the frame before, and later."""
    moments = [frames[number - lag], frames[number - 1].moved_to(frames[number].stamp), frames[number + lag]]
    rows = [{track: row for row, track in enumerate(people.ids.tolist())} for people in moments]
    lasting = [track for track in rows[0] if all(track in each for each in rows)]
    return [
        people.select(np.array([row[track] for track in lasting], int))
        for people, row in zip(moments, rows, strict=True)
    ]
