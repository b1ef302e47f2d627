"""A prepared scene: a folder with `scene.json` and numbered pieces."""

from __future__ import annotations

import logging
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from pathlib import Path

from avp.errors import InputError
from avp.recordings.names import listed
from avp.recordings.prepared.description import Description
from avp.recordings.prepared.piece import Piece, PreparedFrame

_log = logging.getLogger(__name__)

FRAMES_A_PIECE = 10  # the papers' active-sequence; also the most work that an interruption loses
DESCRIPTION = "scene.json"  # written last
UNFINISHED = "unfinished.json"  # stands in for it until then
_KEPT_PIECES = 256  # of all scenes together; about 250 MB of Panoptic's, which has 1100


class StoredPiece:
    """A piece that is checked at once, and stays on disk unless it was used lately."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._version = _version(self._path)
        self._length = len(self._loaded())

    def __len__(self) -> int:
        return self._length

    def frame(self, index: int) -> PreparedFrame:
        return self._loaded().frame(index)

    def write(self, path: Path) -> None:
        self._loaded().write(path)

    def _loaded(self) -> Piece:
        return _load(self._path, self._version)


def _version(path: Path) -> tuple[int, ...]:
    status = path.stat() if path.exists() else None
    return (status.st_ino, status.st_size, status.st_mtime_ns) if status else ()


@lru_cache(_KEPT_PIECES)
def _load(path: Path, version: tuple[int, ...]) -> Piece:
    if _version(path) != version:
        raise InputError(f"{path} was changed or removed while it was in use.")
    return Piece.read(path)


class Scene:
    """Frames stay packed, and are unpacked each time that they are asked for."""

    def __init__(self, description: Description, pieces: Sequence[Piece | StoredPiece]) -> None:
        self.description = description
        self.pieces = pieces
        self._starts = [0, *accumulate(map(len, pieces))]

    @classmethod
    def of(cls, description: Description, frames: Sequence[PreparedFrame]) -> Scene:
        starts = range(0, len(frames), FRAMES_A_PIECE)
        return cls(description, [Piece.of(frames[start : start + FRAMES_A_PIECE]) for start in starts])

    @classmethod
    def read(cls, folder: Path) -> Scene:
        if _is_unfinished(folder):
            raise InputError(f"{folder} is unfinished. Run the same `avp prepare` again.")
        description = Description.read(folder / DESCRIPTION)
        count = description.pieces or -(-description.frames // FRAMES_A_PIECE)
        scene = cls(description, [StoredPiece(piece_path(folder, number)) for number in range(count)])
        if len(scene) != description.frames:
            raise InputError(
                f"{folder} has {len(scene)} frames, and its {DESCRIPTION} says {description.frames}."
            )
        return scene

    def write(self, folder: Path) -> None:
        (folder / DESCRIPTION).unlink(missing_ok=True)  # or it would vouch for a mix of old and new pieces
        for number, piece in enumerate(self.pieces):
            piece.write(piece_path(folder, number))
        counts = {"frames": len(self), "pieces": len(self.pieces)}
        self.description.model_copy(update=counts).write(folder / DESCRIPTION)

    def __len__(self) -> int:
        return self._starts[-1]

    def frames(self, start: int = 0, stop: int | None = None) -> list[PreparedFrame]:
        places = ((bisect_right(self._starts, index) - 1, index) for index in range(len(self))[start:stop])
        return [self.pieces[piece].frame(index - self._starts[piece]) for piece, index in places]

    def part(self, start: int, stop: int) -> Scene:
        """Only the pieces at its ends are unpacked: the others are shared, and stay on disk."""
        pieces: list[Piece | StoredPiece] = []
        for piece, (first, end) in zip(self.pieces, pairwise(self._starts), strict=True):
            if start <= first and end <= stop:
                pieces.append(piece)
            elif frames := self.frames(max(start, first), min(stop, end)):
                pieces.append(Piece.of(frames))
        changes = {"name": f"{self.description.name}[{start}:{stop}]", "frames": stop - start}
        return Scene(self.description.model_copy(update=changes), pieces)


def piece_path(folder: Path, number: int) -> Path:
    return folder / f"{number:06d}.npz"


def read_scenes(paths: Sequence[Path]) -> list[Scene]:
    """The finished scenes in these folders, each of which is a scene or holds some."""
    for path in paths:
        if not path.is_dir():
            raise InputError(f"There is no folder {path}.")
    if unfinished := list(filter(_is_unfinished, folders_with(UNFINISHED, paths))):
        names = listed(folder.name for folder in unfinished)
        _log.warning("Leaving out unfinished scenes: %s. Run the same `avp prepare` again.", names)
    return [Scene.read(folder) for folder in folders_with(DESCRIPTION, paths)]


def folders_with(name: str, paths: Sequence[Path]) -> list[Path]:
    """Those of `paths`, and of the folders in them, that hold this file. None comes twice."""
    files = (file for path in paths for file in sorted([*path.glob(name), *path.glob(f"*/{name}")]))
    return list(dict.fromkeys(file.parent.resolve() for file in files))


def _is_unfinished(folder: Path) -> bool:
    return (folder / UNFINISHED).exists() and not (folder / DESCRIPTION).exists()
