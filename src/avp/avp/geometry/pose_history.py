"""Where a moving frame was at a past instant."""

from bisect import bisect_left

import numpy as np

from avp.geometry.transforms import interpolate


class PoseHistory:
    """The last few seconds of a frame's poses, to look one up at an image's stamp."""

    def __init__(self, keep: float = 5.0, longest_gap: float = 0.5) -> None:
        self._keep = keep
        self._longest_gap = longest_gap
        self._stamps: list[float] = []
        self._poses: list[np.ndarray] = []

    @property
    def newest_stamp(self) -> float:
        return self._stamps[-1] if self._stamps else -np.inf

    def add(self, stamp: float, pose: np.ndarray) -> None:
        if stamp < self.newest_stamp - self._keep:  # the clock jumped back, as when a bag loops
            self._stamps.clear()
            self._poses.clear()
        index = bisect_left(self._stamps, stamp)
        self._stamps.insert(index, stamp)
        self._poses.insert(index, pose)
        expired = bisect_left(self._stamps, self.newest_stamp - self._keep)
        del self._stamps[:expired], self._poses[:expired]

    def at(self, stamp: float) -> np.ndarray | None:
        """The interpolated pose; None before the first, after the last, or in a gap."""
        after = bisect_left(self._stamps, stamp)
        if after == len(self._stamps):
            return None
        if self._stamps[after] == stamp:
            return self._poses[after]
        if after == 0:
            return None
        start, end = self._stamps[after - 1 : after + 1]
        if end - start > self._longest_gap:
            return None
        return interpolate(self._poses[after - 1], self._poses[after], (stamp - start) / (end - start))
