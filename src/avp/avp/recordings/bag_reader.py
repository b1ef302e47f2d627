"""Reading a bag's messages, without ROS: rosbag2's MCAP and sqlite3, and ROS 1's, finished or not."""

from __future__ import annotations

import sqlite3
import struct
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.rosbag2.storage_mcap import DECOMPRESSORS
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.msg import normalize_msgtype
from rosbags.typesys.store import Typestore

from avp.errors import InputError
from avp.recordings import bag_mcap, bag_ros1, bag_sqlite
from avp.recordings.bag_files import bag_files, separate_bags
from avp.recordings.bag_storage import DamageError, Kind, Place, Storage
from avp.recordings.names import listed

_CONTAINERS: dict[bytes, Callable[[Path], Storage]] = {
    bag_mcap.MAGIC: bag_mcap.McapFile,
    bag_ros1.MAGIC: bag_ros1.Ros1File,
    bag_sqlite.MAGIC: bag_sqlite.SqliteFile,
}
_ZSTD = b"\x28\xb5\x2f\xfd"
_IDL_PART = "=" * 80 + "\nIDL: "
_HEADER_BYTES = 512  # from a message's start: its stamp, and a frame's name

#: The number of a message's file, and its place there.
Address = tuple[int, int, int, int]


class Record(NamedTuple):
    topic: str
    nanoseconds: int  # on the recorder's clock
    message: Any  # a dataclass with the fields of the ROS message; its arrays are NumPy's

    @property
    def received(self) -> float:
        """The same in seconds."""
        return self.nanoseconds / 1e9


class BagReader:
    """A folder or a file. Its files close with the `with` block, or else with the reader."""

    def __init__(self, path: Path) -> None:
        self.path, self.files = path, bag_files(path.absolute())
        if not path.exists():
            raise InputError(f"There is no bag at {path}.")
        if not self.files:
            raise InputError(f"{path} is no bag: expected .mcap, .db3 or .bag files, or one of them.")
        if takes := separate_bags(path):
            raise InputError(f"{path} holds several bags: {listed(take.name for take in takes)}. Name one.")
        self._parts = [open_storage(file) for file in self.files]
        self.kinds: dict[str, Kind] = {}
        counts: Counter[str] = Counter()
        for part in self._parts:
            with _explained(part.path):
                counts.update(part.count())
            self.kinds |= part.kinds
        self.counts = {topic: counts[topic] for topic in self.kinds}
        self.types = {topic: normalize_msgtype(kind.type) for topic, kind in self.kinds.items()}

    def __enter__(self) -> BagReader:
        return self

    def __exit__(self, *_: object) -> None:
        self._parts = []

    @property
    def unfinished(self) -> list[Path]:
        """The files that were found to be cut short, or damaged."""
        return [part.path for part in self._parts if part.unfinished]

    def topics(self, *types: str) -> list[str]:
        """Those of these types that have messages."""
        return sorted(topic for topic, kind in self.types.items() if kind in types and self.counts[topic])

    def entries(self, *topics: str) -> Iterator[tuple[str, int, Address]]:
        """Each message's topic, nanoseconds and address, in the order of recording. None is read."""
        wanted = set(topics)
        for number, part in enumerate(self._parts):
            if wanted & part.kinds.keys():
                with _explained(part.path):
                    for topic, nanoseconds, place in part.entries(wanted):
                        yield topic, nanoseconds, (number, *place)

    def messages(self, *topics: str) -> Iterator[Record]:
        """These topics' messages, in the order of recording. A topic that the bag lacks has none."""
        for topic, nanoseconds, address in self.entries(*topics):
            yield Record(topic, nanoseconds, self.message(topic, address))

    def message(self, topic: str, address: Address) -> Any:
        return read_message(self._parts[address[0]], self.kinds[topic], address[1:])

    def serialized(self, topic: str, address: Address) -> bytes:
        part = self._parts[address[0]]
        with _explained(part.path):
            return _serialized(part, self.kinds[topic], address[1:])

    def header(self, topic: str, address: Address) -> tuple[float, str]:
        """The stamp and the frame of a message that starts with a header, without reading its pixels."""
        number, chunk, offset, size = address
        part, kind = self._parts[number], self.kinds[topic]
        with _explained(part.path):
            _decoder(kind)  # refuses other encodings
            data = part.read((chunk, offset, min(size, _HEADER_BYTES)))
            if data.startswith(_ZSTD):
                data = _serialized(part, kind, address[1:])
            # Four bytes come first: ROS 1's sequence number, or CDR's byte order.
            order = ">" if kind.encoding == "cdr" and data[:2] == b"\0\0" else "<"
            seconds, nanoseconds, length = struct.unpack_from(f"{order}4xiII", data)
            return seconds + nanoseconds / 1e9, data[16 : 16 + length].rstrip(b"\0").decode()

    def can_decode(self, topic: str) -> bool:
        kind = self.kinds[topic]
        return bool(kind.definition) or kind.type in _standard_types().types


