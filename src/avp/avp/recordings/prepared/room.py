"""A prepared room: which space is occupied, free or unseen. It is one file in a folder of its own."""

from __future__ import annotations

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tokenize import TokenError
from zipfile import BadZipFile, ZipFile

import numpy as np
from scipy.ndimage import distance_transform_edt

from avp.compiled import kernel
from avp.errors import InputError
from avp.files import atomic_path
from avp.recordings.prepared.scene import folders_with

ROOM_FILE = "room.npz"
FORMAT_VERSION = 1
UNSEEN, FREE, OCCUPIED = range(3)
CELL = 0.05  # m
LAYERS = 64  # 3.2 m; nothing higher stands between a person and an indoor camera
SHOE_HEIGHT = 0.1  # m; what is lower is floor: rugs, thresholds, and the error of depth
PERSON_RADIUS = 0.35  # m that someone needs around them to walk and turn
_HEADROOM = 2.0  # m
_LARGEST = 128 * 2**20  # bytes: about 70 m square
_UNREADABLE = (
    OSError,
    ValueError,
    KeyError,
    AttributeError,
    EOFError,
    MemoryError,
    RuntimeError,
    TokenError,
    BadZipFile,
    zlib.error,
)


@dataclass(frozen=True, eq=False)
class Room:
    """Its floor is level, at z = 0."""

    name: str
    cells: np.ndarray  # (X, Y, LAYERS) uint8: UNSEEN, FREE or OCCUPIED
    ground: np.ndarray  # (X, Y) bool: where the floor was seen
    corner: np.ndarray  # (2,) m, the lowest x and y
    T_room_recording: np.ndarray  # (4, 4): undoes the height and the lean that the floor had

    def __post_init__(self) -> None:
        cells = self.cells
        if (
            cells.dtype != np.uint8
            or cells.shape[2:] != (LAYERS,)
            or not cells.size
            or cells.max() > OCCUPIED
        ):
            raise InputError(f"A room's cells must be {LAYERS} layers of the bytes 0, 1 and 2.")
        if self.ground.dtype != bool or self.ground.shape != cells.shape[:2]:
            raise InputError("A room's ground must be true or false under each column of cells.")
        for array, shape in ((self.corner, (2,)), (self.T_room_recording, (4, 4))):
            if array.shape != shape or array.dtype != float or not np.isfinite(array).all():
                raise InputError("A room's corner and transform must be 2 and 4x4 finite numbers.")

    @classmethod
    def read(cls, folder: Path) -> Room:
        path = folder / ROOM_FILE
        try:
            with path.open("rb") as file:
                if sum(entry.file_size for entry in ZipFile(file).infolist()) > _LARGEST:
                    raise InputError(f"It unpacks to over {_LARGEST // 2**20} MB, which no room does.")
                stored = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
            if (version := stored["format_version"].item()) != FORMAT_VERSION:
                raise InputError(f"It has format version {version}, and this avp reads {FORMAT_VERSION}.")
            arrays = (stored[key] for key in ("cells", "ground", "corner", "T_room_recording"))
            return cls(str(stored["name"]), *arrays)
        except InputError as error:
            raise InputError(f"Cannot use the room {path}. {error}") from error
        except _UNREADABLE as error:
            raise InputError(f"Cannot read {path} ({error}). Run the same `avp prepare` again.") from error

    def write(self, folder: Path) -> None:
        with atomic_path(folder / ROOM_FILE) as partial:
            np.savez_compressed(
                partial,
                format_version=FORMAT_VERSION,
                name=self.name,
                cells=self.cells,
                ground=self.ground,
                corner=self.corner,
                T_room_recording=self.T_room_recording,
            )

    @property
    def floor_area(self) -> float:
        """Square metres that people can stand on."""
        return float(np.count_nonzero(self._clearances) * CELL**2)

    def standing_places(self, clearance: float) -> np.ndarray:
        """(N, 2): the middles of all cells with at least this clearance."""
        return self.corner + (np.argwhere(self._clearances >= clearance) + 0.5) * CELL

    def clearance(self, places: np.ndarray) -> np.ndarray:
        """Metres from each of (..., 2) places to the nearest where nobody can stand."""
        return _look_up(self._clearances, (places - self.corner) / CELL)

    def is_free(self, points: np.ndarray) -> np.ndarray:
        """Whether each of (..., 3) points was seen to be empty."""
        return _look_up(self.cells, self._in_cells(points)) == FREE

    def in_sight(self, eye: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Whether all is free from `eye` to each of (..., 3) points. Unseen space may be inside a wall."""
        ends = self._in_cells(points).reshape(-1, 3)
        return _all_free(self.cells, self._in_cells(eye), ends).reshape(points.shape[:-1])

    def _in_cells(self, points: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray((points - np.append(self.corner, 0.0)) / CELL)

    @cached_property
    def _clearances(self) -> np.ndarray:
        body = self.cells[:, :, round(SHOE_HEIGHT / CELL) : round(_HEADROOM / CELL)]
        standable = self.ground & (body == FREE).all(axis=-1)
        return CELL * distance_transform_edt(np.pad(standable, 1))[1:-1, 1:-1]


def read_rooms(paths: Sequence[Path]) -> list[Room]:
    """The rooms in these folders, each of which is a room's or holds some."""
    return [Room.read(folder) for folder in folders_with(ROOM_FILE, paths)]


def _look_up(grid: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The grid's value at each place, given in cells; 0 outside it."""
    inside = ((places >= 0) & (places < grid.shape)).all(axis=-1)
    indices = np.where(np.expand_dims(inside, -1), places, 0).astype(int)
    return grid[tuple(np.moveaxis(indices, -1, 0))] * inside


@kernel
def _all_free(cells: np.ndarray, start: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Steps from face to face through every cell on each line, so none slips through a slanted wall."""
    clear = np.zeros(len(ends), np.bool_)
    cell, left = np.empty(3, np.int64), np.empty(3, np.int64)
    next_face, per_cell = np.empty(3), np.empty(3)  # in shares of the line
    for line, end in enumerate(ends):
        inside = True
        for axis in range(3):
            inside &= 0 <= start[axis] < cells.shape[axis] and 0 <= end[axis] < cells.shape[axis]
        if not inside:
            continue
        for axis in range(3):
            cell[axis] = math.floor(start[axis])
            left[axis] = math.floor(end[axis]) - cell[axis]
            per_cell[axis] = 1 / abs(end[axis] - start[axis])
            ahead = abs(cell[axis] + (left[axis] > 0) - start[axis])
            next_face[axis] = ahead * per_cell[axis] if left[axis] else np.inf
        while cells[cell[0], cell[1], cell[2]] == FREE:
            axis = 0 if next_face[0] <= next_face[1] else 1
            axis = axis if next_face[axis] <= next_face[2] else 2
            if not left[axis]:
                clear[line] = True
                break
            step = 1 if left[axis] > 0 else -1
            cell[axis] += step
            left[axis] -= step
            next_face[axis] = next_face[axis] + per_cell[axis] if left[axis] else np.inf
    return clear
