"""Video files, through PyAV."""

import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Lock

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from avp.errors import InputError
from avp.geometry.camera import Camera
from avp.recordings.calibration.lens import fit_to_image
from avp.recordings.recording import Excerpt, Index, Stream
from avp.recordings.video_seeking import counted_frames, frame_ticks, frames_at
from avp.recordings.video_writer import RESULT_COMMENT

_log = logging.getLogger(__name__)

ASSUMED_FPS = 30.0  # where neither the input nor the user gives a rate
#: By quarter turns anticlockwise, as a rotation tag counts them.
_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
_DECODER_THREADS = 2  # a camera; lets cameras decode side by side, and each more holds another frame
_MISSING_END = 3  # frames by which a whole file may fall short of the length that it announces


class RgbConverter:
    """Turns one video's frames into upright RGB images. Keeping the scaler saves its set-up each time."""

    def __init__(self) -> None:
        self._reformatter = VideoReformatter()
        self._lock = Lock()  # frames may be fetched ahead, on other threads

    def __call__(self, frame: av.VideoFrame) -> np.ndarray:
        with self._lock:
            image = self._reformatter.reformat(frame, format="rgb24", threads=1).to_ndarray()
        turns = _quarter_turns(frame)
        return cv2.rotate(image, _TURNS[turns]) if turns else np.ascontiguousarray(image)


def _quarter_turns(frame: av.VideoFrame) -> int:
    return round(frame.rotation / 90) % 4


@contextmanager
def open_video(path: Path) -> Iterator[InputContainer]:
    """An open file with a video stream. FFmpeg's errors, now or while reading, name the file."""
    try:
        if path.stat().st_size == 0:
            raise InputError(f"Cannot read the video {path}: the file is empty.")
        # An absolute path, so that a colon in a name is not taken for a protocol.
        with av.open(str(path.absolute()), metadata_errors="ignore") as container:
            if not container.streams.video:
                raise InputError(f"Cannot read the video {path}: it has no video stream.")
            yield container
    except (av.InvalidDataError, av.EOFError) as error:
        raise InputError(f"Cannot read the video {path}: it is truncated, damaged or not a video.") from error
    except (av.FFmpegError, OSError) as error:
        raise InputError(f"Cannot read the video {path}: {error.strerror}.") from error


def lacks_stamps(path: Path) -> bool:
    """Whether this is a bare stream of frames, as a Raspberry Pi records."""
    return path.suffix.lower() == ".h264"


def is_result(path: Path) -> bool:
    """Whether avp drew this video."""
    with suppress(InputError), open_video(path) as container:  # a bad file is reported if it is used
        return container.metadata.get("comment") == RESULT_COMMENT
    return False


def video_stream(camera: Camera, path: Path, fps: float | None) -> Stream:
    """A video whose first frame is at 0 s. With `fps`, frames are counted and the file's stamps ignored."""
    with open_video(path) as container:
        video = container.streams.video[0]
        first = next(container.decode(video), None)
        if first is None:
            raise InputError(f"Cannot read the video {path}: it holds no frame.")
        width, height = (
            (first.height, first.width) if _quarter_turns(first) % 2 else (first.width, first.height)
        )
        rate = fps or float(video.average_rate or video.guessed_rate or 0)
        if rate <= 0:
            raise InputError(f"Cannot read the video {path}: it states no frame rate.")
        frame_count = video.frames or round((container.duration or 0) / av.time_base * rate)
        _check_complete(container, path, rate)
    camera = replace(camera, intrinsics=fit_to_image(camera.intrinsics, width, height, str(path)))
    return Stream(
        camera, frame_count, rate, partial(video_frames, path, fps), index=partial(_index, path, fps)
    )


def _index(path: Path, fps: float | None) -> Index:
    """With the stamps that `video_frames` gives."""
    with open_video(path) as container:
        video = container.streams.video[0]
        in_order = lacks_stamps(path) or container.format.name == "avi"
        ticks = frame_ticks(container, in_order)
        if fps or in_order:
            stamps = np.arange(len(ticks)) / (fps or float(video.average_rate or 0))
        else:
            stamps = (ticks - ticks[0]) * float(video.time_base or 0)

    def excerpt(rows: Sequence[int]) -> Excerpt:
        return partial(_read_some, path.absolute(), ticks[list(rows)].tolist(), in_order)

    return Index(stamps, excerpt, [path])


def _read_some(path: Path, ticks: Sequence[int], in_order: bool) -> Iterator[np.ndarray | None]:
    with open_video(path) as container:
        container.streams.video[0].thread_count = 1  # the caller has a process on each core
        to_rgb = RgbConverter()
        for frame in (counted_frames if in_order else frames_at)(container, ticks):
            yield None if frame is None else to_rgb(frame)


def video_frames(
    path: Path, fps: float | None
) -> Generator[tuple[float, Callable[[], np.ndarray]], None, None]:
    """Decode in order. Colours are converted only for the frames that are fetched."""
    with open_video(path) as container:
        video = container.streams.video[0]
        video.thread_type, video.thread_count = "AUTO", _DECODER_THREADS
        if fps is None and container.format.name == "avi":  # its stamps follow the order of decoding
            fps = float(video.average_rate or 0)
        to_rgb, size, start, previous = RgbConverter(), None, None, -np.inf
        for number, frame in _decode(container, path):
            time = number / fps if fps else frame.time
            if time is None:
                raise InputError(f"{path}: frame {number} has no stamp.")
            if start is None:
                start, size = 0.0 if fps else time, (frame.width, frame.height)
            if (frame.width, frame.height) != size:
                raise InputError(
                    f"{path}: the size changes to {frame.width}x{frame.height} at frame {number}."
                )
            if time < previous:
                raise InputError(
                    f"{path}: stamps jump back from {previous:.3f} to {time:.3f} s at frame {number}."
                )
            if time > previous:
                yield time - start, partial(to_rgb, frame)
            previous = time


def _decode(container: InputContainer, path: Path) -> Iterator[tuple[int, av.VideoFrame]]:
    """Numbered frames. A damaged one is skipped, so that it does not cost the rest of the recording."""
    number = damaged = 0
    for packet in container.demux(container.streams.video[0]):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            frames, number, damaged = [], number + 1, damaged + 1
        for frame in frames:
            yield number, frame
            number += 1
    if damaged:
        _log.warning("%s: skipped %d damaged frames.", path, damaged)


def _check_complete(container: InputContainer, path: Path, rate: float) -> None:
    """Refuse a file that ends before its header says, now and not after the work on its first part."""
    video = container.streams.video[0]
    if not container.duration:
        return
    announced = container.duration / av.time_base
    if container.format.name == "avi":  # FFmpeg shortens the duration of a cut file, but not its frame count
        announced = video.frames / float(video.average_rate or rate)
    if container.format.name == "mpegts":  # no header: its duration is measured from its end
        return
    container.seek(container.duration, backward=True)
    ends = (
        float((packet.pts + (packet.duration or 0)) * packet.time_base)
        for packet in container.demux()
        if packet.pts is not None and packet.time_base is not None
    )
    if max(ends, default=0.0) < announced - _MISSING_END / rate:
        raise InputError(
            f"The video {path} is truncated: it ends before the {announced:.2f} s that it announces. "
            "Copy it again, or keep what is left with `ffmpeg -i IN -c copy OUT`."
        )
