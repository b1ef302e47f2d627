"""A recording is a series of instants, each with the views that its cameras took then."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np

from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.perception.detections import Detections
from avp.recordings.world import World

#: An RGB image, or the people that another program found in it.
Content = np.ndarray | Detections
#: A frame's stamp, and the function that fetches its content.
LazyFrame = tuple[float, Callable[[], Content]]
#: Reads some of one camera's frames, giving None for a damaged one. It can be sent to another process.
Excerpt = Callable[[], Iterator[Content | None]]
Split = Literal["train", "val", "test"]

_READ_AHEAD = 2  # instants; enough to overlap decoding with inference, at 3 to 9 MB each for a 1080p camera


@dataclass(frozen=True, eq=False)
class Instant:
    stamp: float
    cameras: list[Camera]  # those that have this frame
    readers: Mapping[str, Callable[[], Content]]

    def read(self, camera_name: str) -> Content:
        """One camera's view. Files are opened, and colours converted, only for views that are wanted."""
        return self.readers[camera_name]()


@dataclass(frozen=True, eq=False)
class Recording:
    cameras: list[Camera]
    frame_count: int  # an estimate, for progress
    fps: float  # instants a second
    has_images: bool
    instants: Callable[[], Iterator[Instant]]  # starts a pass from the beginning
    inputs: Sequence[Path] = ()  # the files and folders that it reads
    streams: Sequence[Stream] = ()  # for reading only some frames
    labels: Callable[[], Labels | None] = lambda: None  # opens the truth, for training and scoring alone
    simulated: bool = False  # by avp's simulator
    world: World = field(default_factory=World)  # how its calibration became metres with z up


@dataclass(frozen=True, eq=False)
class Labels:
    at: Callable[[float], Skeletons | None]  # by stamp; None where a frame has none
    files: Sequence[Path]


@dataclass(frozen=True, eq=False)
class Index:
    """All of one camera's frames, listed without decoding any."""

    stamps: np.ndarray  # rising
    excerpt: Callable[[Sequence[int]], Excerpt]  # of these rows, rising
    files: Sequence[Path]  # that hold the frames


@dataclass(frozen=True, eq=False)
class Stream:
    """One camera's frames, with rising stamps."""

    camera: Camera
    frame_count: int
    fps: float  # of its clock: frames half a period apart belong to different instants
    frames: Callable[[], Generator[LazyFrame, None, None]]
    step: int = 1  # periods from one frame to the next, where only every Nth was kept
    index: Callable[[], Index] = field(kw_only=True)
    camera_at: Callable[[float], Camera] | None = None  # by a frame's stamp, if the camera moves

    def posed(self, stamp: float) -> Camera:
        return self.camera_at(stamp) if self.camera_at else self.camera


def from_streams(
    streams: Sequence[Stream], every: int, has_images: bool, inputs: Sequence[Path]
) -> Recording:
    """Align the cameras by their stamps, and keep every `every`th instant."""
    tolerance = 0.5 / max(stream.fps for stream in streams)
    fps = max(stream.fps / stream.step for stream in streams)
    frame_count = -(-max(stream.frame_count for stream in streams) // every)

    def instants() -> Iterator[Instant]:
        with (
            closing(_aligned(streams, tolerance)) as aligned,
            ThreadPoolExecutor(len(os.sched_getaffinity(0))) as fetchers,
            ThreadPoolExecutor(1) as decoder,
        ):
            kept = islice(aligned, 0, None, every)

            def advance(prefetch: bool) -> Instant | None:
                instant = next(kept, None)
                return _prefetched(instant, fetchers) if instant and prefetch else instant

            ahead = deque(decoder.submit(advance, False) for _ in range(_READ_AHEAD))
            all_were_read = False  # then the next will be too; a policy's choice cannot be foreseen
            while (instant := ahead.popleft().result()) is not None:
                ahead.append(decoder.submit(advance, has_images and all_were_read))
                unread = set(instant.readers)
                yield _ticking_off(instant, unread)
                all_were_read = not unread

    cameras = [stream.camera for stream in streams]
    return Recording(cameras, frame_count, fps / every, has_images, instants, inputs, streams)


def in_world(recording: Recording, world: World) -> Recording:
    """The same recording under another reading of its calibration's unit and axes."""
    if world.same_as(recording.world):
        return replace(recording, world=world)
    fixed = {camera: world.moved(camera, recording.world) for camera in recording.cameras}

    def moved(camera: Camera) -> Camera:
        return fixed.get(camera) or world.moved(camera, recording.world)

    def instants() -> Iterator[Instant]:
        return (replace(each, cameras=list(map(moved, each.cameras))) for each in recording.instants())

    def stream(old: Stream) -> Stream:
        camera_at = (lambda stamp: moved(old.posed(stamp))) if old.camera_at else None
        return replace(old, camera=moved(old.camera), camera_at=camera_at)

    streams = list(map(stream, recording.streams))
    return replace(recording, cameras=list(fixed.values()), instants=instants, streams=streams, world=world)


def _prefetched(instant: Instant, fetchers: ThreadPoolExecutor) -> Instant:
    """The instant with all its views on their way. A view's error is raised when it is read."""
    readers = {name: fetchers.submit(read).result for name, read in instant.readers.items()}
    return replace(instant, readers=readers)


def _ticking_off(instant: Instant, unread: set[str]) -> Instant:
    def read(name: str) -> Content:
        unread.discard(name)
        return instant.read(name)

    return replace(instant, readers={name: partial(read, name) for name in instant.readers})


def _aligned(streams: Sequence[Stream], tolerance: float) -> Generator[Instant, None, None]:
    """Each instant takes the earliest frame left, and the other cameras' frames within `tolerance` of it."""
    with ExitStack() as stack:
        frames = {stream: stack.enter_context(closing(stream.frames())) for stream in streams}
        heads = {stream: next(source, None) for stream, source in frames.items()}
        while waiting := {stream: head for stream, head in heads.items() if head is not None}:
            stamp = min(head[0] for head in waiting.values())
            taken = {stream: head for stream, head in waiting.items() if head[0] < stamp + tolerance}
            cameras = [stream.posed(head[0]) for stream, head in taken.items()]
            yield Instant(stamp, cameras, {stream.camera.name: head[1] for stream, head in taken.items()})
            heads.update((stream, next(frames[stream], None)) for stream in taken)
