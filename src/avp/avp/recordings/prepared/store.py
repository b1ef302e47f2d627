"""Writing into a folder of prepared scenes, so that a run may be killed at any moment and taken up again."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from avp.errors import InputError
from avp.recordings.prepared.description import Description
from avp.recordings.prepared.piece import Piece, PreparedFrame
from avp.recordings.prepared.scene import DESCRIPTION, UNFINISHED, piece_path

_log = logging.getLogger(__name__)

_LOCK = ".lock"
_LOCK_POLL = 0.25  # s


@contextmanager
def locked(store: Path, while_waiting: Callable[[], object]) -> Iterator[None]:
    """One run at a time. The system frees the lock of a run that is killed."""
    if store.exists() and not store.is_dir():
        raise InputError(f"{store} is a file. Name a folder.")
    if (store / DESCRIPTION).exists() or (store / UNFINISHED).exists():
        raise InputError(f"{store} is a scene. Name the folder that holds it, or another.")
    store.mkdir(parents=True, exist_ok=True)
    lock, told = FileLock(store / _LOCK), False
    while not lock.is_locked:
        try:
            lock.acquire(_LOCK_POLL)
        except Timeout:
            if not told:
                _log.warning("Another run is preparing into %s. Waiting for it.", store)
            told = True
            while_waiting()
    try:
        yield
    finally:
        lock.release()


def check_origin(folder: Path, found: dict[str, str], wanted: dict[str, str]) -> None:
    if changed := [key for key in {**wanted, **found} if found.get(key) != wanted.get(key)]:
        raise InputError(
            f"{folder} was prepared from something else. What differs: {', '.join(changed)}. "
            "Prepare into another folder, or delete that one."
        )


def check_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.glob("[!.]*"))):
        raise InputError(f"{folder} holds something else. Prepare into another folder.")


class SceneWriter:
    """Fills a scene's folder piece by piece, in any order, under the store's lock.

    Making one changes nothing on disk. `plan` gives the number of pieces, and the origin.
    """

    def __init__(self, folder: Path, plan: Description) -> None:
        self.folder, self._plan = folder, plan
        self._lengths: dict[int, int] = {}
        self._count = plan.pieces or 0
        earlier = next(
            (folder / name for name in (DESCRIPTION, UNFINISHED) if (folder / name).exists()), None
        )
        if earlier is None:
            check_unused(folder)
            return
        found = Description.read(earlier)
        check_origin(folder, found.origin, plan.origin)
        if found.split and plan.split not in (None, found.split):
            _log.warning("%s moves from the %s split to %s.", folder, found.split, plan.split)
        self._plan = plan.model_copy(update={"split": plan.split or found.split})
        for number in range(self._count):
            with suppress(InputError):  # missing, or damaged as by a power cut: it is made again
                self._lengths[number] = len(Piece.read(piece_path(folder, number)))

    @property
    def missing(self) -> list[int]:
        return [number for number in range(self._count) if number not in self._lengths]

    @property
    def frames(self) -> int:
        return sum(self._lengths.values())

    def begin(self) -> None:
        for leftover in self.folder.glob(".*.partial.*"):
            leftover.unlink()
        if self.missing:
            self._plan.write(self.folder / UNFINISHED)
            (self.folder / DESCRIPTION).unlink(missing_ok=True)
        else:
            self._finish()

    def add(self, number: int, frames: Sequence[PreparedFrame]) -> None:
        Piece.of(frames).write(piece_path(self.folder, number))
        self._lengths[number] = len(frames)
        if len(self._lengths) == self._count:
            self._finish()

    def _finish(self) -> None:
        if not self.frames:
            raise InputError(f"No frame of {self._plan.name} could be read.")
        self._plan.model_copy(update={"frames": self.frames}).write(self.folder / DESCRIPTION)
        (self.folder / UNFINISHED).unlink(missing_ok=True)
