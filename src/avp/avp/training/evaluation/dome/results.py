"""Trials' measures, pooled over the scenes with several people, those with one, and all."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from avp.recordings.prepared.scene import Scene
from avp.training.evaluation.dome.trials import Measures, Method, Trial
from avp.training.evaluation.report import fields
from avp.training.evaluation.statistics import Mean, Samples
from avp.viewpoint.chooser import Views

_ERRORS = ("error_mm", "total_mm", "hip_aligned_mm")
_COUNTS = ("identity_switches", "ghosts")  # given as means over scenes


class Results:
    def __init__(self, scenes: Sequence[Scene]) -> None:
        self.trials: dict[Trial, Measures] = {}
        several = np.array([any(len(frame.labels or ()) > 1 for frame in each.frames()) for each in scenes])
        groups = {"multi": several, "single": ~several, "all": np.ones_like(several)}
        #: By the papers' names, a mask of the scenes. None is empty.
        self.groups = {name: chosen for name, chosen in groups.items() if chosen.any()}

    @property
    def distinct_groups(self) -> list[str]:
        """Without "all" where it repeats the only other."""
        return list(self.groups)[: 1 if len(self.groups) == 2 else None]

    def samples(self, method: Method, views: Views, people: str, measure: str) -> Samples:
        measures = self.trials[method, views]
        values, weights = measures[measure], measures["frames" if measure == "views" else "poses"]
        weights = np.ones_like(values) if measure in _COUNTS else np.where(np.isnan(values), 0, weights)
        return Samples(values, weights).of_scenes(self.groups[people])

    def mean(self, method: Method, views: Views, people: str, measure: str) -> Mean:
        return self.samples(method, views, people, measure).mean()

    def auto_views(self, method: Method, people: str) -> float:
        return self.mean(method, "auto", people, "views").value

    def next_whole(self, method: Method, people: str) -> int:
        """The views at which paper 4 compares others with a method that stops by itself."""
        return math.ceil(round(self.auto_views(method, people), 9))

    def counts(self, method: Method) -> list[int]:
        return sorted(views for each, views in self.trials if each == method and views != "auto")

    def rows(self) -> list[dict[str, Any]]:
        return [self._row(*trial, people) for trial in self.trials for people in self.groups]

    def _row(self, method: Method, views: Views, people: str) -> dict[str, Any]:
        row: dict[str, Any] = {
            "method": method.name,
            "fusion": method.fusion,
            "target": "one" if method.one_target else "all",
            "people": people,
            "auto": views == "auto",
            "views": self.auto_views(method, people) if views == "auto" else views,
            "seeds": self.trials[method, views]["poses"].shape[1],
        }
        for measure in _ERRORS:
            row |= fields(measure, self.mean(method, views, people, measure))
        for measure in ("recall", "limb_pcp", *_COUNTS):
            row[measure] = self.mean(method, views, people, measure).value
        return row
