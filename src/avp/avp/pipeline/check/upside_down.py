"""Networks find few people who hang from the ceiling, so a camera in doubt is looked at turned over."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from avp.errors import InputError
from avp.fusion.observation import Observation
from avp.perception.detections import Detections
from avp.perception.estimator import PoseEstimator
from avp.pipeline.check.comparison import Comparison, Footage
from avp.pipeline.check.diagnosis import FEWEST_SIGHTINGS
from avp.pipeline.check.findings import HALF_A_TURN, Fault
from avp.pipeline.survey import Survey, as_far_as_readable
from avp.recordings.recording import Recording

_IMAGES = 16  # of each camera
_MOST_CAMERAS = 4  # those that show the fewest people
_BETTER = 2  # times as many people must be in place, turned over

_MOUNTED = Fault("upside_down", "is mounted upside down: its calibration fits, but the networks miss people")


def upside_down(
    recording: Recording, survey: Survey, estimator: PoseEstimator, doubtful: Sequence[Comparison]
) -> dict[str, Fault]:
    doubtful = sorted(doubtful, key=lambda start: start.in_place / start.expected.sum())[:_MOST_CAMERAS]
    wanted: dict[float, list[str]] = {}
    instants = survey.instants
    for start in doubtful:
        shown = np.unique(start.instants[start.expected])
        for index in shown[:: -(-len(shown) // _IMAGES)]:
            wanted.setdefault(instants[index][0].stamp, []).append(start.footage.camera.name)
    found = _turned_over(recording, estimator, wanted)

    faults = {}
    for start in doubtful:
        camera = start.footage.camera
        corner = np.array([camera.intrinsics.width, camera.intrinsics.height]) - 1
        turned = {stamp: each for (stamp, name), each in found.items() if name == camera.name}
        back = {stamp: replace(each, keypoints=corner - each.keypoints) for stamp, each in turned.items()}
        for fault, views in ((HALF_A_TURN, turned), (_MOUNTED, back)):
            trial = _compared(survey, start, views)
            before = (start.placed & trial.taken).sum()
            if trial.in_place >= max(FEWEST_SIGHTINGS, _BETTER * before):
                faults[camera.name] = fault
                break
    return faults


def _turned_over(
    recording: Recording, estimator: PoseEstimator, wanted: dict[float, list[str]]
) -> dict[tuple[float, str], Detections]:
    found, last = {}, max(wanted)
    for instant in as_far_as_readable(recording):
        for name in wanted.get(instant.stamp, ()):
            with suppress(InputError, OSError):
                image = np.ascontiguousarray(np.asarray(instant.read(name))[::-1, ::-1])
                (found[instant.stamp, name],) = estimator.estimate_apart([image])
        if instant.stamp >= last:
            break
    return found


def _compared(survey: Survey, start: Comparison, found: dict[float, Detections]) -> Comparison:
    camera = start.footage.camera

    def again(views: Sequence[Observation]) -> list[Observation]:
        return [
            Observation(view.stamp, camera, found[view.stamp]) for view in views[:1] if view.stamp in found
        ]

    other = replace(survey, runs=[list(map(again, run)) for run in survey.runs])
    return Comparison(Footage(other, camera.name, camera), start.reference)
