"""A simulated laser scanner, which sees walls, the outlines of furniture and people's shins."""

import numpy as np

from avp.geometry.skeleton import ANKLES, Skeletons
from avp.sim.furniture import furnish
from avp.sim.room import HALF_WIDTH

ANGLES = np.radians(np.arange(-180.0, 180.0))
RANGES = (0.12, 8.0)  # m
RANGE_NOISE = 0.01  # m
LOST_SHARE = 0.01  # of the beams, which give NaN
SHIN_RADIUS = 0.06  # m


def outline(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The (4, 2, 2) sides of a rectangle, each as its two ends."""
    corners = np.array([low, [high[0], low[1]], high, [low[0], high[1]]])
    return np.stack([corners, np.roll(corners, -1, axis=0)], axis=1)


def room_outlines() -> np.ndarray:
    plans = [piece.in_room()[:, :, 0, :2].reshape(-1, 2) for piece in furnish()]
    walls = outline(np.full(2, -HALF_WIDTH), np.full(2, HALF_WIDTH))
    return np.concatenate([walls, *(outline(plan.min(axis=0), plan.max(axis=0)) for plan in plans)])


class Scanner:
    def __init__(self, walls: np.ndarray, seed: int = 0) -> None:
        """`walls` are (N, 2, 2) segments on the floor plan."""
        self._walls = walls
        self._random = np.random.default_rng(seed)

    def scan(self, T_world_scanner: np.ndarray, people: Skeletons) -> np.ndarray:
        """The range at each of `ANGLES`, with REP 117's infinities."""
        ankles = people.joints[:, ANKLES, :2].reshape(-1, 2)
        sides = np.concatenate([self._walls, *(outline(at - SHIN_RADIUS, at + SHIN_RADIUS) for at in ankles)])
        beams = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)]) @ T_world_scanner[:2, :2].T
        starts, spans = sides[:, 0] - T_world_scanner[:2, 3], sides[:, 1] - sides[:, 0]
        with np.errstate(divide="ignore", invalid="ignore"):  # a beam along a side misses it
            crossing = _cross(beams[:, None], spans)
            distances, shares = _cross(starts, spans) / crossing, _cross(starts, beams[:, None]) / crossing
        met = (distances > 0) & (shares >= 0) & (shares <= 1)
        ranges = np.where(met, distances, np.inf).min(axis=1, initial=np.inf)
        ranges += self._random.normal(0, RANGE_NOISE, len(ranges))
        ranges[ranges < RANGES[0]] = -np.inf
        ranges[ranges > RANGES[1]] = np.inf
        ranges[self._random.random(len(ranges)) < LOST_SHARE] = np.nan
        return ranges


def _cross(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]
