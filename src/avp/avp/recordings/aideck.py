"""An AI-deck's WiFi stream as a camera. It connects, and connects again for as long as it is read."""

import logging
import socket
import threading
import time
from collections import Counter
from collections.abc import Generator, Iterator
from urllib.parse import urlsplit

import cv2
import numpy as np

from avp.errors import InputError
from avp.recordings.aideck_clock import ExposureClock
from avp.recordings.aideck_stream import LONGEST_SIDE, RAW, DeckFrame, FrameParser
from avp.recordings.aideck_tears import is_torn

PORT = 5000  # fixed in the deck's firmware
SILENCE = 4.0  # s without a frame after which the connection is replaced; WiFi stalls for about half of that
_CONNECT_TIMEOUT = 2.0  # s
_RETRY = 0.5  # s between connections
_POLL = 0.2  # s between looks at whether to stop

_log = logging.getLogger(__name__)


def is_aideck(source: str) -> bool:
    return source.lower().partition(":")[0] == "aideck"


def deck_address(url: str) -> tuple[str, int]:
    """The host and port of aideck://HOST[:PORT]. There is no default host."""
    try:
        parts = urlsplit(url)
        extras = parts.path.strip("/") or parts.query or parts.fragment or "@" in parts.netloc
        if parts.hostname and parts.hostname.encode("idna") and parts.port != 0 and not extras:
            return parts.hostname, parts.port or PORT
    except ValueError:
        pass
    raise InputError(
        "An AI-deck is named by its address alone, as aideck://HOST or aideck://HOST:PORT, "
        "with a port from 1 to 65535."
    )


class AiDeck:
    """`delay` is the seconds from mid-exposure to a frame's first packet. `bayer` means a colour sensor."""

    def __init__(self, url: str, delay: float, bayer: bool = False) -> None:
        self._address = deck_address(url)
        self._clock = ExposureClock(delay)
        self._bayer = bayer
        self._shape: tuple[int, ...] | None = None
        #: Why no frames come, or nothing.
        self.problem = ""
        #: Connections made, and frames dropped: as torn, or as stale because their exposure is in doubt.
        self.counts = Counter(connections=0, torn=0, stale=0)

    def images(self, closed: threading.Event) -> Generator[tuple[float, np.ndarray], None, None]:
        """Each frame's exposure on the system's clock, and its RGB image, until `closed` is set."""
        while not closed.is_set():
            try:
                with socket.create_connection(self._address, _CONNECT_TIMEOUT) as connection:
                    self.counts["connections"] += 1
                    for frame in _frames(connection, closed):
                        self.problem = ""
                        if stamped := self._stamped_image(frame):
                            yield stamped
            except OSError as error:
                host, port = self._address
                problem = f"No images from the AI-deck at {host}:{port}: {error.strerror or error}"
                if problem != self.problem:
                    _log.warning("%s. Still trying.", problem)
                self.problem = problem
            closed.wait(_RETRY)

    def _stamped_image(self, frame: DeckFrame) -> tuple[float, np.ndarray] | None:
        stamp = self._clock.stamp(frame.began, frame.ended, len(frame.data))
        if stamp is None:
            self.counts["stale"] += 1
            return None
        pixels = frame.pixels()
        # A deck's size is compiled in, so another one is a corrupt header, and would not fit the calibration.
        if pixels is None or pixels.shape != (self._shape or pixels.shape) or is_torn(pixels):
            self.counts["torn"] += 1
            return None
        self._shape = pixels.shape
        mosaic = self._bayer and frame.encoding == RAW
        image = cv2.cvtColor(pixels, cv2.COLOR_BayerBG2RGB if mosaic else cv2.COLOR_GRAY2RGB)
        return stamp + time.time() - time.monotonic(), image


def _frames(connection: socket.socket, closed: threading.Event) -> Iterator[DeckFrame]:
    """With times on the monotonic clock. Raises OSError once the connection is of no more use."""
    parser, last_frame, heard = FrameParser(), time.monotonic(), False
    connection.settimeout(_POLL)
    while not closed.is_set():
        try:
            data = connection.recv(65536)
        except TimeoutError:
            pass
        else:
            if not data:
                raise ConnectionError("it closed the connection")
            frames = parser.feed(data, time.monotonic())
            last_frame, heard = (time.monotonic(), False) if frames else (last_frame, True)
            yield from frames
        if time.monotonic() - last_frame > SILENCE:
            raise TimeoutError(
                f"for {SILENCE:g} s it sent no frame of the WiFi streamer, up to {LONGEST_SIDE} px a side"
                if heard
                else f"it sent nothing for {SILENCE:g} s, as when it serves another client"
            )
