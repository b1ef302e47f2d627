"""Writes a reconstruction in the format that a path's suffix names."""

from collections.abc import Callable
from pathlib import Path
from pkgutil import resolve_name

from avp.errors import InputError
from avp.pipeline.reconstruct import Reconstruction
from avp.recordings.exports import WRITERS


def write_output(
    path: Path, result: Reconstruction, on_frame: Callable[[], None] = lambda: None
) -> list[Path]:
    """Returns the files written, `path` first. Only a video takes long enough to call `on_frame`."""
    suffix = path.suffix.lower()
    arguments = {".mp4": (result.recording, result.frames, on_frame), ".html": (result,)}
    try:
        return resolve_name(WRITERS[suffix])(path, *arguments.get(suffix, (result.frames,))) or [path]
    except OSError as error:  # that of a full disk names no file
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    except InputError as error:
        raise InputError(f"Cannot write {path}: {error}") from error
