"""What the containers of messages have in common.

rosbags reads only files that were closed, finds a message by searching, and takes no MCAP with ROS 1's
encoding. So the containers are walked here, in the order in which they were written and with no index.
"""

import os
import struct
import threading
import weakref
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import NamedTuple

#: Where a message is: the offset of its compressed chunk or else 0, its offset in that or the file, its size.
Place = tuple[int, int, int]
#: A message's topic, its nanoseconds on the recorder's clock, and its place.
Entry = tuple[str, int, Place]
Read = Callable[[int, int], bytes]  # takes an offset and a size

_CHUNKS_KEPT = 16  # unpacked, of about 1 MB each: the cameras of one instant lie in neighbouring ones


class Kind(NamedTuple):
    """How a topic's messages are decoded."""

    type: str
    encoding: str  # cdr or ros1, or something that we cannot read
    definition: str  # empty where the bag has none
    is_idl: bool = False


class DamageError(Exception):
    """The file cannot be understood here."""


class Storage(ABC):
    """One file of a bag. Opening it costs nothing, and any thread may `read`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.kinds: dict[str, Kind] = {}  # by topic; complete after `count`
        self.unfinished = False  # whether a pass has found it cut short, or damaged

    @abstractmethod
    def entries(self, topics: Container[str] | None = None) -> Iterator[Entry]:
        """Of these topics or of all, as far as the file can be read."""

    @abstractmethod
    def read(self, place: Place) -> bytes: ...

    def count(self) -> Counter[str]:
        return Counter(topic for topic, _, _ in self.entries())


class ChunkedFile(Storage):
    """A series of records, some of which are chunks of further records."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._file = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._file)  # frames are fetched lazily, after their pass has ended
        self._size = os.fstat(self._file).st_size
        self._chunks: dict[int, bytes] = {}
        self._lock = threading.Lock()

    def entries(self, topics: Container[str] | None = None) -> Iterator[Entry]:
        try:
            yield from (entry for entry in self._walk() if topics is None or entry[0] in topics)
        except (DamageError, struct.error, UnicodeError, KeyError):
            self.unfinished = True

    def read(self, place: Place) -> bytes:
        chunk, offset, size = place
        return self._chunk(chunk)[offset : offset + size] if chunk else self._at(offset, size)

    @abstractmethod
    def _walk(self) -> Iterator[Entry]: ...

    @abstractmethod
    def _unpack(self, chunk: int) -> bytes: ...

    def _at(self, offset: int, size: int) -> bytes:
        return os.pread(self._file, max(min(size, self._size - offset), 0), min(offset, self._size))

    def _inside(self, chunk: int) -> tuple[Read, int]:
        """A compressed chunk's records and their length. A damaged chunk costs only its own messages."""
        try:
            data = self._chunk(chunk)
        except DamageError:
            self.unfinished, data = True, b""
        return lambda offset, size: data[offset : offset + size], len(data)

    def _chunk(self, chunk: int) -> bytes:
        if (data := self._chunks.get(chunk)) is None:
            try:
                data = self._unpack(chunk)
            except Exception as error:  # each codec has errors of its own
                raise DamageError(f"a chunk cannot be unpacked ({error})") from error
            with self._lock:
                self._chunks[chunk] = data
                if len(self._chunks) > _CHUNKS_KEPT:
                    del self._chunks[next(iter(self._chunks))]
        return data


def sized(data: bytes, offset: int) -> tuple[bytes, int]:
    """The bytes that follow a 32-bit length, and the offset after them."""
    end = offset + 4 + struct.unpack_from("<I", data, offset)[0]
    return data[offset + 4 : end], end
