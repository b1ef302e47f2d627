"""Where a robot may go. The safety layer enforces it, and policies plan within the same margins."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from avp.geometry.fence import Fence
from avp.geometry.skeleton import HIPS, Skeletons

HEAD_START = 0.5  # m beyond the clearance: someone can set off, or turn, before their track shows it
DEVIATIONS = 2.0  # of a track's position, beyond that; one camera is unsure of depth
LARGEST_DEVIATION = 0.3  # m; a vaguer track would fill the room, and leave no way to keep clear of the rest
OBSTACLE_MARGIN = 0.3  # m from an obstacle, within which goals are refused

Metres = TypeVar("Metres", float, np.ndarray)


@dataclass(frozen=True)
class FlightLimits:
    fence: Fence
    clearance: float = 1.5  # m from people, horizontally
    speed: float = 1.0  # m/s
    obstacles: tuple[Fence, ...] = ()  # never passed over or under, so that a drone can always land
    separation: float = 1.0  # m from other robots, horizontally

    @cached_property
    def footprints(self) -> np.ndarray:
        """(N, 4) xmin, ymin, xmax, ymax of the obstacles."""
        return np.array([[*box.low[:2], *box.high[:2]] for box in self.obstacles], float).reshape(-1, 4)

    def berths(self, deviations: Metres) -> Metres:
        """The metres to keep from each person, so that the clearance outlasts a surprise."""
        return self.clearance + HEAD_START + DEVIATIONS * deviations

    def obstacle_distances(self, points: np.ndarray) -> np.ndarray:
        """From (..., 2 or 3) points to the nearest obstacle, horizontally. Infinite with none."""
        plan = points[..., None, :2]
        outside = plan - np.clip(plan, self.footprints[:, :2], self.footprints[:, 2:])
        return np.linalg.norm(outside, axis=-1).min(axis=-1, initial=np.inf)


def deviations(skeletons: Skeletons) -> np.ndarray:
    """Of each pelvis on the floor plan, in its least certain direction."""
    # The hips' errors are mostly shared, so they do not average out.
    left, right = skeletons.covariance[:, HIPS, :2, :2].reshape(-1, 2, 4).transpose(1, 2, 0)
    xx, xy, _, yy = (left + right) / 2
    variance = (xx + yy) / 2 + np.hypot((xx - yy) / 2, xy)
    return np.sqrt(np.fmin(np.abs(variance), LARGEST_DEVIATION**2))
