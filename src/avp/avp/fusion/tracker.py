"""The filter: takes views one at a time or together, at any stamps, and keeps everyone's 3d pose."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from itertools import groupby
from operator import attrgetter

import numpy as np

from avp.fusion.birth import Births
from avp.fusion.clocks import LATEST_VIEW, Clocks
from avp.fusion.existence import survivors
from avp.fusion.identities import Identities
from avp.fusion.instant import Instant
from avp.fusion.motion import predict
from avp.fusion.observation import Observation
from avp.fusion.odometry import Odometer
from avp.fusion.report import describe_believed
from avp.fusion.state import TRACK
from avp.fusion.tuning import FROM_A_ROBOT, Tuning, packed
from avp.geometry.skeleton import Skeletons

_FRESH = 1.0  # s for which an unconfirmed track is worth a second look
_NO_TRACKS = np.zeros(0, TRACK)
_STAMP = attrgetter("stamp")


class Tracker:
    """Follows any number of people, given no head count and no identities."""

    def __init__(
        self, floor: float | None = None, tuning: Tuning | None = None, robot_tuning: Tuning = FROM_A_ROBOT
    ) -> None:
        """`floor` is its height in metres, where that is known to a centimetre or two."""
        self.tuning = packed(tuning or Tuning(), robot_tuning)
        self._births = Births(floor, self.tuning)
        self._instants: deque[Instant] = deque()
        self._identities = Identities()
        self._clocks = Clocks()
        self._odometers: dict[str, Odometer] = {}

    @property
    def stamp(self) -> float:
        """Of the newest view."""
        return self._instants[-1].stamp if self._instants else -np.inf

    @property
    def tracks(self) -> np.ndarray:
        """The full state after the newest view, as TRACK records."""
        return self._instants[-1].tracks if self._instants else _NO_TRACKS

    def update(self, observations: Sequence[Observation]) -> None:
        """Fuse views. A late one is put in its place, and the views after it are fused again."""
        before = self.tracks
        waiting = [self._steadied(observation) for observation in observations if self._admit(observation)]
        if not waiting:
            return
        oldest = min(map(_STAMP, waiting))
        replaying = self.stamp > oldest
        while self.stamp > oldest:
            waiting += self._instants.pop().observations
        for stamp, group in groupby(sorted(waiting, key=_STAMP), _STAMP):
            if stamp > self.stamp:
                self._instants.append(Instant(float(stamp), stamp - self.stamp, self.tracks, self.tuning))
            instant = self._instants[-1]
            needs_id = instant.add(list(group), self._clocks, self._identities, self._births)
            if replaying:
                self._identities.restore(instant.tracks, instant.priors)
        self._identities.remember_ended(before, instant.tracks)
        if needs_id:
            self._identities.name(instant.tracks, instant.priors)
        while len(self._instants) > 1 and self._instants[1].stamp < self.stamp - LATEST_VIEW:
            self._instants.popleft()

    def fork(self) -> Tracker:
        """A copy to try further views on. Past instants never change, so they are shared."""
        fork = copy(self)
        fork._births = copy(self._births)
        fork._identities, fork._clocks = self._identities.fork(), self._clocks.fork()
        fork._odometers = {name: copy(odometer) for name, odometer in self._odometers.items()}
        fork._instants = self._instants.copy()
        if fork._instants:
            fork._instants[-1] = fork._instants[-1].fork()
        return fork

    def tracks_at(self, stamp: float) -> np.ndarray:
        """`tracks`, predicted to `stamp` if that is later than the newest view."""
        if stamp <= self.stamp:
            return self.tracks
        tracks = survivors(self.tracks, stamp)
        predict(tracks, stamp, self.tuning)
        return tracks

    def skeletons(self, stamp: float | None = None, unconfirmed: bool = False) -> Skeletons:
        """Everyone's pose after the newest view, or predicted to a later `stamp`.

        With `unconfirmed`, those whom only one view has lately shown are included, with id 0.
        """
        newest = self.stamp
        stamp = newest if stamp is None else float(stamp)
        tracks = self.tracks_at(stamp)
        people = describe_believed(tracks, stamp - _FRESH if unconfirmed else np.inf, self.tuning)
        return Skeletons(newest, *people).moved_to(stamp) if stamp < newest else Skeletons(stamp, *people)

    def _steadied(self, observation: Observation) -> Observation:
        """With a moving camera's pose corrected by the corners of the room, where it has followed some."""
        camera, scenery = observation.camera, observation.detections.scenery
        if scenery is None or not (camera.position_sigma or camera.angle_sigma):
            return observation
        odometer = self._odometers.setdefault(camera.name, Odometer())
        return replace(observation, camera=odometer.corrected(observation.stamp, camera, scenery))

    def _admit(self, observation: Observation) -> bool:
        name, stamp = observation.camera.name, observation.stamp
        if self._clocks.jumped_back(name, stamp):
            self._instants.clear()
        return self._clocks.admit(name, stamp, self.stamp)
