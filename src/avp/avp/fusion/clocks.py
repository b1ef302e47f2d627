"""Which views count, going by their cameras' stamps."""

from __future__ import annotations

import logging
import math
from copy import copy

from avp.fusion.existence import LONGEST_ABSENCE

#: s by which a view may be older than the newest, and still count.
LATEST_VIEW = 0.5


class Clocks:
    def __init__(self) -> None:
        self.camera_numbers: dict[str, int] = {}
        self._stamps: dict[str, float] = {}  # each camera's last
        self._dropping_since = math.inf  # the first stamp of an unbroken run of late views
        self._warnings: set[tuple[str, str]] = set()

    def fork(self) -> Clocks:
        fork = copy(self)
        fork.camera_numbers, fork._stamps = self.camera_numbers.copy(), self._stamps.copy()
        return fork

    def jumped_back(self, camera: str, stamp: float) -> bool:
        """Whether time has started again: a bag has looped, or one wild stamp has left all others behind."""
        own_jump = stamp < self._stamps.get(camera, -math.inf) - LATEST_VIEW
        if own_jump or stamp - self._dropping_since > LONGEST_ABSENCE:
            self._stamps.clear()
            self._dropping_since = math.inf
            return True
        return False

    def admit(self, camera: str, stamp: float, newest: float) -> bool:
        self.camera_numbers.setdefault(camera, len(self.camera_numbers))
        if not math.isfinite(stamp) or stamp == self._stamps.get(camera):
            self._warn(camera, "stuck", f"its stamp {stamp} does not advance")
            return False
        self._stamps[camera] = stamp
        if stamp < newest - LATEST_VIEW:
            self._dropping_since = min(self._dropping_since, stamp)
            self._warn(
                camera,
                "late",
                f"they are {newest - stamp:.3g} s behind another camera's (limit {LATEST_VIEW} s)",
            )
            return False
        self._dropping_since = math.inf
        return True

    def live_cameras(self, newest: float) -> int:
        return sum([newest - stamp <= LONGEST_ABSENCE for stamp in self._stamps.values()])

    def _warn(self, camera: str, kind: str, reason: str) -> None:
        if (camera, kind) not in self._warnings:
            self._warnings.add((camera, kind))
            logging.getLogger(__name__).warning(f"Views of camera {camera} are dropped: {reason}.")
