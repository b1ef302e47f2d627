"""Where people are, where they are heading, and where they were last seen. All on the floor plan."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from avp.geometry.skeleton import HIPS, Skeletons
from avp.viewpoint.limits import deviations

MEMORY = 4.0  # s for which the place of someone who is no longer tracked still counts
LONGEST_PREDICTION = 2.5  # s after a sighting; people seldom hold their course for longer
TOP_SPEED = 2.5  # m/s; a track that is faster is more likely wrong than running


class Sighting(NamedTuple):
    """Of a pelvis."""

    stamp: float
    x: float
    y: float
    z: float
    vx: float
    vy: float
    deviation: float


def distance_to_segments(points: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """From (..., 2) points to the segments between (..., 2) starts and ends, with broadcasting."""
    along, offset = ends - starts, points - starts
    length_squared = np.maximum(np.einsum("...i,...i", along, along), 1e-12)
    share = np.clip(np.einsum("...i,...i", offset, along) / length_squared, 0.0, 1.0)
    gap = offset - share[..., None] * along
    return np.sqrt(np.einsum("...i,...i", gap, gap))


@dataclass(frozen=True, eq=False)
class Crowd:
    """N people, each taken to be anywhere from where they were last seen to where they are heading."""

    positions: np.ndarray  # (N, 2) m
    velocities: np.ndarray  # (N, 2) m/s
    ages: np.ndarray  # (N,) s since each was seen
    deviations: np.ndarray  # (N,) m, the standard deviation of each position in its least certain direction

    def heading_for(self, ahead: np.ndarray | float) -> np.ndarray:
        """Where they will be in (...) seconds: (..., N, 2)."""
        walked = np.minimum(self.ages + np.asarray(ahead)[..., None], LONGEST_PREDICTION)
        return self.positions + walked[..., None] * self.velocities

    def distances(self, points: np.ndarray, ahead: np.ndarray | float) -> np.ndarray:
        """From (..., 2) points to each person's path over the next `ahead` seconds: (..., N)."""
        return distance_to_segments(points[..., None, :], self.positions, self.heading_for(ahead))


class PeopleMemory:
    """Only newer skeletons make it forget, so everyone stays where they were if tracking stops."""

    def __init__(self) -> None:
        self.tracked: dict[int, Sighting] = {}  # those in the last skeletons
        self.known: dict[int, Sighting] = {}  # and those lately lost

    @property
    def places(self) -> np.ndarray:
        """(N, 2) of those tracked."""
        return np.array([(seen.x, seen.y) for seen in self.tracked.values()]).reshape(-1, 2)

    def add(self, skeletons: Skeletons) -> None:
        stamp, self.tracked = float(skeletons.stamp), {}
        people = skeletons.joints[:, HIPS].sum(axis=1) / 2, skeletons.velocity, deviations(skeletons)
        rows = zip(skeletons.ids.tolist(), *(each.tolist() for each in people), strict=True)
        for row, (person, centre, (vx, vy, _), deviation) in enumerate(rows):
            if not math.isfinite(sum(centre)):
                joints = skeletons.joints[row][np.isfinite(skeletons.joints[row]).all(axis=1)]
                if len(joints) == 0:
                    continue
                centre = joints.mean(axis=0).tolist()
            if not math.isfinite(vx + vy):
                vx = vy = 0.0
            share = TOP_SPEED / max(math.hypot(vx, vy), TOP_SPEED)
            x, y, z = centre
            self.tracked[person] = Sighting(stamp, x, y, z, share * vx, share * vy, deviation)
        recent = {person: seen for person, seen in self.known.items() if abs(stamp - seen.stamp) < MEMORY}
        self.known = recent | self.tracked

    def crowd(self, now: float) -> Crowd:
        seen = np.array(list(self.known.values())).reshape(-1, 7)
        return Crowd(seen[:, 1:3], seen[:, 4:6], np.maximum(now - seen[:, 0], 0.0), seen[:, 6])
