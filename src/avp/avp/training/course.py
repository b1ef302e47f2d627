"""What a run learns from and is judged on: recordings from a rig, or flights."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np

from avp.training.job import Row

if TYPE_CHECKING:
    from avp.viewpoint.policy_file import PolicyFile

Advance = Callable[[float, float], None]  # done, and total


@dataclass(frozen=True)
class Comparison:
    """A policy before and after training, and `greedy`, on the same held-out episodes."""

    rows: list[Row]
    #: For each episode, in mm, with the cost of views: after less before, and after less greedy.
    changes: np.ndarray
    over_greedy: np.ndarray

    def mean_mm(self, policy: str) -> float:
        return float(np.mean([row.error_mm for row in self.rows if row.policy == policy]))


class Examiner(Protocol):
    against: Literal["labels", "all-view consensus", "replayed motion"]

    def validate(self, policy: PolicyFile) -> Mapping[str, float]:
        """Curves, with "error_mm", and "score", of which the lowest is the best."""

    def compare(self, before: PolicyFile, after: PolicyFile, advance: Advance) -> Comparison: ...

    def summary(self, comparison: Comparison, fine_tuned: bool, best_step: int) -> str: ...


@dataclass(frozen=True)
class Course:
    scenes: Sequence[Any]  # the training share, of the kind that the method's trainer takes
    fingerprint: str  # of all the data's contents
    model: str | None  # the keypoint network, if the method depends on it
    learned_from: str  # this and the next: in words, without paths
    validated_on: str
    examiner: Callable[[Any], Examiner]  # for the method's trainer
