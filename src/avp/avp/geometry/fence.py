"""The box that a robot stays in."""

from dataclasses import dataclass

import numpy as np

from avp.errors import InputError


@dataclass(frozen=True, eq=False)
class Fence:
    """A box along the world's axes."""

    low: np.ndarray  # (3,) m
    high: np.ndarray  # (3,) m

    def __post_init__(self) -> None:
        corners_fit = self.low.shape == self.high.shape == (3,) and np.isfinite([self.low, self.high]).all()
        if not corners_fit or (self.low >= self.high).any():
            raise InputError(
                f"A fence needs a finite low corner below its high one in x, y and z, not {self.low} and "
                f"{self.high}."
            )

    def contains(self, points: np.ndarray, margin: float = 0.0) -> np.ndarray:
        """Whether each of (..., 3) points is at least `margin` inside."""
        return ((points >= self.low + margin) & (points <= self.high - margin)).all(axis=-1)

    def clip(self, points: np.ndarray, margin: float = 0.0) -> np.ndarray:
        """The nearest points that are at least `margin` inside."""
        return np.clip(points, self.low + margin, self.high - margin)
