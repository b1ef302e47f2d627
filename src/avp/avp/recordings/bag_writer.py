"""Writing an MCAP rosbag2 from messages that are already serialized."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rosbags.interfaces import (
    Connection,
    Nodetype,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer, WriterError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from avp.errors import InputError

_VERSION = 8  # of rosbag2's metadata; Jazzy reads 8 and 9, earlier distributions not 9
_RESERVE = 256 * 2**20  # bytes left free on the disk: room for the index, and for everything else
_CHECK_EVERY = _RESERVE // 8  # bytes written between looks at the disk
_HEADER = 4  # bytes before a serialized message's fields
_UNLIMITED = QosTime(0, 0)


def require_room_for_bag(folder: Path) -> None:
    """Raise InputError unless a new bag can be written at `folder`, which is new or empty."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists, and a bag never overwrites anything. Give a new or empty folder.")
    parent = next(parent for parent in folder.absolute().parents if parent.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK | os.X_OK):
        raise InputError(f"Cannot record to {folder}: {parent} is not a folder that you may write to.")
    _require_free_space(parent)


def _require_free_space(folder: Path) -> None:
    if shutil.disk_usage(folder).free < _RESERVE:
        raise InputError(
            f"Cannot record: the disk of {folder} is full, with under {_RESERVE // 2**20} MB free."
        )


class BagWriter:
    """A new bag. `definition` gives the text of the .msg file of a type such as `std_msgs/msg/Header`."""

    def __init__(self, folder: Path, definition: Callable[[str], str]) -> None:
        require_room_for_bag(folder)
        self._definition = definition
        self._types = get_typestore(Stores.EMPTY)
        self._connections: dict[str, Connection] = {}
        self._unchecked_bytes = 0
        folder = folder.resolve()
        try:
            if folder.exists():
                folder.rmdir()  # rosbags insists on making it
            self._writer = Writer(folder, version=_VERSION, storage_plugin=StoragePlugin.MCAP)  # type: ignore[arg-type]
            self._writer.open()
        except (OSError, WriterError) as error:
            raise InputError(f"Cannot record to {folder}: {error}") from error

    def add_topic(self, topic: str, message_type: str, latched: bool = False) -> None:
        """A latched topic is played back to subscribers that come late, too."""
        self._register(message_type)
        # Played back reliably, whatever it was, because that suits every subscriber.
        offer = Qos(
            history=QosHistory.KEEP_LAST,
            depth=10,
            reliability=QosReliability.RELIABLE,
            durability=QosDurability.TRANSIENT_LOCAL if latched else QosDurability.VOLATILE,
            deadline=_UNLIMITED,
            lifespan=_UNLIMITED,
            liveliness=QosLiveliness.AUTOMATIC,
            liveliness_lease_duration=_UNLIMITED,
            avoid_ros_namespace_conventions=False,
        )
        self._connections[topic] = self._writer.add_connection(
            topic, message_type, typestore=self._types, offered_qos_profiles=[offer]
        )

    def write(self, topic: str, nanoseconds: int, data: bytes) -> None:
        """Raises InputError when the disk is nearly full, while there is still room to `close`."""
        with self._explained():
            self._writer.write(self._connections[topic], nanoseconds, data)
        self._unchecked_bytes += len(data)
        if self._unchecked_bytes > _CHECK_EVERY:
            self._unchecked_bytes = 0
            _require_free_space(self._writer.path)

    def flush(self) -> None:
        """Hand all messages so far to the system, so that they outlive this process."""
        storage: Any = self._writer.storage
        with self._explained():
            if storage.chunk.msgs:
                storage.close_chunk()
            storage.bio.flush()
        _require_free_space(self._writer.path)

    def trimmed(self, topic: str, data: bytes) -> bytes:
        """Little-endian `data` without the unused bytes that follow its message, which readers refuse."""
        definition = self._types.get_msgdef(self._connections[topic].msgtype)
        _, length = definition.deserialize_cdr_le(data[_HEADER:], 0, definition.cls, self._types)
        return data[: _HEADER + length]

    def close(self) -> None:
        """Write the index and the metadata. This stands in for `with`, which would drop them on an error."""
        with self._explained():
            self._writer.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot record to {self._writer.path}: {error.strerror}. The bag holds what came before."
            ) from error

    def _register(self, message_type: str) -> None:
        """Learn a type, and those of its fields."""
        if message_type in self._types.fielddefs:
            return
        types: dict[str, Any] = get_types_from_msg(self._definition(message_type), message_type)
        self._types.register(types)
        _constants, fields = types[message_type]
        for _name, (kind, detail) in fields:
            if kind in (Nodetype.ARRAY, Nodetype.SEQUENCE):
                (kind, detail), _length = detail
            if kind == Nodetype.NAME:
                self._register(detail)
