"""A result at one constant rate, as the formats of motion capture need it."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from avp.errors import InputError
from avp.geometry.skeleton import JOINT_COUNT, Skeletons

_log = logging.getLogger(__name__)

_LONGEST_BRIDGE = 0.25  # s; dropped frames are interpolated up to here, after which a limb may be anywhere
_SAME_INSTANT = 0.25  # periods by which a stamp may miss a row, and still stand for it at a track's end
_MOST_ROWS_A_FRAME, _SPARE_ROWS = 20, 100_000  # beyond these a clock has jumped, and would fill the disk


@dataclass
class Presence:
    """A track's first and last frame, and how many it is in."""

    first: int
    last: int
    count: int = 0


def presences(frames: Sequence[Skeletons]) -> tuple[np.ndarray, dict[int, Presence]]:
    """Each frame's stamp, and the tracks in the order in which they appear."""
    stamps, tracks = np.empty(len(frames)), dict[int, Presence]()
    for index, frame in enumerate(frames):
        stamps[index] = frame.stamp
        for track in frame.ids.tolist():
            presence = tracks.setdefault(track, Presence(index, index))
            presence.last, presence.count = index, presence.count + 1
    return stamps, tracks


class MarkerTable:
    """Rows a constant period apart, from the first frame's stamp. Each is read from `frames` on demand."""

    def __init__(self, frames: Sequence[Skeletons]) -> None:
        stamps, self.tracks = presences(frames)
        if not len(stamps):
            raise InputError("there are no frames.")
        steps = np.diff(stamps)
        if not (steps > 0).all():
            raise InputError("the frames' stamps do not rise.")
        self.start, self._times = float(stamps[0]), stamps - stamps[0]
        periods = int(np.round(steps / np.median(steps)).sum()) if len(steps) else 0
        if periods > _MOST_ROWS_A_FRAME * len(stamps) + _SPARE_ROWS:
            raise InputError(
                f"the stamps jump by {steps.max():.0f} s after frame {steps.argmax() + 1}, and this format "
                "has a constant rate. Write a .npz or .csv."
            )
        self.rate = periods / float(self._times[-1]) if periods else 1.0
        self.rows = range(periods + 1)
        self._frame = lru_cache(2)(frames.__getitem__)

    def rows_of(self, tracks: Sequence[int]) -> range:
        """From the first one's arrival until the last one leaves."""
        first = self._times[min(self.tracks[track].first for track in tracks)] * self.rate
        last = self._times[max(self.tracks[track].last for track in tracks)] * self.rate
        start = int(np.ceil(first - _SAME_INSTANT))
        return range(start, max(int(last + _SAME_INSTANT), start) + 1)

    def row(self, row: int, tracks: Sequence[int]) -> np.ndarray:
        """(tracks, 17, 4): x, y, z and sigma in metres; NaN where a track is absent."""
        time = row / self.rate
        after = min(int(np.searchsorted(self._times, time)), len(self._times) - 1)
        before = max(after - 1, 0)
        early, late = self._people(before, tracks), self._people(after, tracks)
        since, until = time - self._times[before], self._times[after] - time
        nearest = early if since < until else late
        if min(since, abs(until)) * self.rate > _SAME_INSTANT:
            nearest = np.full_like(nearest, np.nan)
        if not 0 < since + until <= max(_LONGEST_BRIDGE, 1.5 / self.rate):
            return nearest
        between = early + (late - early) * since / (since + until)
        return np.where(np.isnan(between), nearest, between)

    def _people(self, index: int, tracks: Sequence[int]) -> np.ndarray:
        frame, people = self._frame(index), np.full((len(tracks), JOINT_COUNT, 4), np.nan)
        for place, track in enumerate(frame.ids.tolist()):
            if track in tracks:
                person = people[tracks.index(track)]
                person[:, :3], person[:, 3] = frame.joints[place], frame.sigma[place]
        return people


def sibling(path: Path, kind: str, number: int) -> Path:
    """Where a result goes on that does not fit one file: `poses.track7.trc`."""
    return path.with_name(f"{path.stem}.{kind}{number}{path.suffix}")


def warn_of_leftovers(path: Path, kind: str, written: Sequence[Path]) -> None:
    """An earlier result's siblings would pass for this one's. They are the user's to delete."""
    if old := sorted(file.name for file in _siblings(path, kind) if file not in written):
        _log.warning("Left from an earlier result, and no part of %s: %s.", path.name, ", ".join(old))


def _siblings(path: Path, kind: str) -> Iterator[Path]:
    pattern = re.compile(rf"{re.escape(path.stem)}\.{kind}\d+{re.escape(path.suffix)}")
    return (file for file in path.parent.iterdir() if pattern.fullmatch(file.name))
