"""Reading a bag's messages, without ROS."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.rosbag2 import ReaderError
from rosbags.serde import SerdeError

from avp.errors import InputError


class Record(NamedTuple):
    topic: str
    nanoseconds: int  # on the recorder's clock
    message: Any  # a dataclass with the fields of the ROS message; its arrays are NumPy's

    @property
    def received(self) -> float:
        """The same in seconds."""
        return self.nanoseconds / 1e9


class BagReader:
    """A context manager. The bag holds its own type definitions, as those of `record:=` do."""

    def __init__(self, path: Path) -> None:
        self._path = path
        if not path.exists():
            raise InputError(f"There is no bag at {path}.")
        if path.is_dir() and not (path / "metadata.yaml").is_file():
            raise InputError(f"{path} has no metadata.yaml: it is no bag, or its recorder was killed.")
        with self._explaining_errors():
            self._reader = AnyReader([path])
            self._reader.open()
        self.counts: dict[str, int] = {topic: info.msgcount for topic, info in self._reader.topics.items()}
        self.types = {topic: info.msgtype for topic, info in self._reader.topics.items()}

    def __enter__(self) -> BagReader:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.close()

    def messages(self, *topics: str, at: int | None = None) -> Iterator[Record]:
        """These topics' messages, in order of arrival. A topic that the bag lacks has none.

        `at` keeps only those that arrived in that nanosecond.
        """
        connections = [connection for connection in self._reader.connections if connection.topic in topics]
        if not connections:  # which rosbags would take to mean all
            return
        with self._explaining_errors():
            stop = None if at is None else at + 1
            for connection, nanoseconds, data in self._reader.messages(connections, at, stop):
                message = self._reader.deserialize(data, connection.msgtype)
                yield Record(connection.topic, nanoseconds, message)

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (AnyReaderError, ReaderError, SerdeError, OSError) as error:
            raise InputError(f"Cannot read the bag {self._path}: {error}") from error
