"""One person, as the papers' fusion keeps them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from avp.fusion.papers.rays import column_medians
from avp.fusion.papers.values import UNKNOWN, Estimate, Sighting

#: Fuses the last instant's estimate with this instant's sightings, of which there is at least one.
Rule = Callable[[Estimate, Sequence[Sighting]], Estimate]

MODEL_FEATURES = 10  # K in equation 4.5, L in 5.1


@dataclass(frozen=True, eq=False)
class _Appearance:
    features: tuple[np.ndarray, ...] = ()

    @cached_property
    def model(self) -> np.ndarray | None:
        return column_medians(np.array(self.features)) if self.features else None  # equations 4.5 and 5.1


class Person:
    """Attributes are replaced, never changed in place, so that a shallow copy is a person of its own."""

    def __init__(self, rule: Rule, temporal: bool = True) -> None:
        self.id = 0  # until confirmed
        self.last_seen = -np.inf
        self.sighting_count = 0
        self.previous = UNKNOWN  # the fused pose of the last instant
        self.sightings: tuple[Sighting, ...] = ()  # of this instant
        self._rule, self._temporal = rule, temporal
        self._appearance = _Appearance()
        self._carried = UNKNOWN  # what fusion may use of `previous`
        self._fused: Estimate | None = UNKNOWN

    def copy(self) -> Person:
        twin = object.__new__(Person)  # a fifth of the time of copy.copy
        twin.__dict__.update(self.__dict__)
        return twin

    def add(self, sighting: Sighting, stamp: float) -> None:
        self.sightings += (sighting,)
        self.sighting_count += 1
        self.last_seen, self._fused = stamp, None
        if sighting.appearance is None:
            return
        # The papers sample features from the whole scene. A reservoir does so from the part seen so far.
        kept = self._appearance.features
        slot = len(kept) if len(kept) < MODEL_FEATURES else _drawn_below(self.sighting_count)
        if slot < MODEL_FEATURES:
            self._appearance = _Appearance((*kept[:slot], sighting.appearance, *kept[slot + 1 :]))

    def start_instant(self, previous: Estimate) -> None:
        # Paper 3, section 4, and paper 4, section A.3: whoever no view shows keeps their last pose.
        self.previous, self.sightings = previous, ()
        self._carried = self._fused = previous if self._temporal else UNKNOWN

    @property
    def model(self) -> np.ndarray | None:
        """Of their appearance."""
        return self._appearance.model

    @property
    def estimate(self) -> Estimate:
        """Fused from the views so far (paper 4's equation 5.10, with its footnote)."""
        if self._fused is None:
            self._fused = self._rule(self._carried, self.sightings)
        return self._fused

    @property
    def has_pose(self) -> bool:
        return self.estimate.is_pose

    def completed(self) -> tuple[np.ndarray, np.ndarray]:
        """Every joint, and their covariances. It needs a pose, or a sighting in this instant."""
        return (self.estimate if self.has_pose else self.sightings[-1].guess).filled


@lru_cache(1024)
def _drawn_below(count: int) -> int:
    """A uniform draw that needs no state."""
    return int(np.random.default_rng(count).integers(count))
