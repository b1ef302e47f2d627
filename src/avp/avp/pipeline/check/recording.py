"""Checks a recording, and plans what a reconstruction is to do about its faults."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice, repeat

from avp.geometry.skeleton import Skeletons
from avp.perception.estimator import PoseEstimator
from avp.pipeline.check.findings import CameraQuality, Findings
from avp.pipeline.check.rig import check_survey
from avp.pipeline.check.screening import hints_at_a_fault
from avp.pipeline.check.upside_down import upside_down
from avp.pipeline.scale import settle
from avp.pipeline.survey import Survey, as_far_as_readable, take_survey
from avp.recordings.recording import Instant, Recording, in_world

_VIEWS_FOR_THE_WORLD = 64  # a unit is a factor of ten, and needs few


def check_recording(
    recording: Recording, estimator: PoseEstimator | None = None, on_frame: Callable[[], None] | None = None
) -> tuple[Recording, Findings]:
    """The recording in the world that its people show, and what is wrong with it. Images need `estimator`."""
    return examine(recording, take_survey(recording, estimator, on_frame), estimator)


def examine(
    recording: Recording, survey: Survey, estimator: PoseEstimator | None, quick: bool = False
) -> tuple[Recording, Findings]:
    """The same, from a survey that is at hand."""
    old, world = recording.world, settle(recording, survey)
    recording = in_world(recording, world)
    if not world.same_as(old):
        survey = survey.with_cameras(recording.cameras)
    second_look = partial(upside_down, recording, survey, estimator) if estimator else None
    return recording, check_survey(survey, second_look, quick)


def examine_chosen(
    recording: Recording, survey: Survey, frames: Sequence[Skeletons] | None, estimator: PoseEstimator | None
) -> tuple[Recording, Findings]:
    """From the views that a policy chose, and the filter's `frames`. Others are read only for a reason."""
    hinted = bool(frames and hints_at_a_fault(survey, frames))
    if hinted and not recording.has_images:  # reading all images would cost more than the choice saved
        return check_recording(recording)
    if recording.world.guessed:
        survey = take_survey(recording, estimator, images=_VIEWS_FOR_THE_WORLD)
    untold = "With some views a frame, only large faults show" if frames else "Nothing was checked"
    if hinted:
        untold = "The views disagree, so a camera may be badly calibrated or out of step"
    cameras = [CameraQuality(camera.name) for camera in recording.cameras]
    findings = Findings(cameras, [f"{untold}: `avp check` looks at every view."])
    return in_world(recording, settle(recording, survey)), findings


@dataclass(frozen=True)
class Remedy:
    left_out: list[str] = field(default_factory=list)
    shifted: dict[str, float] = field(default_factory=dict)  # s taken off a camera's stamps
    notes: list[str] = field(default_factory=list)


def remedy_for(findings: Findings, causal: bool) -> Remedy:
    """A late camera's frames are yet to come, so a causal result cannot shift them."""
    remedy = Remedy()
    for name, fault in findings.faults.items():
        if not findings.singled_out:
            action = "It was kept, since the fault may be another's: do not trust the result"
        elif fault.kind == "out_of_step" and not (causal and fault.delay > 0):
            remedy.shifted[name], action = fault.delay, "Its frames were shifted to match"
        else:
            remedy.left_out.append(name)
            action = "It was left out"
        remedy.notes.append(f"Camera {name} {fault.text}. {action}.")
    return remedy


def shifted(recording: Recording, delays: Mapping[str, float]) -> Recording:
    """Each lag has a pass of its own: holding frames back would take memory for every camera."""
    lags = {name: round(delay * recording.fps) for name, delay in delays.items()}
    if not lags:
        return recording

    def ahead(lag: int) -> Iterator[Instant | None]:
        rest = islice(as_far_as_readable(recording), max(lag, 0), None)
        return chain(repeat(None, -lag), rest, repeat(None))

    def instants() -> Iterator[Instant]:
        passes = {lag: ahead(lag) for lag in set(lags.values())}
        for instant in recording.instants():
            sources = {0: instant} | {lag: next(each) for lag, each in passes.items()}
            views = {
                camera.name: (camera, source.readers[camera.name])
                for lag, source in sources.items()
                if source
                for camera in source.cameras
                if lags.get(camera.name, 0) == lag
            }
            cameras = [views[camera.name][0] for camera in recording.cameras if camera.name in views]
            yield Instant(instant.stamp, cameras, {name: read for name, (_, read) in views.items()})

    return replace(recording, instants=instants)


def without(recording: Recording, names: list[str]) -> Recording:
    def instants() -> Iterator[Instant]:
        for instant in recording.instants():
            yield replace(instant, cameras=[each for each in instant.cameras if each.name not in names])

    cameras = [camera for camera in recording.cameras if camera.name not in names]
    return replace(recording, cameras=cameras, instants=instants)
