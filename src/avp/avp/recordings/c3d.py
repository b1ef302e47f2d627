"""Results as C3D: everyone in one file while they fit, in millimetres, with z up."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import c3d
import numpy as np

from avp.files import atomic_path
from avp.geometry.skeleton import JOINT_COUNT, JOINT_NAMES, Skeletons
from avp.recordings.marker_table import MarkerTable, sibling, warn_of_leftovers

# Beyond these two, vendors extend the format in ways that do not agree.
MOST_PEOPLE = 255 // JOINT_COUNT  # the number of labels is one byte
MOST_FRAMES = 65_534  # their number has 16 bits, and all ones means "look elsewhere"
_NO_ANALOG = np.zeros((0, 0))
_NOBODY = -1  # no track has this id


def write_c3d(path: Path, frames: Sequence[Skeletons]) -> list[Path]:
    """What does not fit `path` goes on in numbered files beside it. Returns them all."""
    parts = list(_parts(MarkerTable(frames)))
    paths = [path, *(sibling(path, "part", number) for number in range(2, len(parts) + 1))]
    with ExitStack() as together:
        for destination, part in zip(paths, parts, strict=True):
            _write(together.enter_context(atomic_path(destination)), part)
    warn_of_leftovers(path, "part", paths)
    return paths


@dataclass(frozen=True)
class _Part:
    """One file's frames as the writer takes them, each made when it is asked for."""

    table: MarkerTable
    tracks: list[int]
    rows: range

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> tuple[np.ndarray, np.ndarray]:
        markers = 1000 * self.table.row(self.rows[index], self.tracks).reshape(-1, 4)
        present = np.isfinite(markers[:, :3]).all(axis=1)
        # A residual is one byte. 0 would mean "not measured", and -1 means "absent".
        residuals = np.where(present, np.nan_to_num(markers[:, 3]).clip(1, 255), -1)
        return np.column_stack([markers[:, :3], residuals, np.zeros(len(markers))]), _NO_ANALOG


def _parts(table: MarkerTable) -> Iterator[_Part]:
    everyone = list(table.tracks) or [_NOBODY]
    for first in range(0, len(everyone), MOST_PEOPLE):
        tracks = everyone[first : first + MOST_PEOPLE]
        rows = table.rows if len(everyone) <= MOST_PEOPLE else table.rows_of(tracks)
        for start in range(0, len(rows), MOST_FRAMES):
            yield _Part(table, tracks, rows[start : start + MOST_FRAMES])


def _write(path: Path, part: _Part) -> None:
    writer = c3d.Writer(point_rate=part.table.rate, point_units="mm")
    prefixes = [f"track{track}:" for track in part.tracks] if len(part.table.tracks) > 1 else [""]
    writer.set_point_labels([prefix + joint for prefix in prefixes for joint in JOINT_NAMES])
    writer.set_screen_axis("+X", "+Z")
    stamp = f"{part.table.start + part.rows.start / part.table.rate:.6f}"  # text, as its floats have 32 bits
    writer.get_create("AVP").add_str("FIRST_STAMP", "Of the first frame, in seconds", stamp, len(stamp))
    writer._frames = part  # `add_frames` would hold them all in memory
    with path.open("wb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No analog data")
        writer.write(file)
