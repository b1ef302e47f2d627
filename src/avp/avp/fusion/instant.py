"""The views that share a stamp. Each new one is matched, and then all are fused afresh from the priors."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy

import numpy as np
from scipy.optimize import linear_sum_assignment

from avp.fusion.birth import Births
from avp.fusion.clocks import Clocks
from avp.fusion.correction import correct
from avp.fusion.existence import survivors, weigh_evidence
from avp.fusion.identities import Identities
from avp.fusion.matching import match_odds, pose_spreads, record_matches
from avp.fusion.motion import predict
from avp.fusion.observation import Observation
from avp.fusion.records import grown
from avp.fusion.sides import vote_on_sides
from avp.fusion.sightings import SIGHTING, UNMATCHED, VIEW, read_observation
from avp.fusion.state import TRACK

_BRIEF_GAP = 0.12  # s; after a longer one, a prediction is too vague to match all views against
_FIRST_VIEWS = 5  # then it is sharpened after each of these, and whenever the number of views has doubled
_NO_VIEWS, _NO_SIGHTINGS = np.empty(0, VIEW), np.empty(0, SIGHTING)
_NO_LOOKS = np.empty((0, 0))


class Instant:
    def __init__(self, stamp: float, gap: float, earlier_tracks: np.ndarray, tuning: np.ndarray) -> None:
        self.stamp = stamp
        self.observations: list[Observation] = []
        self.priors = self.tracks = survivors(earlier_tracks, stamp)
        predict(self.priors, stamp, tuning)
        self._vague = gap > _BRIEF_GAP
        self._tuning = tuning
        self._views, self._sightings = _NO_VIEWS, _NO_SIGHTINGS

    def fork(self) -> Instant:
        """`add` replaces the other arrays, but writes into the priors."""
        fork = copy(self)
        fork.observations = self.observations.copy()
        fork.priors = grown(self.priors, 0)
        return fork

    def add(
        self,
        observations: Sequence[Observation],
        clocks: Clocks,
        identities: Identities,
        births: Births,
    ) -> bool:
        """Fuse more views. Returns whether a confirmed track needs an id."""
        first_view, end, known = len(self._views), len(self._sightings), len(self.priors)
        self.observations += observations
        self._views = grown(self._views, len(observations))
        counts = [len(each.detections) for each in observations]
        self._sightings = grown(self._sightings, sum(counts))

        spreads = pose_spreads(self.tracks)
        for view, (observation, count) in enumerate(zip(observations, counts, strict=True), first_view):
            start, end = end, end + count
            sightings = self._sightings[start:end]
            camera = clocks.camera_numbers[observation.camera.name]
            read_observation(observation, camera, self._views, view, sightings)
            if not count:
                continue
            sharpen = self._vague and (view < _FIRST_VIEWS or view.bit_count() == 1)
            if view > first_view and (sharpen or len(self.priors) > known):
                self._correct(start, first=0 if sharpen else known)
                spreads = pose_spreads(self.tracks)
            appearance = observation.detections.appearance
            looks = _NO_LOOKS if appearance is None else identities.appearance_odds(appearance, self.tracks)
            odds, details = match_odds(self.tracks, spreads, sightings, looks, self._tuning)
            rows, columns = linear_sum_assignment(odds, maximize=True)
            if record_matches(sightings, odds, details, rows, columns, self._tuning):
                self.priors = births.add_newcomers(self.priors, sightings, self.stamp, camera)
            if appearance is not None:
                matched = sightings["track"] != UNMATCHED
                identities.learn(self.priors["serial"][sightings["track"][matched]], appearance[matched])

        self._correct(end)
        if vote_on_sides(self.priors, self.tracks, self._sightings, self._tuning):
            votes = self.tracks["swap_votes"]
            self._correct(end)
            self.tracks["swap_votes"] = votes
        return weigh_evidence(
            self.tracks, self._views, self._sightings, clocks.live_cameras(self.stamp), self._tuning
        )

    def _correct(self, sighting_count: int, first: int = 0) -> None:
        """Correct the priors from index `first` on, by the sightings so far."""
        tracks = (
            grown(self.tracks[:first], len(self.priors) - first)
            if first
            else np.empty(len(self.priors), TRACK)
        )
        correct(self.priors, self._sightings[:sighting_count], tracks, first, self._tuning)
        self.tracks = tracks
