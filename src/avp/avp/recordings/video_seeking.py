"""Decode a few frames of a video, and as few others as its codec allows.

A tick is a frame's stamp in the stream's time base, or its number where the file has no usable stamps.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

import av
import numpy as np
from av.container import InputContainer

_Stamped = tuple[float, av.VideoFrame | None]  # a frame, after its tick
_END: _Stamped = (np.inf, None)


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
    wanted, (reached, frame) = set(ticks), _END
    for tick in ticks:
        if frame is None or bisect_right(keyframes, reached) < bisect_right(keyframes, tick):
            frames = _seek(container, tick, wanted)
            reached, frame = next(frames)
        while reached < tick:
            reached, frame = next(frames, _END)
        yield frame if reached == tick else None


def _seek(container: InputContainer, tick: int, wanted: Container[int]) -> Iterator[_Stamped]:
    """Frames from no later than `tick` on. Some formats land late, and must go back further."""
    video = container.streams.video[0]
    second, margin = round(1 / (video.time_base or 1)), 0
    while True:
        container.seek(tick - margin, stream=video)
        frames = _needed(container, wanted)
        first = next(frames, _END)
        if first[0] <= tick or tick - margin < (video.start_time or 0) - second:
            return chain([first], frames)
        margin = 2 * margin or second


def _needed(container: InputContainer, wanted: Container[int]) -> Iterator[_Stamped]:
    """The wanted frames, and those that others are predicted from: about half of the rest."""
    video = container.streams.video[0]
    for packet in container.demux(video):
        video.codec_context.skip_frame = "DEFAULT" if packet.pts in wanted else "NONREF"
        with suppress(av.InvalidDataError):
            yield from ((frame.pts, frame) for frame in packet.decode() if frame.pts is not None)


def counted_frames(container: InputContainer, numbers: Sequence[int]) -> Iterator[av.VideoFrame | None]:
    """As `frames_at`, by number. Packets long before the first are read, but not decoded."""
    packets = _numbered_packets(container)
    # From two keyframes back, because the first frames after a keyframe may refer to those before it.
    groups: deque[list[av.Packet]] = deque([[]], maxlen=2)
    start = 0
    for number, packet in enumerate(islice(packets, numbers[0] + 1)):
        if packet.is_keyframe:
            groups.append([])
            start = number
        groups[-1].append(packet)
    frames = enumerate(_frames_from(start, chain(*groups, packets)), start)
    for wanted in numbers:
        yield next((frame for number, frame in frames if number == wanted), None)


def _numbered_packets(container: InputContainer) -> Iterator[av.Packet]:
    """Stamped with their place in the file, which their frames inherit."""
    for number, packet in enumerate(container.demux(container.streams.video[0])):
        packet.pts = number
        yield packet


def _frames_from(start: int, packets: Iterable[av.Packet]) -> Iterator[av.VideoFrame | None]:
    for packet in packets:
        try:
            yield from (frame for frame in packet.decode() if (frame.pts or 0) >= start)
        except av.InvalidDataError:
            if (packet.pts or 0) >= start:
                yield None
