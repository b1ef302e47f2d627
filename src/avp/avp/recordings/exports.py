"""Results as `.npz` and `.csv`, and the checks on any output's path."""

import csv
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from math import prod
from pathlib import Path

import numpy as np

from avp.errors import InputError
from avp.files import atomic_path
from avp.geometry.skeleton import JOINT_COUNT, JOINT_NAMES, Skeletons
from avp.recordings.video import is_result

FORMAT_VERSION = 1
#: By suffix, in the order of writing: the surest first, the slowest last. Each is imported when it is used.
WRITERS = {
    ".npz": "avp.recordings.exports:write_npz",
    ".csv": "avp.recordings.exports:write_csv",
    ".html": "avp.pipeline.report:write_report",
    ".trc": "avp.recordings.trc:write_trc",
    ".c3d": "avp.recordings.c3d:write_c3d",
    ".mp4": "avp.recordings.overlay:write_overlay",
}
_DEFLATE_LEVEL = 4  # packs absent tracks 700 to 1; level 1 reaches 190, and higher ones gain nothing
_PER_TRACK = {"joints": (JOINT_COUNT, 3), "covariance": (JOINT_COUNT, 3, 3)}


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse, before the long work, an output that cannot be written or that would replace footage."""
    if path.suffix.lower() not in WRITERS:
        raise InputError(f"Cannot write {path}: the suffix must be one of {', '.join(WRITERS)}.")
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if path.exists() and any(path.samefile(source) for source in inputs):
        raise InputError(f"Cannot write {path}: it is part of the recording. Choose another name.")
    if path.suffix.lower() == ".mp4" and path.exists() and path.stat().st_size and not is_result(path):
        raise InputError(
            f"Cannot write {path}: avp did not draw that video, so it may be footage. "
            "Choose another name, or remove it."
        )
    folder = existing_folder(path)
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {folder}: {error.strerror}.") from error


def existing_folder(path: Path) -> Path:
    """The nearest folder above an output that exists already."""
    return next(parent for parent in path.absolute().parents if parent.exists())


def track_ids(frames: Sequence[Skeletons]) -> np.ndarray:
    return np.array(sorted({track for frame in frames for track in frame.ids.tolist()}), dtype=np.int64)


def by_track(frame: Skeletons, key: str, ids: np.ndarray) -> np.ndarray:
    """A frame's joints or covariance, for each of the rising `ids`; NaN where absent."""
    row = np.full((len(ids), *_PER_TRACK[key]), np.nan, dtype="<f8")
    row[np.searchsorted(ids, frame.ids)] = getattr(frame, key)
    return row


def write_npz(path: Path, frames: Sequence[Skeletons]) -> None:
    """A row for each frame and a column for each track, NaN where absent."""
    ids = track_ids(frames)
    small = {
        "stamps": np.fromiter((frame.stamp for frame in frames), float),
        "track_ids": ids,
        "joint_names": np.array(JOINT_NAMES),
        "format_version": np.array(FORMAT_VERSION),
    }
    with (
        atomic_path(path) as partial,
        zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=_DEFLATE_LEVEL) as archive,
    ):
        for key, array in small.items():
            with archive.open(f"{key}.npy", "w") as file:
                np.save(file, array, allow_pickle=False)
        # Row by row: with many passers-by the table is mostly NaN, and far larger than the result.
        for key, shape in _PER_TRACK.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as file:
                header = {"descr": "<f8", "fortran_order": False, "shape": (len(frames), len(ids), *shape)}
                np.lib.format.write_array_header_1_0(file, header)
                for frame in frames:
                    file.write(by_track(frame, key, ids).tobytes())


def read_npz(path: Path) -> list[Skeletons]:
    """What `write_npz` wrote, in the memory of the people present alone. Velocities are not kept: zero."""
    frames = []
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            if (version := archive["format_version"].tolist()) != FORMAT_VERSION:
                raise InputError(f"its format_version is {version}, and this avp reads {FORMAT_VERSION}.")
            stamps, ids = archive["stamps"].ravel(), archive["track_ids"].ravel()
            tables = [_rows(path, key, len(stamps), len(ids)) for key in _PER_TRACK]
            for stamp, joints, covariance in zip(stamps.tolist(), *tables, strict=True):
                here = np.isfinite(joints).any(axis=(1, 2))
                velocity = np.zeros((here.sum(), 3))
                frames.append(Skeletons(float(stamp), ids[here], joints[here], covariance[here], velocity))
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"Cannot read the result {path}: {error}") from error
    return frames


def _rows(path: Path, key: str, frames: int, tracks: int) -> Iterator[np.ndarray]:
    row_shape = (tracks, *_PER_TRACK[key])
    with zipfile.ZipFile(path) as archive, archive.open(f"{key}.npy") as file:
        np.lib.format.read_magic(file)
        shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(file)
        if shape != (frames, *row_shape):
            raise InputError("the shapes of its arrays disagree.")
        if fortran_order or dtype.kind != "f":
            raise InputError(f"its {key} must be floats in C order.")
        for _ in range(frames):
            yield np.frombuffer(file.read(prod(row_shape) * dtype.itemsize), dtype).reshape(row_shape)


def write_csv(path: Path, frames: Sequence[Skeletons]) -> None:
    """A line for each joint. `sigma` is the root mean square of its standard deviations along x, y and z."""
    with atomic_path(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(("stamp", "track_id", "joint", "x", "y", "z", "sigma"))
        for frame in frames:
            people = np.concatenate([frame.joints, frame.sigma[..., None]], axis=-1)
            for index in np.argsort(frame.ids):
                writer.writerows(
                    (f"{frame.stamp:.6f}", frame.ids[index], name, *(f"{value:.6f}" for value in values))
                    for name, values in zip(JOINT_NAMES, people[index].tolist(), strict=True)
                )
