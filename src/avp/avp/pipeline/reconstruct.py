"""3d poses from a recording."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from avp.errors import InputError
from avp.fusion.feedback import predicted_keypoints
from avp.fusion.observation import Observation
from avp.fusion.papers.methods import fusion_by_name
from avp.fusion.smoother import Smoother
from avp.fusion.tracker import Tracker
from avp.fusion.warm_up import warm_up as warm_up_filter
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.perception.detections import Detections
from avp.perception.estimator import Frame, PoseEstimator
from avp.perception.networks import OneStage
from avp.pipeline.check.findings import CameraQuality, Findings
from avp.pipeline.check.recording import Remedy, examine, examine_chosen, remedy_for, shifted, without
from avp.pipeline.survey import Surveyor, if_moving
from avp.recordings.bag_floor import resting_floor
from avp.recordings.recording import Content, Instant, Recording
from avp.recordings.spool import Spool
from avp.stopwatch import Stopwatch
from avp.viewpoint.chooser import Chooser, Views
from avp.viewpoint.policies import default_rig_policy, rig_policy
from avp.viewpoint.rehearsal import rehearse
from avp.viewpoint.rig import RigPolicy

_log = logging.getLogger(__name__)

STAGES = ("read", "detect", "keypoints", "fusion", "policy")
_NAMED_SKIPS = 5  # unreadable views that get a warning each; a lost disk would give thousands

#: Takes the description of a pass over the recording, and yields what to call after each of its frames.
PassProgress = Callable[[str], AbstractContextManager[Callable[[], None] | None]]


@dataclass(frozen=True)
class ReconstructSettings:
    views: Views | None = None  # looked at in each frame; None for all
    policy: str | RigPolicy | None = None  # chooses them; a name or a file too, or None for the default
    causal: bool = False  # use no later frames, as when live; the papers' fusion never does
    seed: int = 0
    model: str | OneStage = "full"
    device: str = "auto"
    detector: Path | None = None  # in place of the built-in one
    fusion: str = "filter"

    def __post_init__(self) -> None:
        if isinstance(self.views, int) and self.views < 1:
            raise InputError(f"At least one view a frame is needed, not {self.views}.")


@dataclass(frozen=True)
class Reconstruction:
    frames: Sequence[Skeletons]  # one for each instant
    views_per_frame: float
    device: str  # that ran the networks; "none" for keypoint input
    ms_per_frame: dict[str, float]  # by stage, without start-up
    skipped_views: int  # that could not be read
    complete: bool  # false if the recording broke off, and `frames` ends there
    recording: Recording  # in the world of `frames`, and with its cameras in step
    findings: Findings
    remedy: Remedy
    chosen: np.ndarray  # (frames, cameras) whether each of the recording's cameras was looked at

    @property
    def notes(self) -> list[str]:
        """A sentence for each thing that was concluded or corrected, or could not be told."""
        return [f"{self.recording.world.describe()}.", *self.remedy.notes, *self.findings.untold]

    @property
    def cameras(self) -> list[CameraQuality]:
        return self.findings.cameras

    @property
    def left_out(self) -> list[str]:
        return self.remedy.left_out

    @property
    def shifted(self) -> dict[str, float]:
        return self.remedy.shifted


def reconstruct(
    recording: Recording,
    settings: ReconstructSettings,
    progress: PassProgress = lambda description: nullcontext(),
    spool_folder: Path | None = None,
) -> Reconstruction:
    """The frames are kept on disk, in a nameless file in `spool_folder` or the system's temporary folder.

    The calibration is trusted at first, and checked on what that pass saw. Only a fault costs a second one.
    """
    loop = _Loop(settings, recording)
    with progress("Reconstructing") as on_frame:
        frames = loop.run(recording, on_frame, spool_folder)
    survey = loop.surveyor.survey()
    if loop.chose:
        tracks = frames if settings.fusion == "filter" else None
        checked, findings = examine_chosen(recording, survey, tracks, loop.estimator)
    else:
        checked, findings = examine(recording, survey, loop.estimator, quick=True)
    remedy = remedy_for(findings, settings.causal)
    for note in remedy.notes:
        _log.warning("%s", note)
    checked = shifted(checked, remedy.shifted)
    if remedy.left_out or remedy.shifted or not checked.world.same_as(recording.world):
        del frames  # from the disk
        loop = _Loop(settings, checked)
        with progress("Reconstructing again, corrected") as on_frame:
            frames = loop.run(without(checked, remedy.left_out), on_frame, spool_folder)

    count = max(len(frames), 1)
    seconds = loop.timing.seconds | (loop.estimator.seconds if loop.estimator else {})
    return Reconstruction(
        frames,
        views_per_frame=loop.views / count,
        device=loop.estimator.device if loop.estimator else "none",
        ms_per_frame={stage: 1000 * seconds[stage] / count for stage in STAGES},
        skipped_views=loop.skipped_views,
        complete=loop.complete,
        recording=checked,
        findings=findings,
        remedy=remedy,
        chosen=np.frombuffer(loop.chosen, bool).reshape(-1, len(recording.cameras)),
    )


def _networks(settings: ReconstructSettings) -> tuple[str | OneStage, Path | None, str]:
    return settings.model, settings.detector, settings.device


def _chooser(settings: ReconstructSettings, recording: Recording) -> Chooser | None:
    """None if all views are looked at."""
    if settings.views is None:
        if isinstance(settings.policy, str):
            rig_policy(settings.policy)  # a wrong name is still an error
        if settings.policy:
            _log.warning("The policy goes unused, since every view is looked at: see --views.")
        return None
    name = settings.policy or default_rig_policy(len(recording.cameras), settings.views)
    if not isinstance(name, str):
        return Chooser(name, settings.views)
    model = settings.model if isinstance(settings.model, str) else "the user's own"
    policy = rig_policy(name, settings.seed, model if recording.has_images else None)
    rehearse(policy)  # this loads its compiled code too, or the first frame's time would include that
    return Chooser(policy, settings.views)


class _Loop:
    """Policy, perception and fusion, for one instant after another."""

    def __init__(self, settings: ReconstructSettings, recording: Recording) -> None:
        has_images = recording.has_images
        self._chooser = _chooser(settings, recording)
        self._fusion = fusion_by_name(settings.fusion, resting_floor(recording.streams))
        self.estimator = (
            PoseEstimator(settings.model, settings.device, detector=settings.detector) if has_images else None
        )
        if not has_images and _networks(settings) != _networks(ReconstructSettings()):
            _log.warning("The input holds keypoints, not images: the model, detector and device go unused.")
        self._smoother: Smoother | None = None
        # Compiled code is loaded now, or the first frame's times would include that.
        if isinstance(self._fusion, Tracker):
            self._smoother = None if settings.causal else Smoother(self._fusion.tuning)
            warm_up_filter(smoother=not settings.causal)
        self.timing = Stopwatch(*STAGES)
        self.views = self.skipped_views = 0
        self.complete = True
        self.surveyor = Surveyor(recording)
        self.chose = False  # whether the policy has passed over a view
        self.chosen = bytearray()  # a flag for each frame and camera
        self._names = [camera.name for camera in recording.cameras]
        self._seen: list[Observation] = []  # at this instant

    def run(self, recording: Recording, on_frame: Callable[[], None] | None, folder: Path | None) -> Spool:
        frames = Spool(folder)
        for index, instant in enumerate(self.instants(recording)):
            self._seen = []
            frames.extend(self.step(instant))
            looked_at = {view.camera.name for view in self._seen}
            self.chosen.extend(name in looked_at for name in self._names)
            if self.surveyor.wants(index):
                self.surveyor.add(index, self._seen)
            if on_frame:
                on_frame()
        frames.extend(self.finish())
        return frames

    def instants(self, recording: Recording) -> Iterator[Instant]:
        """As far as the recording can be read, so that a fault late in it does not cost the rest."""
        instants, instant = recording.instants(), None
        while True:
            try:
                with self.timing("read"):
                    instant = next(instants)
            except StopIteration:
                return
            except (InputError, OSError) as error:
                if instant is None:
                    raise
                _log.warning("Stopping after %.2f s. %s", instant.stamp, error)
                self.complete = False
                return
            yield instant

    def step(self, instant: Instant) -> list[Skeletons]:
        """The frames that are final now. The smoother holds some back."""
        if self._chooser is None or self._chooser.takes_all(instant.cameras):
            self._look(instant, instant.cameras)
        else:
            self.chose = True
            self._chooser.start(instant.stamp, instant.cameras)
            while True:
                with self.timing("policy"):
                    index = self._chooser.next_camera(self._fusion)
                if index is None:
                    break
                self._chooser.saw(self._look(instant, [instant.cameras[index]]))
        with self.timing("fusion"):
            if self._smoother and isinstance(self._fusion, Tracker):
                return self._smoother.add(instant.stamp, self._fusion.tracks_at(instant.stamp))
            return [self._fusion.skeletons(instant.stamp)]

    def finish(self) -> list[Skeletons]:
        if self.skipped_views > _NAMED_SKIPS:
            _log.warning("Skipped %d unreadable views in all.", self.skipped_views)
        with self.timing("fusion"):
            return self._smoother.finish() if self._smoother else []

    def _look(self, instant: Instant, cameras: Sequence[Camera]) -> list[Observation]:
        with self.timing("read"):
            contents = dict(self._readable(instant, cameras))
        self.views += len(contents)
        found = [content for content in contents.values() if isinstance(content, Detections)]
        if self.estimator and contents:
            with self.timing("fusion"):
                people = self._fusion.skeletons()
                frames = [
                    Frame(
                        camera.name,
                        instant.stamp,
                        np.asarray(image),
                        predicted_keypoints(people, camera, instant.stamp),
                        if_moving(camera),
                    )
                    for camera, image in contents.items()
                ]
            found = self.estimator.estimate(frames)
        with self.timing("fusion"):
            observations = [Observation(instant.stamp, *view) for view in zip(contents, found, strict=True)]
            self._fusion.update(observations)
        self._seen += observations
        return observations

    def _readable(self, instant: Instant, cameras: Sequence[Camera]) -> Iterator[tuple[Camera, Content]]:
        for camera in cameras:
            try:
                yield camera, instant.read(camera.name)
            except (InputError, OSError) as error:
                self.skipped_views += 1
                if self.skipped_views <= _NAMED_SKIPS:
                    _log.warning("Skipping %s at %.2f s. %s", camera.name, instant.stamp, error)
