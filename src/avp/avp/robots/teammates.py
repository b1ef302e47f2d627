"""Where the other robots are. Height does not count: one may come down, and its wash reaches far below."""

import math
from dataclasses import dataclass

import numpy as np

SMOOTHING = 0.15  # s over which a velocity is averaged; poses carry a centimetre or two of noise
TOP_SPEED = 1.5  # m/s; anything faster is a jump of the estimate
PREDICTION = 1.0  # s for which a robot is taken to hold its course
SILENT_AFTER = 0.3  # s without a pose
DRIFT = 0.5  # m/s at which the room kept for a silent robot grows...
FARTHEST_DRIFT = 0.5  # m ...to this much; by then its own watchdog has stopped it
BERTH_MARGIN = 0.15  # m beyond the separation, for errors of estimate and control
WALL_SHARE = 0.8  # of the separation, which it keeps even if that means landing for a person
BRAKING = 0.4  # s of its velocity that a robot covers before it stands


@dataclass
class _Teammate:
    stamp: float
    x: float
    y: float
    vx: float = 0.0
    vy: float = 0.0


class Teammates:
    """None is ever forgotten: a silent robot may hover, or lie, where it last was."""

    def __init__(self, separation: float) -> None:
        self._separation = separation
        self._robots: dict[str, _Teammate] = {}

    def __len__(self) -> int:
        return len(self._robots)

    def add(self, name: str, stamp: float, position: np.ndarray) -> None:
        stamp, x, y = float(stamp), float(position[0]), float(position[1])
        if not math.isfinite(stamp + x + y):
            return
        last = self._robots.get(name)
        new = self._robots[name] = _Teammate(stamp, x, y)
        if last is not None and stamp >= last.stamp:
            span = SMOOTHING + stamp - last.stamp
            vx, vy = (SMOOTHING * last.vx + x - last.x) / span, (SMOOTHING * last.vy + y - last.y) / span
            share = TOP_SPEED / max(math.hypot(vx, vy), TOP_SPEED)
            new.vx, new.vy = share * vx, share * vy

    def nearest(self, point: np.ndarray) -> tuple[float, str]:
        """The distance to the nearest, and its name."""
        distances = ((math.dist(point[:2], (each.x, each.y)), name) for name, each in self._robots.items())
        return min(distances, default=(math.inf, ""))

    def hazards(self, now: float) -> tuple[np.ndarray, np.ndarray]:
        """As movers to give way to, and as walls from where each is to where it could stop."""
        movers, walls = [], []
        for each in self._robots.values():
            age = max(now - each.stamp, 0.0)
            drift = min(DRIFT * max(age - SILENT_AFTER, 0.0), FARTHEST_DRIFT)
            berth = self._separation + BERTH_MARGIN + drift
            movers.append(
                (each.x, each.y, each.vx, each.vy, each.stamp, each.stamp + PREDICTION, berth, 0, 1)
            )
            for ahead in (0.0, min(age + BRAKING, PREDICTION)):
                x, y = each.x + ahead * each.vx, each.y + ahead * each.vy
                walls.append((x, y, x, y, WALL_SHARE * self._separation + drift))
        return np.array(movers), np.array(walls)
