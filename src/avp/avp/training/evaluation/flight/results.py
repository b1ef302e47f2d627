"""Flights' measures, pooled over scenes."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from avp.training.evaluation.flight.cases import CASES
from avp.training.evaluation.flight.scenes import MOST_PEOPLE, Scene
from avp.training.evaluation.flight.trials import Outcome, Trial
from avp.training.evaluation.report import fields
from avp.training.evaluation.statistics import Mean, Samples

#: By name, the head counts of the scenes that are pooled.
GROUPS = {"all": range(1, MOST_PEOPLE + 1), "single": range(1, 2), "multi": range(2, MOST_PEOPLE + 1)}
_SHARES = ("recall", "limb_pcp", "coverage")
_COUNTS = ("identity_switches", "ghosts", "landed")  # given as means over flights


class Results:
    def __init__(self, trials: Mapping[Trial, Outcome]) -> None:
        """`trials` are in the order of the report."""
        self._outcomes: dict[tuple[str, str], dict[Scene, list[Outcome]]] = {}
        for trial, outcome in trials.items():
            by_scene = self._outcomes.setdefault((trial.case, trial.policy), {})
            by_scene.setdefault(trial.scene, []).append(outcome)

    def flown(self, case: str, method: str, people: range) -> list[list[Outcome]]:
        """By scene and seed."""
        by_scene = self._outcomes.get((case, method), {})
        return [outcomes for scene, outcomes in by_scene.items() if scene.people in people]

    def samples(self, case: str, method: str, people: range, measure: str = "error_mm") -> Samples:
        values = self._table(case, method, people, lambda each: each.measures[measure])
        poses = self._table(case, method, people, lambda each: each.measures["poses"])
        return Samples(values, np.ones_like(poses) if measure in _COUNTS else poses * np.isfinite(values))

    def by_time(self, case: str, method: str, people: range) -> list[Mean]:
        errors = self._table(case, method, people, lambda each: each.by_time)
        poses = self.samples(case, method, people).weights
        return [Samples(stretch, poses).mean() for stretch in np.moveaxis(errors, -1, 0)]

    def rows(self) -> Iterator[dict[str, Any]]:
        """A method has a row for a group only if it flew all of that group's scenes."""
        scenes = {scene for by_scene in self._outcomes.values() for scene in by_scene}
        for case, method in self._outcomes:
            for name, people in GROUPS.items():
                if 0 < len(self.flown(case, method, people)) == sum(each.people in people for each in scenes):
                    yield self._row(case, method, name)

    def _row(self, case: str, method: str, group: str) -> dict[str, Any]:
        people = GROUPS[group]
        closest = self._table(case, method, people, lambda each: each.measures["closest_approach_m"])
        return {
            "method": method,
            "case": case,
            "people": group,
            "views": CASES[case].drones,
            "flights": closest.size,
            **fields("error_mm", self.samples(case, method, people).mean()),
            **{each: self.samples(case, method, people, each).mean().value for each in _SHARES + _COUNTS},
            "closest_approach_m": float(closest.min()),
        }

    def _table(self, case: str, method: str, people: range, read: Callable[[Outcome], Any]) -> np.ndarray:
        return np.array([list(map(read, outcomes)) for outcomes in self.flown(case, method, people)], float)
