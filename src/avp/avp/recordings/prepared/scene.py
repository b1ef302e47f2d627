"""A prepared scene: a folder with `scene.json` and numbered pieces."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from avp.files import atomic_path
from avp.recordings.prepared.piece import Piece, PreparedFrame

FRAMES_A_PIECE = 10  # the papers' active-sequence; also the most work that an interruption loses
_DESCRIPTION = "scene.json"


class Description(BaseModel, frozen=True):
    format_version: Literal[1] = 1
    name: str
    model: str | None  # the keypoint network; None where the keypoints came from elsewhere
    fps: float
    frames: int
    simulated: bool = False
    split: Literal["train", "val", "test"] | None = None


class Scene:
    """Frames stay packed in memory, and are unpacked each time that they are asked for."""

    def __init__(self, description: Description, pieces: Sequence[Piece]) -> None:
        self.description = description
        self.pieces = pieces

    @classmethod
    def of(cls, description: Description, frames: Sequence[PreparedFrame]) -> Scene:
        starts = range(0, len(frames), FRAMES_A_PIECE)
        return cls(description, [Piece.of(frames[start : start + FRAMES_A_PIECE]) for start in starts])

    @classmethod
    def read(cls, folder: Path) -> Scene:
        description = Description.model_validate_json((folder / _DESCRIPTION).read_bytes())
        count = -(-description.frames // FRAMES_A_PIECE)
        return cls(description, [Piece.read(piece_path(folder, number)) for number in range(count)])

    def write(self, folder: Path) -> None:
        for number, piece in enumerate(self.pieces):
            piece.write(piece_path(folder, number))
        with atomic_path(folder / _DESCRIPTION) as partial:
            partial.write_text(self.description.model_dump_json(indent=2))

    def __len__(self) -> int:
        return self.description.frames

    def frames(self, start: int = 0, stop: int | None = None) -> list[PreparedFrame]:
        places = (divmod(index, FRAMES_A_PIECE) for index in range(len(self))[start:stop])
        return [self.pieces[piece].frame(index) for piece, index in places]


def piece_path(folder: Path, number: int) -> Path:
    return folder / f"{number:06d}.npz"


def read_scenes(paths: Sequence[Path]) -> list[Scene]:
    """The scenes in these folders, each of which is a scene or holds some."""
    found = (
        file for path in paths for file in sorted([*path.glob(_DESCRIPTION), *path.glob(f"*/{_DESCRIPTION}")])
    )
    return [Scene.read(file.parent) for file in found]