def open_storage(file: Path) -> Storage:
    """By its content, whatever its name."""
    with _explained(file):
        with file.open("rb") as stream:
            start = stream.read(16)
        for magic, container in _CONTAINERS.items():
            if start.startswith(magic):
                return container(file)
        if not start:  # as a recorder leaves a part that it had only just begun
            return bag_mcap.McapFile(file)
        if start.startswith(_ZSTD):
            raise DamageError("it is compressed as a whole. Unpack it first, with `zstd -d`")
        raise DamageError("it does not begin as MCAP, sqlite3 or a ROS 1 bag of version 2.0 does")


def read_message(part: Storage, kind: Kind, place: Place) -> Any:
    with _explained(part.path):
        return _decoder(kind)(_serialized(part, kind, place))


def _serialized(part: Storage, kind: Kind, place: Place) -> bytes:
    data = part.read(place)
    if kind.encoding == "cdr" and data.startswith(_ZSTD):  # rosbag2's `--compression-mode message`
        try:
            return DECOMPRESSORS["zstd"](data, 0)
        except Exception as error:  # its class depends on Python's version
            raise DamageError(f"a message cannot be unpacked ({error})") from error
    return data


@cache
def _standard_types() -> Typestore:
    """For bags without definitions: Humble's and earlier. The types that we read have not changed since."""
    return get_typestore(Stores.ROS2_HUMBLE)


@lru_cache(maxsize=64)
def _decoder(kind: Kind) -> Callable[[bytes], Any]:
    name = normalize_msgtype(kind.type)
    if kind.encoding not in ("cdr", "ros1"):
        raise DamageError(f"its {kind.type} messages are encoded as {kind.encoding!r}, and not as ROS does")
    types = get_typestore(Stores.EMPTY) if kind.definition else _standard_types()
    if kind.is_idl:
        parts = [part.partition("\n")[2] for part in kind.definition.split(_IDL_PART)[1:]]
        for text in parts or [kind.definition]:
            types.register(get_types_from_idl(text))
    elif kind.definition:
        types.register(get_types_from_msg(kind.definition, name))
    if name not in types.types:
        raise DamageError(f"it holds no definition of {name}")

    def decode(data: bytes) -> Any:
        if kind.encoding == "cdr":
            return types.deserialize_cdr(data, name)
        message: Any = types.deserialize_ros1(data, name)
        if name == "sensor_msgs/msg/CameraInfo":
            message.d, message.k, message.r, message.p = message.D, message.K, message.R, message.P
        return message

    return decode


@contextmanager
def _explained(file: Path) -> Iterator[None]:
    try:
        yield
    except (
        DamageError,
        SerdeError,
        TypesysError,
        OSError,
        sqlite3.Error,
        struct.error,
        UnicodeError,
    ) as error:
        raise InputError(f"Cannot read the bag {file}: {str(error).rstrip('.')}.") from error
