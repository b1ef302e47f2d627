"""Atomic file writing."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from avp.errors import InputError


@contextmanager
def atomic_path(destination: Path) -> Iterator[Path]:
    """Yield a path to write to, which replaces `destination` only if the block succeeds.

    The path keeps the suffix, because some writers pick their format by it.
    """
    destination.parent.mkdir(parents=True, exist_ok=True)
    partial = destination.with_name(f".{destination.stem}.{os.getpid()}.partial{destination.suffix}")
    try:
        yield partial
        partial.replace(destination)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_folder(destination: Path) -> Iterator[Path]:
    """Yield a folder to fill, which becomes `destination` only if the block succeeds and nothing is lost."""
    target = destination.resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{destination} already holds something. Name a new or empty folder.")
    if target == Path.cwd() or target.is_mount():
        raise InputError(f"{destination} is in use, as a working folder or a mount. Name a folder inside it.")
    partial = target.with_name(f".{target.name}.{os.getpid()}.partial")
    partial.mkdir(parents=True)
    try:
        yield partial
        partial.rename(target)  # fails if something has come into it meanwhile
    finally:
        shutil.rmtree(partial, ignore_errors=True)
