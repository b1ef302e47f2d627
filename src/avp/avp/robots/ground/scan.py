"""A laser scan on the floor plan: what it hit, and where it could see at all."""

from dataclasses import dataclass

import numpy as np

SIDE_MARGIN = 0.05  # m to each side of the base that must be clear too, since its path curves
COVERED_AT = 0.5  # m beyond the base's edge, where the scan must span its width. A 60-degree one does.
WIDEST_GAP = np.radians(10)  # without a valid beam; a mast's shadow or a few lost returns are narrower
_ACROSS = np.linspace(-1, 1, 21)  # in radii; places close enough that no wider gap falls between two


@dataclass(frozen=True, eq=False)
class Scan:
    """All in the world, so it stays true while the base moves on."""

    stamp: float
    origin: np.ndarray  # (2,) the scanner's place
    beams: np.ndarray  # (N, 2) the directions of the valid beams, with or without a return
    hits: np.ndarray  # (M, 2)

    @classmethod
    def from_ranges(
        cls,
        stamp: float,
        T_world_scanner: np.ndarray,
        angles: np.ndarray,
        ranges: np.ndarray,
        limits: tuple[float, float],
    ) -> "Scan":
        """`limits` are the scanner's shortest and longest range. It may be mounted any way up.

        As in REP 117, +inf is free space, -inf is something too near to measure, and NaN tells nothing.
        Nor does a reading under the shortest range, such as the 0 of many drivers, nor any reading of a
        scanner whose limits were left unset: by those, every return would be out of range and so free.
        """
        shortest, longest = limits
        valid = np.isfinite(angles) & (((ranges >= shortest) & (ranges > 0)) | (ranges == -np.inf))
        valid &= shortest < longest
        angles, ranges = angles[valid], np.maximum(ranges[valid], shortest)
        beams = np.column_stack([np.cos(angles), np.sin(angles)]) @ T_world_scanner[:2, :2].T
        hit = np.isfinite(ranges) & ~(ranges > longest)
        origin = T_world_scanner[:2, 3]
        return cls(stamp, origin, beams, origin + ranges[hit, None] * beams[hit])

    def nearest(self, position: np.ndarray) -> float:
        return float(np.linalg.norm(self.hits - position, axis=1).min(initial=np.inf))

    def free(self, position: np.ndarray, direction: np.ndarray, radius: float) -> float:
        """The metres that a round base can go in a unit `direction` until it touches a return."""
        along, across = ((self.hits - position) @ _axes(direction)).T
        width = radius + SIDE_MARGIN
        in_the_way = (along > 0) & (np.abs(across) < width)
        return float((along[in_the_way] - np.sqrt(width**2 - across[in_the_way] ** 2)).min(initial=np.inf))

    def covers(self, position: np.ndarray, direction: np.ndarray, radius: float) -> bool:
        """Whether it would have shown something in the base's way."""
        ahead, left = _axes(direction).T
        sights = position + (radius + COVERED_AT) * ahead + radius * _ACROSS[:, None] * left - self.origin
        sights /= np.maximum(np.linalg.norm(sights, axis=1, keepdims=True), 1e-9)
        return bool(((sights @ self.beams.T).max(axis=1, initial=-1.0) >= np.cos(WIDEST_GAP / 2)).all())


def _axes(direction: np.ndarray) -> np.ndarray:
    """As columns: ahead, and to the left."""
    x, y = direction
    return np.array([[x, -y], [y, x]])
