"""ROS 1's .bag files, version 2.0. A record is a header of `name=value` fields, and then data."""

import struct
from collections.abc import Iterator
from pathlib import Path

from rosbags.rosbag1.reader import decompressors

from avp.recordings.bag_storage import ChunkedFile, DamageError, Entry, Kind, Read, sized

MAGIC = b"#ROSBAG V2.0\n"
_MESSAGE, _BAG_HEADER, _CHUNK, _CONNECTION = b"\x02", b"\x03", b"\x05", b"\x07"
_LONGEST_HEADER = 2**16  # bytes; the usual one has 40


class Ros1File(ChunkedFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._topics: dict[bytes, str] = {}  # by connection

    def _walk(self) -> Iterator[Entry]:
        return self._records(self._at, len(MAGIC), self._size)

    def _records(self, read: Read, offset: int, end: int, chunk: int = 0) -> Iterator[Entry]:
        while offset < end:
            record = offset
            header, start, length = _record(read, record)
            opcode, offset = header[b"op"], start + length
            if opcode == _CHUNK and header[b"compression"] == b"none":
                offset = start  # its records simply follow, even where a killed recorder left its length at 0
            elif offset > end:
                raise DamageError
            elif opcode == _CHUNK and not chunk:
                inside, size = self._inside(record)
                yield from self._records(inside, 0, size, record)
            elif opcode == _MESSAGE:
                seconds, nanoseconds = struct.unpack("<II", header[b"time"])
                yield self._topics[header[b"conn"]], seconds * 10**9 + nanoseconds, (chunk, start, length)
            elif opcode == _CONNECTION:
                fields, topic = _fields(read(start, length)), "/" + header[b"topic"].decode().lstrip("/")
                definition = fields[b"message_definition"].decode(errors="replace")
                self._topics[header[b"conn"]] = topic
                self.kinds[topic] = Kind(fields[b"type"].decode(), "ros1", definition)
            elif opcode == _BAG_HEADER:
                self.unfinished |= not any(header[b"index_pos"])

    def _unpack(self, chunk: int) -> bytes:
        header, start, length = _record(self._at, chunk)
        return decompressors[header[b"compression"].decode()](self._at(start, length))


def _record(read: Read, offset: int) -> tuple[dict[bytes, bytes], int, int]:
    """Its header, and the offset and length of its data."""
    (size,) = struct.unpack("<I", read(offset, 4))
    if size > _LONGEST_HEADER:
        raise DamageError
    head = read(offset + 4, size + 4)
    return _fields(head[:size]), offset + size + 8, struct.unpack_from("<I", head, size)[0]


def _fields(data: bytes) -> dict[bytes, bytes]:
    fields, offset = {}, 0
    while offset < len(data):
        field, offset = sized(data, offset)
        name, _, value = field.partition(b"=")
        fields[name] = value
    return fields
