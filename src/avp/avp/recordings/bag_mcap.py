"""MCAP files, as https://mcap.dev/spec lays them out."""

import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rosbags.rosbag2.storage_mcap import decompress

from avp.recordings.bag_storage import ChunkedFile, DamageError, Entry, Kind, Read, sized

MAGIC = b"\x89MCAP0\r\n"
_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _STATISTICS, _DATA_END = 0x03, 0x04, 0x05, 0x06, 0x0B, 0x0F
_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE_HEAD = struct.Struct("<H4xQ8x")  # channel, log time
_CHUNK_HEAD = struct.Struct("<16xQI")  # unpacked size, checksum
_FOOTER = struct.Struct("<9xQ12x8s")  # start of the summary, magic
_COUNTS_AT = 42  # in a statistics record
_LONGEST_CHUNK_HEAD = 128  # bytes, with the name of its compression


class McapFile(ChunkedFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._schemas: dict[int, tuple[str, str, str]] = {}
        self._topics: dict[int, str] = {}  # by channel
        self._statistics: dict[int, int] = {}

    def count(self) -> Counter[str]:
        """From the summary, if the file was closed with one."""
        with suppress(DamageError, struct.error, UnicodeError, KeyError):
            footer = max(self._size - _FOOTER.size, 0)
            summary, magic = _FOOTER.unpack(self._at(footer, _FOOTER.size))
            if magic == MAGIC and summary:
                list(self._records(self._at, summary, footer))
                counts: Counter[str] = Counter()
                for channel, count in self._statistics.items():
                    counts[self._topics[channel]] += count
                if counts:
                    return counts
        return super().count()

    def _walk(self) -> Iterator[Entry]:
        yield from self._records(self._at, len(MAGIC), self._size)
        self.unfinished |= self._at(max(self._size - len(MAGIC), 0), len(MAGIC)) != MAGIC

    def _records(
        self, read: Read, offset: int, end: int, chunk: int = 0, nested: bool = False
    ) -> Iterator[Entry]:
        while offset < end:
            head = read(offset, _RECORD.size + _MESSAGE_HEAD.size)
            opcode, length = _RECORD.unpack_from(head)
            start = offset + _RECORD.size
            if opcode == _DATA_END:
                return
            if opcode == _CHUNK and not nested:  # even one that is cut short has whole messages
                yield from self._in_chunk(offset)
            offset = start + length
            if not opcode or offset > end:
                raise DamageError
            if opcode == _MESSAGE:
                channel, nanoseconds = _MESSAGE_HEAD.unpack_from(head, _RECORD.size)
                place = chunk, start + _MESSAGE_HEAD.size, length - _MESSAGE_HEAD.size
                yield self._topics[channel], nanoseconds, place
            elif opcode in (_SCHEMA, _CHANNEL, _STATISTICS):
                self._learn(opcode, read(start, length))

    def _learn(self, opcode: int, record: bytes) -> None:
        if opcode == _SCHEMA:
            name, at = sized(record, 2)
            language, at = sized(record, at)
            text = sized(record, at)[0].decode(errors="replace")
            self._schemas[struct.unpack_from("<H", record)[0]] = name.decode(), language.decode(), text
        elif opcode == _CHANNEL:
            channel, schema = struct.unpack_from("<HH", record)
            topic, at = sized(record, 4)
            self._topics[channel] = topic.decode()
            if schema in self._schemas or not schema:
                kind, written_in, text = self._schemas.get(schema, ("", "", ""))
                encoding = sized(record, at)[0].decode()
                self.kinds[topic.decode()] = Kind(kind, encoding, text, written_in.endswith("idl"))
            else:
                raise DamageError
        else:
            self._statistics = dict(struct.iter_unpack("<HQ", sized(record, _COUNTS_AT)[0]))

    def _in_chunk(self, chunk: int) -> Iterator[Entry]:
        compression, start, length, _, _ = self._chunk_head(chunk)
        if compression:
            read, length = self._inside(chunk)
            return self._records(read, 0, length, chunk, nested=True)
        return self._records(self._at, start, min(start + length, self._size), nested=True)

    def _chunk_head(self, chunk: int) -> tuple[str, int, int, int, int]:
        """Its compression, the offset and length of its records, their unpacked size and their checksum."""
        head = self._at(chunk + _RECORD.size, _LONGEST_CHUNK_HEAD)
        size, checksum = _CHUNK_HEAD.unpack_from(head)
        compression, at = sized(head, _CHUNK_HEAD.size)
        (length,) = struct.unpack_from("<Q", head, at)
        return compression.decode(), chunk + _RECORD.size + at + 8, length, size, checksum

    def _unpack(self, chunk: int) -> bytes:
        compression, start, length, size, checksum = self._chunk_head(chunk)
        return decompress(self._at(start, length), compression, size, checksum)
