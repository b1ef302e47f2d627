"""Results as TRC, the marker files of OpenSim: one person a file, in metres, with y up."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from avp.files import atomic_path
from avp.geometry.skeleton import JOINT_COUNT, JOINT_NAMES, Skeletons
from avp.recordings.marker_table import MarkerTable, sibling, warn_of_leftovers

_NOBODY = -1  # no track has this id
_COORDINATES = "\t%.6f" * (3 * JOINT_COUNT)


def write_trc(path: Path, frames: Sequence[Skeletons]) -> list[Path]:
    """`path` gets whoever is there longest, and each other track a file beside it. Returns them all."""
    table = MarkerTable(frames)
    # With nobody, the rows are all NaN: OpenSim's reader never returns from a file that has none.
    main, *others = sorted(table.tracks, key=lambda track: -table.tracks[track].count) or [_NOBODY]
    files = {path: main} | {sibling(path, "track", track): track for track in sorted(others)}
    with ExitStack() as together:
        for destination, track in files.items():
            partial = together.enter_context(atomic_path(destination))
            with partial.open("w", encoding="ascii", newline="") as file:
                file.writelines(f"{line}\n" for line in _lines(table, track))
    warn_of_leftovers(path, "track", list(files))
    return list(files)


def _lines(table: MarkerTable, track: int) -> Iterator[str]:
    rows, rate = table.rows if track == _NOBODY else table.rows_of([track]), f"{table.rate:.6f}"
    # OpenSim wants exactly these, in this order.
    header = {
        "DataRate": rate,
        "CameraRate": rate,
        "NumFrames": len(rows),
        "NumMarkers": JOINT_COUNT,
        "Units": "m",
        "OrigDataRate": rate,
        "OrigDataStartFrame": rows.start + 1,
        "OrigNumFrames": len(rows),
    }
    yield f"PathFileType\t4\t(X/Y/Z)\t{'nobody' if track == _NOBODY else f'track{track}'}.trc"
    yield "\t".join(header)
    yield "\t".join(map(str, header.values()))
    yield "Frame#\tTime\t" + "\t\t\t".join(JOINT_NAMES) + "\t\t"
    yield "\t\t" + "\t".join(f"{axis}{marker}" for marker in range(1, JOINT_COUNT + 1) for axis in "XYZ")
    yield ""
    for row in rows:
        x, y, z, _ = table.row(row, [track])[0].T
        # Not blanks: readers that split at white space would shift the later markers.
        numbers = (_COORDINATES % tuple(np.stack([x, z, -y], axis=-1).flat)).replace("nan", "NaN")
        yield f"{row + 1}\t{row / table.rate:.6f}{numbers}"
