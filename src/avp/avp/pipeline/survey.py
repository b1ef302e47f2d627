"""A bounded sample of a recording's detections, from which to judge its calibration and timing."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from avp.errors import InputError
from avp.fusion.observation import Observation
from avp.geometry.camera import Camera
from avp.perception.detections import Detections
from avp.recordings.recording import Instant, Recording

if TYPE_CHECKING:
    from avp.perception.estimator import PoseEstimator

_RUNS = 6  # spread over the recording, so that people stand in several places
_RUN_LENGTH = 64  # instants; an offset in time shows up to about half of this
_IMAGES = 600  # for the networks, in a pass of its own: about half a minute on a CPU
_SHORTEST_RUN = 8  # instants; fewer show no offset in time
_PROBES = 8  # looks for people in each part of the recording, before that part is given up

#: Consecutive instants, each with the views that could be read.
Run = Sequence[Sequence[Observation]]


@dataclass(frozen=True, eq=False)
class Survey:
    cameras: list[Camera]
    runs: Sequence[Run]
    fps: float  # instants a second
    numbers: Sequence[int] = ()  # of its instants in the recording, from 0

    @property
    def instants(self) -> list[Sequence[Observation]]:
        return [views for run in self.runs for views in run]

    def with_cameras(self, cameras: Sequence[Camera]) -> Survey:
        """The same detections under another calibration of fixed cameras. Those not named are dropped."""
        named = {camera.name: camera for camera in cameras}

        def moved(views: Sequence[Observation]) -> list[Observation]:
            kept = (view for view in views if view.camera.name in named)
            return [Observation(view.stamp, named[view.camera.name], view.detections) for view in kept]

        return replace(self, cameras=list(cameras), runs=[list(map(moved, run)) for run in self.runs])


class Surveyor:
    """Keeps a run from each part of a recording. It starts where two cameras first see someone."""

    def __init__(self, recording: Recording, runs: int = _RUNS, length: int = _RUN_LENGTH) -> None:
        self._recording, self._length, self._most = recording, length, runs * length
        self._part = max(recording.frame_count // runs, length)
        self._runs: list[list[Sequence[Observation]]] = []
        self._numbers: list[int] = []
        self._next = self._left = 0

    @property
    def full(self) -> bool:
        return len(self._numbers) >= self._most

    def wants(self, index: int) -> bool:
        """Whether to `add` the instant of this number, counted from 0."""
        return index >= self._next and not self.full

    def add(self, index: int, views: Sequence[Observation]) -> None:
        if not self._left:
            if sum(len(view.detections) > 0 for view in views) < min(2, len(views) or 1):
                self._next = index + self._part // _PROBES
                return
            self._left = self._length
            if self._numbers[-1:] != [index - 1]:
                self._runs.append([])
        self._runs[-1].append([replace(view, detections=_bare(view.detections)) for view in views])
        self._numbers.append(index)
        self._left -= 1
        if not self._left:
            self._next = ((index + 1 - self._length) // self._part + 1) * self._part

    def survey(self) -> Survey:
        return Survey(self._recording.cameras, self._runs, self._recording.fps, self._numbers)


def take_survey(
    recording: Recording,
    estimator: PoseEstimator | None = None,
    on_frame: Callable[[], None] | None = None,
    images: int | None = None,
) -> Survey:
    """In a pass of its own. Images need an `estimator`. `images` asks for about so many views."""
    surveyor = Surveyor(recording)
    if images or recording.has_images:
        instants = (images or _IMAGES) // len(recording.cameras)
        runs = min(max(instants // (3 * _SHORTEST_RUN), 2), _RUNS)
        surveyor = Surveyor(recording, runs, min(max(instants // runs, _SHORTEST_RUN), _RUN_LENGTH))
    for index, instant in enumerate(as_far_as_readable(recording)):
        if surveyor.wants(index):
            surveyor.add(index, _observe(instant, estimator))
        if on_frame:
            on_frame()
        if surveyor.full:
            break
    return surveyor.survey()


def as_far_as_readable(recording: Recording) -> Iterator[Instant]:
    instant = None
    try:
        for instant in recording.instants():
            yield instant
    except (InputError, OSError):
        if instant is None:
            raise


def _observe(instant: Instant, estimator: PoseEstimator | None) -> list[Observation]:
    contents = {}
    for camera in instant.cameras:
        with suppress(InputError, OSError):  # a sample can do without a damaged view
            contents[camera] = instant.read(camera.name)
    found = [content for content in contents.values() if isinstance(content, Detections)]
    if estimator and len(found) < len(contents):
        from avp.perception.estimator import Frame

        found = estimator.estimate(
            [
                Frame(camera.name, instant.stamp, np.asarray(image), moving=if_moving(camera))
                for camera, image in contents.items()
            ]
        )
    return [Observation(instant.stamp, *view) for view in zip(contents, found, strict=True)]


def if_moving(camera: Camera) -> Camera | None:
    return camera if camera.position_sigma else None


def _bare(found: Detections) -> Detections:
    """Without the networks' features, which are many times the size of the rest."""
    return Detections(found.keypoints, found.sigma, found.scores)
