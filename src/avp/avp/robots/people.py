"""Where people are, where they are heading, and where they were last seen. All on the floor plan."""

from dataclasses import dataclass

import numpy as np

from avp.geometry.skeleton import HIPS, Skeletons, pelvis

MEMORY = 4.0  # s for which someone who is no longer tracked still counts
LONGEST_PREDICTION = 2.5  # s after a sighting; people seldom hold their course for longer
TOP_SPEED = 2.5  # m/s; a track that is faster is more likely wrong than running
LARGEST_DEVIATION = 0.3  # m; a vaguer track would fill the room, and leave no way to keep clear of the rest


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
        self._seen: dict[int, np.ndarray] = {}  # stamp, x, y, vx, vy, deviation

    def add(self, skeletons: Skeletons) -> None:
        stamp = skeletons.stamp
        self._seen = {person: seen for person, seen in self._seen.items() if abs(stamp - seen[0]) < MEMORY}
        people = skeletons.ids, skeletons.joints, skeletons.velocity, _deviations(skeletons)
        for person, joints, velocity, deviation in zip(*people, strict=True):
            known = joints[np.isfinite(joints).all(axis=1)]
            if len(known) == 0:
                continue
            centre = pelvis(joints) if np.isfinite(pelvis(joints)).all() else known.mean(axis=0)
            velocity = np.nan_to_num(velocity[:2], posinf=0.0, neginf=0.0)
            velocity *= TOP_SPEED / max(np.hypot(*velocity), TOP_SPEED)
            self._seen[int(person)] = np.array([stamp, *centre[:2], *velocity, deviation])

    def crowd(self, now: float) -> Crowd:
        seen = np.array(list(self._seen.values())).reshape(-1, 6)
        return Crowd(seen[:, 1:3], seen[:, 3:5], np.maximum(now - seen[:, 0], 0.0), seen[:, 5])


def _deviations(skeletons: Skeletons) -> np.ndarray:
    """Of each pelvis on the floor plan. The hips' errors are mostly shared, so they do not average out."""
    covariance = skeletons.covariance[:, HIPS, :2, :2].mean(axis=1)
    known = np.isfinite(covariance).all(axis=(1, 2))
    variance = np.full(len(skeletons), np.inf)
    variance[known] = np.linalg.eigvalsh(covariance[known])[:, -1]
    return np.sqrt(np.clip(variance, 0.0, LARGEST_DEVIATION**2))
