"""The filter: takes views one at a time or together, at any stamps, and keeps everyone's 3d pose."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count, groupby
from operator import attrgetter

import numpy as np
from scipy.optimize import linear_sum_assignment

from avp.fusion.birth import apparent_depths, start_track
from avp.fusion.correction import correct
from avp.fusion.existence import survivors, weigh_evidence
from avp.fusion.identities import Identities
from avp.fusion.matching import match_odds, pose_spreads, record_matches
from avp.fusion.motion import predict
from avp.fusion.observation import Observation
from avp.fusion.report import believed, describe
from avp.fusion.sightings import SIGHTING, UNMATCHED, VIEW, read_observation
from avp.fusion.state import FLOOR, TRACK
from avp.fusion.tuning import Tuning
from avp.geometry.skeleton import Skeletons

#: s by which a view may be older than the newest, and still count.
LATEST_VIEW = 0.5
#: Further people are ignored until a track ends.
MOST_TRACKS = 64
_BRIEF_GAP = 0.12  # s; after a longer one a prediction is too vague to match all views against
_FRESH = 1.0  # s for which an unconfirmed track is worth a second look
_GIVEN_FLOOR_SIGMA = 0.03  # m
_LEARNED_FLOOR_SIGMA = 0.1  # m; the next person may stand on something
_UNKNOWN_FLOOR_SIGMA = 30.0  # m
_NO_TRACKS = np.zeros(0, TRACK)


@dataclass
class _Instant:
    """The views with one stamp. Each new one is matched, and then all are fused afresh from the priors."""

    stamp: float
    priors: np.ndarray
    tracks: np.ndarray
    observations: list[Observation] = field(default_factory=list)
    sightings: np.ndarray = field(default_factory=lambda: np.empty(0, SIGHTING))
    views: np.ndarray = field(default_factory=lambda: np.empty(0, VIEW))


class Tracker:
    """Follows any number of people, given no head count and no identities."""

    def __init__(self, floor: float | None = None, tuning: Tuning | None = None) -> None:
        """`floor` is its height in metres, where that is known to a few centimetres."""
        self.tuning = (tuning or Tuning()).record()
        self._given_floor = floor
        self._learned_floor: float | None = None
        self._instants: deque[_Instant] = deque()
        self._identities = Identities()
        self._camera_numbers: dict[str, int] = {}
        self._camera_stamps: dict[str, float] = {}
        self._serials = count(1)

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
        waiting = [observation for observation in observations if self._admit(observation)]
        if not waiting:
            return
        by_stamp = attrgetter("stamp")
        oldest = min(map(by_stamp, waiting))
        while self._instants and self._instants[-1].stamp > oldest:
            waiting += self._instants.pop().observations
        for stamp, group in groupby(sorted(waiting, key=by_stamp), by_stamp):
            needs_id = self._fuse(float(stamp), list(group))
        self._identities.remember_ended(before, self.tracks)
        if needs_id:
            self._identities.name(self.tracks, self._instants[-1].priors)
        while len(self._instants) > 1 and self._instants[1].stamp < self.stamp - LATEST_VIEW:
            self._instants.popleft()

    def skeletons(self, stamp: float | None = None, unconfirmed: bool = False) -> Skeletons:
        """Everyone's pose after the newest view, or predicted to a later `stamp`.

        With `unconfirmed`, those whom only one view has lately shown are included, with id 0.
        """
        tracks = self.tracks
        stamp = self.stamp if stamp is None else float(stamp)
        if stamp > self.stamp:
            tracks = survivors(tracks, stamp)
            predict(tracks, stamp, self.tuning)
        chosen = believed(tracks, stamp - _FRESH if unconfirmed else np.inf)
        skeletons = Skeletons(max(stamp, self.stamp), *describe(tracks, chosen, self.tuning))
        return skeletons.moved_to(stamp) if stamp < self.stamp else skeletons

    def _admit(self, observation: Observation) -> bool:
        name, stamp = observation.camera.name, observation.stamp
        self._camera_numbers.setdefault(name, len(self._camera_numbers))
        if (
            stamp < self._camera_stamps.get(name, -np.inf) - LATEST_VIEW
        ):  # the clock jumped, as when a bag loops
            self._instants.clear()
            self._camera_stamps.clear()
        self._camera_stamps[name] = stamp
        return stamp >= self.stamp - LATEST_VIEW

    def _fuse(self, stamp: float, observations: list[Observation]) -> bool:
        """Returns whether a confirmed track needs an id."""
        brief = stamp - self.stamp < _BRIEF_GAP
        if stamp > self.stamp:
            priors = survivors(self.tracks, stamp)
            predict(priors, stamp, self.tuning)
            self._instants.append(_Instant(stamp, priors, priors))
        instant = self._instants[-1]
        first_view, end = len(instant.views), len(instant.sightings)
        instant.views = _grown(instant.views, len(observations))
        instant.sightings = _grown(instant.sightings, sum(len(each.detections) for each in observations))
        instant.observations += observations

        spreads = None
        for view, observation in enumerate(observations, first_view):
            start, end = end, end + len(observation.detections)
            sightings = instant.sightings[start:end]
            read_observation(
                observation, self._camera_numbers[observation.camera.name], instant.views, view, sightings
            )
            if start == end:
                continue
            if not brief and view > first_view:
                self._correct(instant, start)
                spreads = None
            if spreads is None:
                spreads = pose_spreads(instant.tracks)
            appearance = observation.detections.appearance
            if self._match(instant.tracks, spreads, sightings, appearance) and self._start_tracks(
                instant, sightings
            ):
                self._correct(instant, end)
                spreads = None
            if appearance is not None:
                for index, looks in zip(sightings["track"].tolist(), appearance, strict=True):
                    if index != UNMATCHED:
                        self._identities.learn(int(instant.priors["serial"][index]), looks)
        self._correct(instant, end)
        return weigh_evidence(
            instant.tracks, instant.views, instant.sightings, len(self._camera_numbers), self.tuning
        )

    def _match(
        self, tracks: np.ndarray, spreads: np.ndarray, sightings: np.ndarray, appearance: np.ndarray | None
    ) -> int:
        """Pair one view's sightings with tracks. Returns how many stay unmatched."""
        odds, swaps = match_odds(tracks, spreads, sightings, self.tuning)
        if appearance is not None:
            odds += self._identities.appearance_odds(appearance, tracks)
        rows, columns = linear_sum_assignment(np.fmax(odds, 0.0), maximize=True)
        return record_matches(sightings, odds, swaps, rows, columns)

    def _correct(self, instant: _Instant, sighting_count: int) -> None:
        instant.tracks = np.empty(len(instant.priors), TRACK)
        correct(instant.priors, instant.sightings[:sighting_count], instant.tracks, self.tuning)

    def _start_tracks(self, instant: _Instant, sightings: np.ndarray) -> bool:
        """Give unmatched sightings tracks of their own. Returns whether any showed enough of a person."""
        depths = apparent_depths(sightings)
        known = len(instant.priors)
        newcomers = np.flatnonzero(depths > 0)[: MOST_TRACKS - known]
        if not len(newcomers):
            return False
        floor, floor_sigma = self._floor()
        instant.priors = priors = _grown(instant.priors, len(newcomers))
        for index, row in enumerate(newcomers.tolist(), known):
            start_track(
                priors, index, sightings[row], depths[row], instant.stamp, floor, floor_sigma, self.tuning
            )
            priors["serial"][index] = next(self._serials)
            sightings["track"][row] = index
        return True

    def _floor(self) -> tuple[float, float]:
        """The floor's height and its deviation, for someone new."""
        if self._given_floor is not None:
            return float(self._given_floor), _GIVEN_FLOOR_SIGMA
        tracks = self.tracks
        settled = (tracks["id"] != 0) & (tracks["covariance"][:, FLOOR, FLOOR] < _LEARNED_FLOOR_SIGMA**2)
        if settled.any():
            self._learned_floor = float(tracks["mean"][settled, FLOOR].min())
        if self._learned_floor is None:
            return 0.0, _UNKNOWN_FLOOR_SIGMA
        return self._learned_floor, _LEARNED_FLOOR_SIGMA


def _grown(records: np.ndarray, extra: int) -> np.ndarray:
    """A copy with zeroed rows added."""
    grown = np.zeros(len(records) + extra, records.dtype)
    if len(records):
        grown.view(np.uint8)[: records.nbytes] = records.view(np.uint8)  # NumPy copies records field by field
    return grown
