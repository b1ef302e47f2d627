"""A result kept on disk, so that memory does not grow with a recording's length."""

import tempfile
import weakref
from array import array
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import overload

import numpy as np

from avp.errors import InputError
from avp.geometry.skeleton import JOINT_COUNT, Skeletons

_PERSON = np.dtype(
    [
        ("ids", np.int64),
        ("joints", float, (JOINT_COUNT, 3)),
        ("covariance", float, (JOINT_COUNT, 3, 3)),
        ("velocity", float, (3,)),
    ]
)
_FIELDS = _PERSON.names or ()


class Spool(Sequence[Skeletons]):
    """Frames in a file with no name, which goes with this object or the process, however that ends.

    Memory holds 16 bytes a frame. A slice is a list.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder or Path(tempfile.gettempdir())
        self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        weakref.finalize(self, self._file.raw.close)  # beneath the buffer, which a full disk would not take
        self._stamps = array("d")
        self._offsets = array("q", [0])

    def extend(self, frames: Iterable[Skeletons]) -> None:
        for frame in frames:
            people = np.empty(len(frame), _PERSON)
            for field in _FIELDS:
                people[field] = getattr(frame, field)
            try:
                self._file.seek(self._offsets[-1])
                self._file.write(people.tobytes())
                self._file.flush()
            except OSError as error:
                raise InputError(
                    f"Cannot keep the result in {self._folder} beyond frame {len(self)}: {error.strerror}. "
                    "Free some space, or write to another disk."
                ) from error
            self._stamps.append(frame.stamp)
            self._offsets.append(self._offsets[-1] + people.nbytes)

    def __len__(self) -> int:
        return len(self._stamps)

    @overload
    def __getitem__(self, index: int) -> Skeletons: ...

    @overload
    def __getitem__(self, index: slice) -> list[Skeletons]: ...

    def __getitem__(self, index: int | slice) -> Skeletons | list[Skeletons]:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        row = range(len(self))[index]
        self._file.seek(self._offsets[row])
        people = np.frombuffer(self._file.read(self._offsets[row + 1] - self._offsets[row]), _PERSON)
        return Skeletons(self._stamps[row], *(people[field].copy() for field in _FIELDS))
