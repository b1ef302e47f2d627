"""One live camera: a V4L2 device, a stream's URL, an AI-deck, or a file played at its own pace."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import av
import numpy as np

from avp.errors import InputError
from avp.recordings.aideck import AiDeck, is_aideck
from avp.recordings.aideck_clock import USUAL_DELAY
from avp.recordings.video import ASSUMED_FPS, RgbConverter, lacks_stamps, video_frames

_TIMEOUT = 5.0  # s of silence after which a stream counts as lost
#: FFmpeg otherwise studies a stream for five seconds before it gives the first frame.
_STREAM_OPTIONS = {"analyzeduration": "500000"}

Fetch = Callable[[], np.ndarray]
Stamped = Generator[tuple[float, Fetch], None, None]


class LiveSource:
    """Iterate for (stamp, RGB image), stamped on the system's clock with its exposure.

    A thread drains the source and keeps only its newest frame, so a slow reader drops frames and never lags.
    The loop ends with a file, or on `close()`. A source that cannot open, or is lost, raises InputError;
    but an AI-deck is waited for, and `deck` tells how it fares.
    """

    def __init__(
        self, source: str, size: tuple[int, int] | None = None, delay: float = 0.0, bayer: bool = False
    ) -> None:
        """`size` is the width and height to ask of a device, and `bayer` is for a colour AI-deck.

        `delay` is the seconds from the exposure until a frame arrives. For an AI-deck, 0 takes the usual one.
        """
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._newest: tuple[float, Fetch] | None = None
        self._error: Exception | None = None
        self._ended = False
        self.deck = AiDeck(source, delay or USUAL_DELAY, bayer) if is_aideck(source) else None
        if self.deck:
            frames = _ready(self.deck.images(self._closed))
        else:
            frames = _on_arrival(self._open(source, size), delay)
            self._newest = next(frames, None)
            if self._newest is None:
                raise InputError(f"Cannot read the video {source}: it holds no frame.")
        self._thread = threading.Thread(target=self._drain, args=(frames,), name="live source", daemon=True)
        self._thread.start()

    def _open(self, source: str, size: tuple[int, int] | None) -> Generator[Fetch, None, None]:
        source = f"/dev/video{source}" if source.isdecimal() else source
        if source.startswith("/dev/"):
            return _captured(source, "v4l2", {"video_size": f"{size[0]}x{size[1]}"} if size else {})
        if "://" in source:
            return _captured(source, None, _STREAM_OPTIONS)
        return self._played(Path(source).expanduser())

    def __enter__(self) -> LiveSource:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[tuple[float, np.ndarray]]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._newest or self._ended or self._closed.is_set())
                newest, self._newest = self._newest, None
            if self._closed.is_set():
                return
            if newest is None:
                if self._error:
                    raise self._error
                return
            yield newest[0], newest[1]()

    def close(self) -> None:
        """May be called from any thread."""
        with self._changed:
            self._closed.set()
            self._changed.notify_all()
        self._thread.join(_TIMEOUT)

    def _drain(self, frames: Stamped) -> None:
        try:
            with closing(frames):
                for frame in frames:
                    with self._changed:
                        self._newest = frame
                        self._changed.notify_all()
                    if self._closed.is_set():
                        break
        except Exception as error:  # raised again in the reader's thread
            self._error = error
        with self._changed:
            self._ended = True
            self._changed.notify_all()

    def _played(self, path: Path) -> Generator[Fetch, None, None]:
        start = time.monotonic()
        with closing(video_frames(path, ASSUMED_FPS if lacks_stamps(path) else None)) as frames:
            for stamp, fetch in frames:
                if self._closed.wait(start + stamp - time.monotonic()):
                    return
                yield fetch


def _on_arrival(frames: Generator[Fetch, None, None], delay: float) -> Stamped:
    with closing(frames):
        for fetch in frames:
            yield time.time() - delay, fetch


def _ready(images: Generator[tuple[float, np.ndarray], None, None]) -> Stamped:
    with closing(images):
        for stamp, image in images:
            yield stamp, image.view


def _captured(source: str, format: str | None, options: dict[str, str]) -> Generator[Fetch, None, None]:
    name = re.sub(r"//.*@", "//", source).partition("?")[0]  # a URL may hold a password or a token
    problem, to_rgb = f"Cannot open the camera {name}", RgbConverter()
    try:
        with av.open(source, format=format, options=options, timeout=_TIMEOUT) as container:
            if not container.streams.video:
                raise InputError(f"{problem}: it sends no video.")
            for packet in container.demux(container.streams.video[0]):
                try:
                    frames = packet.decode()
                except (
                    av.InvalidDataError
                ):  # a radio link loses packets, and the next key frame mends the picture
                    continue
                for frame in frames:
                    problem = f"Lost the camera {name}"
                    yield partial(to_rgb, frame)
    except av.ExitError:
        raise InputError(f"{problem}: nothing came for {_TIMEOUT:g} s.") from None
    except (av.FFmpegError, OSError) as error:
        raise InputError(f"{problem}: {error.strerror}.") from None
    raise InputError(f"{problem}: the stream ended.")
