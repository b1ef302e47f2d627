"""3d poses from a recording."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from avp.errors import InputError
from avp.fusion.feedback import predicted_keypoints
from avp.fusion.observation import Observation
from avp.fusion.smoother import Smoother
from avp.fusion.tracker import Tracker
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.perception.detections import Detections
from avp.perception.estimator import Frame, PoseEstimator
from avp.recordings.recording import Instant, Recording
from avp.viewpoint.policies import rig_policy

STAGES = ("read", "detect", "keypoints", "fusion", "policy")


@dataclass(frozen=True)
class ReconstructSettings:
    views: int | None = None  # looked at in each frame; None for all
    policy: str = "greedy"  # chooses them
    causal: bool = False  # use no later frames, as when live
    seed: int = 0
    model: str = "full"
    device: str = "auto"

    def __post_init__(self) -> None:
        if self.views is not None and self.views < 1:
            raise InputError(f"At least one view a frame is needed, not {self.views}.")


@dataclass(frozen=True)
class Reconstruction:
    frames: Sequence[Skeletons]  # one for each instant
    views_per_frame: float
    device: str  # that ran the networks; "none" for keypoint input
    ms_per_frame: dict[str, float]  # by stage


def reconstruct(
    recording: Recording, settings: ReconstructSettings, on_frame: Callable[[], None] | None = None
) -> Reconstruction:
    loop = _Loop(settings, recording.has_images)
    smoother = None if settings.causal else Smoother(loop.tracker.tuning)
    frames: list[Skeletons] = []
    instants = recording.instants()
    while True:
        with loop.timing("read"):
            instant = next(instants, None)
        if instant is None:
            break
        loop.step(instant)
        with loop.timing("fusion"):
            if smoother:
                frames += smoother.add(instant.stamp, loop.tracker.tracks)
            else:
                frames.append(loop.tracker.skeletons())
        if on_frame:
            on_frame()
    if smoother:
        with loop.timing("fusion"):
            frames += smoother.finish()

    count = max(len(frames), 1)
    seconds = loop.seconds | (loop.estimator.seconds if loop.estimator else {})
    return Reconstruction(
        frames,
        views_per_frame=loop.views / count,
        device=loop.estimator.device if loop.estimator else "none",
        ms_per_frame={stage: 1000 * seconds[stage] / count for stage in STAGES},
    )


class _Loop:
    """Policy, perception and fusion, for one instant after another."""

    def __init__(self, settings: ReconstructSettings, has_images: bool) -> None:
        self._views_wanted = settings.views
        self._policy = rig_policy(settings.policy, settings.seed)
        self.estimator = PoseEstimator(settings.model, settings.device) if has_images else None
        self.tracker = Tracker()
        self.seconds = dict.fromkeys(STAGES, 0.0)
        self.views = 0

    def step(self, instant: Instant) -> None:
        if self._views_wanted is None or self._views_wanted >= len(instant.cameras):
            self._look(instant, instant.cameras)
            return
        taken: list[int] = []
        for _ in range(self._views_wanted):
            with self.timing("policy"):
                people = self.tracker.skeletons(instant.stamp, unconfirmed=True)
                taken.append(self._policy.choose(people, instant.cameras, taken))
            self._look(instant, [instant.cameras[taken[-1]]])

    @contextmanager
    def timing(self, stage: str) -> Iterator[None]:
        start = perf_counter()
        yield
        self.seconds[stage] += perf_counter() - start

    def _look(self, instant: Instant, cameras: Sequence[Camera]) -> None:
        self.views += len(cameras)
        with self.timing("read"):
            contents = [instant.read(camera.name) for camera in cameras]
        found = [content for content in contents if isinstance(content, Detections)]
        if self.estimator:
            with self.timing("fusion"):
                people = self.tracker.skeletons()
                frames = [
                    Frame(
                        camera.name,
                        instant.stamp,
                        np.asarray(image),
                        predicted_keypoints(people, camera, instant.stamp),
                    )
                    for camera, image in zip(cameras, contents, strict=True)
                ]
            found = self.estimator.estimate(frames)
        with self.timing("fusion"):
            self.tracker.update(
                [Observation(instant.stamp, *view) for view in zip(cameras, found, strict=True)]
            )
