"""rosbag2's sqlite3 files."""

import sqlite3
import threading
import weakref
from collections.abc import Container, Iterator
from pathlib import Path

from avp.recordings.bag_storage import DamageError, Entry, Kind, Place, Storage

MAGIC = b"SQLite format 3\0"


class SqliteFile(Storage):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        # A killed recorder's last messages may be in a write-ahead log, which `immutable` would not read.
        logged = Path(f"{path}-wal").exists()
        address = f"{path.absolute().as_uri()}?{'mode=ro' if logged else 'immutable=1'}"
        self._database = sqlite3.connect(address, uri=True, check_same_thread=False)
        weakref.finalize(self, self._database.close)
        self._lock = threading.Lock()
        # Nothing is written: this admits a file that is shorter than its header says.
        self._database.execute("PRAGMA writable_schema = ON")

    def entries(self, topics: Container[str] | None = None) -> Iterator[Entry]:
        names, last = self._topics(), -1
        query = "SELECT id, topic_id, timestamp, length(data) FROM messages WHERE id > ? ORDER BY id LIMIT ?"
        for batch in (256, 1):  # one at a time near damage, to lose no row before it
            try:
                while rows := self._rows(query, last, batch):
                    for row, topic, nanoseconds, size in rows:
                        if topic in names and (topics is None or names[topic] in topics):
                            yield names[topic], nanoseconds, (0, row, size or 0)
                    last = rows[-1][0]
                return
            except DamageError:
                self.unfinished = True

    def read(self, place: Place) -> bytes:
        _, row, size = place
        rows = self._rows("SELECT data FROM messages WHERE id = ?", row)
        return (rows[0][0] or b"")[:size] if rows else b""

    def _topics(self) -> dict[int, str]:
        definitions = {}
        if self._rows("SELECT 1 FROM sqlite_master WHERE name = 'message_definitions'"):  # since Iron
            rows = self._rows(
                "SELECT topic_type, encoded_message_definition, encoding FROM message_definitions"
            )
            definitions = {kind: (text, language.endswith("idl")) for kind, text, language in rows}
        rows = self._rows("SELECT id, name, type, serialization_format FROM topics")
        for _, topic, kind, encoding in rows:
            self.kinds[topic] = Kind(kind, encoding, *definitions.get(kind, ("", False)))
        return {number: topic for number, topic, _, _ in rows}

    def _rows(self, query: str, *values: int) -> list[tuple]:
        try:
            with self._lock:
                return self._database.execute(query, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise DamageError(str(error)) from error
