"""The bytes of Bitcraze's WiFi image streamer: CPX packets over TCP, and the frames in them."""

from __future__ import annotations

import re
import struct
from dataclasses import dataclass, field

import cv2
import numpy as np

PACKET = struct.Struct("<HBB")  # the length of all that follows it, the route, the function
HEADER = struct.Struct("<BHHBBI")  # MAGIC, width, height, bytes a pixel, RAW or JPEG, size in bytes
ROUTING_BYTES = 2  # the route and the function, which count in a packet's length
LONGEST_PAYLOAD = 1020  # bytes
MAGIC = 0xBC
RAW, JPEG = 0, 1
LONGEST_SIDE = 1024  # px; the sensor's is 324
LARGEST_FRAME = LONGEST_SIDE**2  # bytes

GAP8_TO_HOST = 0x23  # a route: three bits for the destination, and three for the source above them
LAST_PACKET = 0x40  # a flag in the route, which only newer firmware sets
APP = 5  # the function of image packets; its top two bits are the protocol's version, 0
_ROUTES = (0x0B, 0x13, GAP8_TO_HOST)  # from the STM32, the ESP32 and the GAP8
_LAST_FUNCTION = 0x0F
_FRAME_START = re.compile(rb"\x0d\x00[\x23\x63]\x05\xbc")  # of a packet that holds a HEADER
_START_BYTES = PACKET.size + HEADER.size


@dataclass(eq=False)
class DeckFrame:
    width: int
    height: int
    encoding: int  # RAW or JPEG
    size: int  # bytes, as announced
    began: float  # s, when its header arrived
    ended: float  # s, when the last of `data` did
    data: bytearray = field(default_factory=bytearray)

    def pixels(self) -> np.ndarray | None:
        """(height, width) uint8, which may be a Bayer mosaic. None if the frame is incomplete or corrupt."""
        if len(self.data) != self.size:
            return None
        data = np.frombuffer(self.data, np.uint8)
        if self.encoding == RAW:
            return data.reshape(self.height, self.width)
        # A few bytes could announce gigabytes, and a decoder fills in a missing end with grey.
        if _jpeg_size(self.data) != (self.width, self.height) or b"\xff\xd9" not in self.data[-16:]:
            return None
        return cv2.imdecode(data, cv2.IMREAD_GRAYSCALE | cv2.IMREAD_IGNORE_ORIENTATION)


class FrameParser:
    """Takes one connection's bytes, cut anywhere. After garbage it picks up at the next frame's header."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._frame: DeckFrame | None = None
        self._lost = True  # a connection may open in the middle of a frame

    def feed(self, data: bytes, now: float) -> list[DeckFrame]:
        """The frames that have ended, whole or cut short."""
        self._buffer += data
        ended: list[DeckFrame] = []
        while self._take_packet(now, ended):
            pass
        return ended

    def _take_packet(self, now: float, ended: list[DeckFrame]) -> bool:
        """False if more bytes are needed."""
        buffer = self._buffer
        if self._lost:
            start = self._next_header(len(buffer))
            del buffer[: -_START_BYTES if start is None else start]
            self._lost = start is None
        if self._lost or len(buffer) < PACKET.size:
            return False
        length, route, function = PACKET.unpack_from(buffer)
        route, end = route & ~LAST_PACKET, PACKET.size + length - ROUTING_BYTES
        valid = 0 <= length - ROUTING_BYTES <= LONGEST_PAYLOAD
        valid = valid and route in _ROUTES and 0 < function <= _LAST_FUNCTION
        # A header inside a packet means that the packet has lost bytes, and has swallowed the next.
        start = self._next_header(end) if valid else None
        if start is not None or not valid:
            self._end_frame(ended)
        if start is not None:
            self._frame = self._header_at(start, now)
            del buffer[: start + _START_BYTES]
        elif not valid:
            self._lost = True
        elif len(buffer) < end:
            return False
        else:
            if self._frame and (route, function) == (GAP8_TO_HOST, APP):
                self._frame.data += buffer[PACKET.size : end]
                self._frame.ended = now
                if len(self._frame.data) >= self._frame.size:
                    self._end_frame(ended)
            del buffer[:end]
        return True

    def _end_frame(self, ended: list[DeckFrame]) -> None:
        if self._frame:
            ended.append(self._frame)
        self._frame = None

    def _next_header(self, before: int) -> int | None:
        """Where the first believable header starts, if that is before the given place."""
        matches = _FRAME_START.finditer(self._buffer, 0, before + PACKET.size)
        return next((match.start() for match in matches if self._header_at(match.start(), 0.0)), None)

    def _header_at(self, start: int, now: float) -> DeckFrame | None:
        if len(self._buffer) < start + _START_BYTES:
            return None
        _, width, height, depth, encoding, size = HEADER.unpack_from(self._buffer, start + PACKET.size)
        fits = size == width * height if encoding == RAW else encoding == JPEG and 0 < size <= LARGEST_FRAME
        if fits and depth == 1 and 0 < min(width, height) <= max(width, height) <= LONGEST_SIDE:
            return DeckFrame(width, height, encoding, size, now, now)
        return None


def _jpeg_size(data: bytearray) -> tuple[int, int] | None:
    """The width and height in a baseline JPEG's frame segment."""
    place = 2  # past the start-of-image marker
    while place + 9 <= len(data):
        prefix, marker, length, _, height, width = struct.unpack_from(">BBHBHH", data, place)
        if prefix != 0xFF or marker not in (0xC0, 0xC4, 0xDB, 0xDD, 0xFE, *range(0xE0, 0xF0)):
            break
        if marker == 0xC0:
            return width, height
        place += 2 + length
    return None
