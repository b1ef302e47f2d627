"""Means and their standard errors, of a measure that was taken on each scene with each seed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

Over = Literal["seeds", "scenes"]


@dataclass(frozen=True)
class Mean:
    """A standard error is NaN where there is one seed, or one scene."""

    value: float
    se_seeds: float  # what other seeds would change, on these scenes
    se_scenes: float  # what other scenes would change

    def standard_error(self, over: Over) -> float:
        return self.se_seeds if over == "seeds" else self.se_scenes


@dataclass(frozen=True, eq=False)
class Samples:
    """Both are (scenes, seeds)."""

    values: np.ndarray
    weights: np.ndarray  # how many things each value is the mean of; with 0, the value is ignored

    def of_scenes(self, chosen: np.ndarray) -> Samples:
        return Samples(self.values[chosen], self.weights[chosen])

    def mean(self) -> Mean:
        with np.errstate(invalid="ignore"):
            value = float(self._sums().sum() / self.weights.sum())
            return Mean(value, _standard_error(self._by_seed()), _standard_error(self._pulls(value)))

    def over(self, other: Samples) -> Mean:
        """The ratio of the means. Its errors allow for the scenes and seeds being the same on both sides."""
        ours, theirs = self.mean().value, other.mean().value
        with np.errstate(invalid="ignore", divide="ignore"):
            ratio = np.divide(ours, theirs)
            by_seed = self._by_seed() / other._by_seed()
            pulls = (self._pulls(ours) - ratio * other._pulls(theirs)) / theirs
        return Mean(float(ratio), _standard_error(by_seed), _standard_error(pulls))

    def _sums(self) -> np.ndarray:
        return np.where(self.weights > 0, self.values, 0.0) * self.weights

    def _by_seed(self) -> np.ndarray:
        return self._sums().sum(axis=0) / self.weights.sum(axis=0)

    def _pulls(self, mean: float) -> np.ndarray:
        """Each scene's share in the weighted mean's error. With equal weights, its distance from the mean."""
        weights = self.weights.sum(axis=1)
        return (self._sums().sum(axis=1) - mean * weights) / weights.mean()


def _standard_error(values: np.ndarray) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else np.nan
