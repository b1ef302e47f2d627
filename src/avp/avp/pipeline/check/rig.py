"""Judges a rig: each camera against the others, setting the worst aside until the rest agree."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from avp.geometry.camera import Camera
from avp.pipeline.check.comparison import Comparison, Footage
from avp.pipeline.check.diagnosis import FEWEST_SIGHTINGS, diagnose, is_lost, looks_off, shows_timing
from avp.pipeline.check.findings import CameraQuality, Fault, Findings
from avp.pipeline.check.reference import Triangulation
from avp.pipeline.survey import Survey
from avp.pipeline.survey_matching import match_people
from avp.recordings.names import listed

_VIEWS, _QUICK_VIEWS = 640, 120  # in which people are triangulated; neighbours in time would add little
_FEWEST_INSTANTS, _MOST_INSTANTS = 16, 160
_MOST_DIAGNOSED = 8  # cameras in each round, the worst first: this bounds the time for a dome
_CAMERAS_A_SUSPECT = 6  # so many let one more be set aside in the same round
_RIVAL = 0.85  # share of the best evidence at which another of three cameras may as well be the cause
_ENOUGH_PLACES = 6  # that people are seen at, to tell several small faults apart
_SLACK = 2.5  # times the usual limits, with fewer
_TRACE = 0.6  # of the usual limits: a fault of this size in the rest leaves the first in doubt
_TRACE_SIGHTINGS = 4 * FEWEST_SIGHTINGS  # in a camera; with fewer, so small a fault could not show
_PAIR_MISS = 1.5  # sigmas by which two cameras' rays usually miss, above which they disagree
_PAIR_SHARE = 0.2  # of the people that two cameras see at once, under which they show different things

#: Given the cameras that are in doubt, finds faults that the survey's keypoints cannot show.
SecondLook = Callable[[Sequence[Comparison]], Mapping[str, Fault]]


def check_survey(survey: Survey, second_look: SecondLook | None = None, quick: bool = False) -> Findings:
    """`quick` makes do with fewer instants, unless they hint at a fault."""
    moving = [camera.name for camera in survey.cameras if camera.position_sigma]
    fixed = [camera for camera in survey.cameras if not camera.position_sigma]
    untold = [f"A camera that moves is not checked: {listed(moving)}. See `avp calibrate`."] if moving else []
    judged, singled_out = {}, True
    if len(fixed) == 1:
        untold.append("One fixed camera has no other to be checked against.")
    elif fixed and not survey.runs:
        untold.append("Nobody was seen by two cameras at once, so nothing could be checked.")
    elif fixed:
        findings = _Inquiry(survey.with_cameras(fixed) if moving else survey, quick).findings(second_look)
        judged, singled_out = {camera.name: camera for camera in findings.cameras}, findings.singled_out
        untold += findings.untold
    cameras = [judged.get(camera.name, CameraQuality(camera.name)) for camera in survey.cameras]
    return Findings(cameras, untold, singled_out)


class _Inquiry:
    def __init__(self, survey: Survey, quick: bool) -> None:
        self._survey, self._fps = survey, survey.fps
        self._footage = {camera.name: Footage(survey, camera.name, camera) for camera in survey.cameras}
        self._slack = 1.0
        self._rivals: dict[str, Fault] = {}
        for views in (_QUICK_VIEWS, _VIEWS) if quick else (_VIEWS,):
            self._instants = min(max(views // len(survey.cameras), _FEWEST_INSTANTS), _MOST_INSTANTS)
            self._trust(survey.cameras)
            if not self._off:
                break

    def findings(self, second_look: SecondLook | None) -> Findings:
        count = len(self._footage)
        while len(self._trusted) > 2 and 2 * len(self._trusted) >= count and (worst := self._worst()):
            few_places = self._starts[worst[0]].reference.places() < _ENOUGH_PLACES
            self._trust([camera for camera in self._trusted if camera.name not in worst])
            if few_places and self._slack < _SLACK and self._rest_in_doubt():
                # No one camera accounts for it, and at so few spots some small move fits any error.
                self._slack, self._rivals = _SLACK, {}
                self._trust(self._survey.cameras)
        # Only now is the reference free of the suspects, so that sizes are right and the innocent cleared.
        aside = [name for name in self._footage if self._footage[name].camera not in self._trusted]
        faults = {
            name: fault
            for name in aside
            if (fault := diagnose(self._starts[name], self._fps, self._slack).fault)
        }
        faults |= self._swaps(list(faults))
        if second_look and (doubtful := self._doubtful(faults)):
            faults |= second_look(doubtful)

        untold, singled_out = [], 2 * len(faults) <= count
        if self._rest_disagrees():
            text = "does not agree with the other cameras on where people are"
            faults = {camera.name: Fault("disagrees", text) for camera in self._trusted} | faults
            singled_out = False
        if self._rivals and faults:
            untold.append("Three cameras do not settle which of the suspects it is.")
            faults, singled_out = self._rivals | faults, False
        elif count == 2:
            untold.append(
                "Two cameras cannot show which is wrong, nor any error along the line between them."
            )
        elif not singled_out:
            untold.append(
                "Most cameras disagree, so none can be singled out. "
                "Check the calibration's conventions and the cameras' order, or run `avp calibrate`."
            )
        cameras = [_quality(start, faults.get(name)) for name, start in self._starts.items()]
        if count > 2 and singled_out:
            untold += self._gaps(cameras)
        return Findings(cameras, untold, singled_out)

    def _trust(self, cameras: list[Camera]) -> None:
        survey = self._survey if cameras is self._survey.cameras else self._survey.with_cameras(cameras)
        self._trusted, self._matches = cameras, match_people(survey, self._instants)
        self._triangulation = Triangulation(self._matches)
        self._starts = {
            name: Comparison(footage, self._triangulation.without(name))
            for name, footage in self._footage.items()
        }
        self._off = [camera.name for camera in cameras if looks_off(self._starts[camera.name], self._fps)]

    def _worst(self) -> list[str]:
        off = sorted(self._off, key=lambda name: self._starts[name].in_place / self._starts[name].chances)
        found = {name: diagnose(self._starts[name], self._fps, self._slack) for name in off[:_MOST_DIAGNOSED]}
        ranked = sorted((name for name in found if found[name].fault), key=lambda name: -found[name].gain)
        if len(self._footage) == 3:
            for name in ranked[1:]:
                if (fault := found[name].fault) and found[name].gain >= _RIVAL * found[ranked[0]].gain:
                    self._rivals[name] = fault
        return ranked[: max(len(self._trusted) // _CAMERAS_A_SUSPECT, 1)]

    def _rest_in_doubt(self) -> bool:
        faults = (
            diagnose(self._starts[name], self._fps, _TRACE).fault for name in self._off[:_MOST_DIAGNOSED]
        )
        sightings = np.median([self._starts[camera.name].in_place for camera in self._trusted])
        return len(self._trusted) < 3 or sightings < _TRACE_SIGHTINGS or any(faults)

    def _swaps(self, suspects: list[str]) -> dict[str, Fault]:
        lost, swaps = [name for name in suspects if is_lost(self._starts[name])][:_MOST_DIAGNOSED], {}
        for name in lost:
            for other in (each for each in lost if each != name):
                footage = Footage(self._survey, name, self._footage[other].camera)
                if not is_lost(trial := Comparison(footage, self._starts[name].reference)):
                    swaps[name] = Fault(
                        "swapped", f"fits the calibration of {other}", other=trial.footage.camera.name
                    )
        return swaps

    def _doubtful(self, faults: Mapping[str, Fault]) -> list[Comparison]:
        """Those that show under half of the people whom they should, for no known reason."""
        return [
            start
            for name, start in self._starts.items()
            if (name not in faults or faults[name].kind == "disagrees")
            and start.expected.sum() >= max(FEWEST_SIGHTINGS, 2 * start.in_place)
        ]

    def _rest_disagrees(self) -> bool:
        """Where no third view can say more: do the rays meet at all?"""
        if any(self._starts[camera.name].in_place >= FEWEST_SIGHTINGS for camera in self._trusted):
            return False
        counts = np.sort([self._footage[camera.name].counts for camera in self._trusted], axis=0)
        chances = counts[-2].mean() * min(self._instants, counts.shape[1])
        if chances < FEWEST_SIGHTINGS:
            return False
        return (
            len(self._matches) < _PAIR_SHARE * chances or np.median(self._triangulation.misses) > _PAIR_MISS
        )

    def _gaps(self, cameras: Sequence[CameraQuality]) -> list[str]:
        unknown = [camera.name for camera in cameras if camera.verdict == "unknown"]
        good = [camera.name for camera in cameras if camera.verdict == "good"]
        untimed = [name for name in good if not shows_timing(self._starts[name], self._fps)]
        gaps = []
        if self._slack == _SLACK and not any(camera.fault for camera in cameras):
            gaps.append(
                "The cameras disagree somewhat, but people stay in too few places to tell why: "
                "only a large fault would be named."
            )
        if unknown:
            gaps.append(
                f"Not checked: {listed(unknown)}. Too few people show there and in two other cameras."
            )
        if untimed:
            gaps.append(
                f"Timing not checked: {listed(untimed)}. People move too little, or the frames are too few "
                "or too far apart."
            )
        return gaps


def _quality(start: Comparison, fault: Fault | None) -> CameraQuality:
    expected = start.expected.sum()
    matched = min(start.in_place / expected, 1.0) if expected else np.nan
    name, judged = start.footage.camera.name, start.in_place >= FEWEST_SIGHTINGS
    return CameraQuality(name, start.error_px, float(matched), fault, judged)
