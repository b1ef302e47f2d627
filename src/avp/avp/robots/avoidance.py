"""The velocity nearest to the wanted one that keeps clear of people over the next seconds."""

from copy import copy

import numpy as np

from avp.geometry.fence import Fence
from avp.robots.people import Crowd
from avp.robots.smoothing import Follower

STEP = 0.3  # s
AHEAD = STEP * np.arange(1, 9)  # s; a walker covers 3 m in the last of them, time enough to step aside
PEOPLE_LEAD = 0.5  # s by which people may be ahead of their prediction
#: Cost for each metre inside someone's circle, against 1 for each (m/s)^2 off the wanted velocity. It fades
#: with time, as predictions do.
INTRUSION_COST = 40.0 * np.exp(-AHEAD / 1.0)
STEADINESS = 0.3  # cost for each (m/s)^2 off the last choice, so that it keeps to the side it took

_ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_CHOICES = np.vstack([share * _DIRECTIONS for share in (0.15, 0.4, 0.7, 1.0)])


def safe_velocity(
    motion: Follower,
    route: np.ndarray,
    wanted: np.ndarray,
    previous: np.ndarray,
    crowd: Crowd,
    radii: np.ndarray,
    fence: Fence,
    speed: float,
) -> np.ndarray:
    """A (2,) velocity for the leader of `motion`, which keeps each person's own of (N,) `radii` from them.

    `wanted` stands for following `route`, the (len(AHEAD), 2) places that the leader would then pass. If that
    is not clear, it competes with straight lines. Where nothing is clear, the least intrusion wins.
    """

    def intrusion(leaders: np.ndarray) -> np.ndarray:
        paths = _paths(motion, np.clip(leaders, fence.low[:2], fence.high[:2]))
        depth = np.maximum(radii - crowd.distances(paths, AHEAD + PEOPLE_LEAD), 0.0)
        return (depth + depth**2).max(axis=-1, initial=0.0) @ INTRUSION_COST  # the nearer, the much worse

    on_route = intrusion(route[None])
    if on_route[0] == 0:
        return wanted
    lines = np.vstack([np.zeros(2), speed * _CHOICES])
    velocities = np.vstack([wanted, lines])
    cost = np.concatenate([on_route, intrusion(motion.leader[:2] + AHEAD[:, None] * lines[:, None])])
    cost += ((velocities - wanted) ** 2 + STEADINESS * (velocities - previous) ** 2).sum(axis=1)
    return velocities[np.argmin(cost)]


def _paths(motion: Follower, leaders: np.ndarray) -> np.ndarray:
    """Where the robot would be at `AHEAD`, behind each of (K, len(AHEAD), 2) leaders."""
    trial = copy(motion)
    places = []
    for leader in leaders.swapaxes(0, 1):
        trial.step(STEP, leader)
        places.append(trial.value)
    return np.stack(places, axis=1)
