"""Decode a few frames of a video, and as few others as its codec allows.

A tick is a frame's stamp in the stream's time base, or its number where the file has no usable stamps.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress

import av
import numpy as np
from av.container import InputContainer


def frame_ticks(container: InputContainer, counted: bool) -> np.ndarray:
    """Every frame's, rising. An MP4 at a steady rate has them in its header; any other is read through."""
    video = container.streams.video[0]
    if "mp4" in container.format.name:
        listed = [entry.timestamp for entry in video.index_entries if not entry.is_discard]
        steps = np.unique(np.diff(listed))
        if len(listed) == video.frames and len(steps) == 1 and steps[0] > 0:
            return next(container.decode(video)).pts + steps[0] * np.arange(len(listed))
    ticks = [packet.pts for packet in container.demux(video) if packet.size and not packet.is_discard]
    return np.arange(len(ticks)) if counted else np.unique([tick for tick in ticks if tick is not None])


def frames_at(container: InputContainer, ticks: Sequence[int]) -> Iterator[av.VideoFrame | None]:
    """The frame at each of these rising stamps, or None where it cannot be decoded."""
    keyframes = [entry.timestamp for entry in container.streams.video[0].index_entries if entry.is_keyframe]
    wanted, frame = set(ticks), None
    for tick in ticks:
        if frame is None or bisect_right(keyframes, frame.pts) < bisect_right(keyframes, tick):
            frame, frames = _seek(container, tick, wanted)
        while frame is not None and frame.pts < tick:
            frame = next(frames, None)
        yield frame if frame is not None and frame.pts == tick else None


def _seek(
    container: InputContainer, tick: int, wanted: Container[int]
) -> tuple[av.VideoFrame | None, Iterator[av.VideoFrame]]:
    """A frame no later than `tick`, and those after it. Some formats land late, and must go back further."""
    video = container.streams.video[0]
    second, margin = round(1 / (video.time_base or 1)), 0
    while True:
        container.seek(tick - margin, stream=video)
        frames = (frame for frame in _needed(container, wanted) if frame.pts is not None)
        first = next(frames, None)
        if (first is not None and first.pts <= tick) or tick - margin < (video.start_time or 0) - second:
            return first, frames
        margin = 2 * margin or second


def _needed(container: InputContainer, wanted: Container[int]) -> Iterator[av.VideoFrame]:
    """The wanted frames, and those that others are predicted from: about half of the rest."""
    video = container.streams.video[0]
    for packet in container.demux(video):
        video.codec_context.skip_frame = "DEFAULT" if packet.pts in wanted else "NONREF"
        with suppress(av.InvalidDataError):
            yield from packet.decode()


def counted_frames(container: InputContainer, numbers: Sequence[int]) -> Iterator[av.VideoFrame | None]:
    """As `frames_at`, by number. The packets before the first one's keyframe are read, but not decoded."""
    packets = container.demux(container.streams.video[0])
    held: deque[av.Packet] = deque()
    position = 0
    for number, packet in enumerate(packet for packet in packets if packet.size):
        if packet.is_keyframe:
            held.clear()
            position = number
        held.append(packet)
        if number == numbers[0]:
            break
    frames = enumerate(_each_frame(held, packets), position)
    for wanted in numbers:
        yield next((frame for number, frame in frames if number == wanted), None)


def _each_frame(*sources: Iterable[av.Packet]) -> Iterator[av.VideoFrame | None]:
    for packet in (packet for source in sources for packet in source):
        try:
            yield from packet.decode()
        except av.InvalidDataError:
            yield None
