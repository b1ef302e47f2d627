"""A Rauch-Tung-Striebel smoother over the filter's tracks, for recordings, in bounded memory."""

from collections.abc import Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from avp.compiled import helper, kernel
from avp.fusion.existence import LONGEST_ABSENCE, is_believed
from avp.fusion.motion import advance, predict
from avp.fusion.records import Record
from avp.fusion.report import describe
from avp.fusion.state import BODY, LEGS, SIZE, mirror
from avp.geometry.skeleton import Skeletons

_POSE_HORIZON = 1.0  # s; later frames still say who was there, but next to nothing about their pose
_MOST_FRAMES_AHEAD = 200  # each takes 57 kB a person, which matters at high frame rates


class Smoother:
    """Takes the filter's tracks frame by frame, and gives the frames back once their future is known.

    Hindsight also settles who was there: a person appears at their first sighting rather than when they
    were confirmed, and leaves at their last rather than coasting on.
    """

    def __init__(self, tuning: np.ndarray) -> None:
        self._tuning = tuning
        self._frames: list[tuple[float, np.ndarray]] = []

    def add(self, stamp: float, tracks: np.ndarray) -> list[Skeletons]:
        self._frames.append((stamp, tracks))
        # Two lags at a time, so that no frame is gone over more than twice.
        half = len(self._frames) // 2
        if half >= _MOST_FRAMES_AHEAD or stamp - self._frames[half][0] > LONGEST_ABSENCE:
            return self._release(half)
        return []

    def finish(self) -> list[Skeletons]:
        return self._release(len(self._frames)) if self._frames else []

    def _release(self, count: int) -> list[Skeletons]:
        with threadpool_limits(1, "blas"):  # on matrices this small, threads only spin
            released = list(self._backward(count))[::-1]
        del self._frames[:count]
        return released

    def _backward(self, count: int) -> Iterator[Skeletons]:
        """The first `count` frames, last to first."""
        later = self._frames[0][1][:0]
        horizon = self._frames[count - 1][0] + _POSE_HORIZON
        for index in reversed(range(len(self._frames))):
            stamp, tracks = self._frames[index]
            last = index == len(self._frames) - 1
            later = _smooth(tracks, later, last, stamp < horizon, self._tuning)
            if index < count:
                # A track that inherits an id may have begun before the other ended.
                _, people = np.unique(later["id"], return_index=True)
                yield Skeletons(stamp, *describe(later, people, self._tuning))


@kernel
def _smooth(
    filtered: np.ndarray, later: np.ndarray, last: bool, with_poses: bool, tunings: np.ndarray
) -> np.ndarray:
    """The people of one frame, given those of the next. In the `last`, who is missing may yet come back."""
    tracks = filtered.copy()
    keep = np.zeros(len(tracks), np.bool_)
    for index in range(len(tracks)):
        track = tracks[index]
        keep[index] = track.id != 0 and is_believed(track) and (last or track.last_seen == track.stamp)
        for other in range(len(later)):
            future = later[other]
            if future.serial == track.serial:
                keep[index], track.id = True, future.id
                for part in (BODY, LEGS):
                    if future.mirrored[part] != track.mirrored[part]:
                        mirror(track, part)
                if with_poses:
                    _pull_towards(track, tracks[index : index + 1].copy(), future, tunings)
    return tracks[keep]


@helper
def _pull_towards(track: Record, copy: np.ndarray, future: Record, tunings: np.ndarray) -> None:
    n = SIZE  # the rest of the state is zero between frames
    shared = track.covariance.copy()
    advance(shared, future.stamp - track.stamp, tunings[track.from_robot])
    predict(copy, future.stamp, tunings)
    predicted = copy[0]
    gain = np.ascontiguousarray(np.linalg.solve(predicted.covariance[:n, :n], shared[:n, :n]).T)
    step = gain @ (future.mean[:n] - predicted.mean[:n])
    change = gain @ (future.covariance[:n, :n] - predicted.covariance[:n, :n]) @ gain.T
    for i in range(n):
        track.mean[i] += step[i]
        for j in range(n):
            track.covariance[i, j] += tunings[0].hindsight_share * change[i, j]
