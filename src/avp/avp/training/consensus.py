"""What all of a scene's views agree on. It stands in for labels, and tells whose each detection is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from avp.fusion.observation import Observation
from avp.fusion.tracker import Tracker
from avp.geometry.skeleton import LIMB_JOINTS, MIRROR, Skeletons
from avp.recordings.prepared.piece import PreparedFrame

NOBODY = -1
_OWN_POSE = 0.15  # m from a person's joints to a detection's rays, in the median, up to which it is theirs
_FAR = 1.0  # m, for a missing keypoint


@dataclass(frozen=True, eq=False)
class Consensus:
    """Of one frame."""

    people: Skeletons  # their ids last through the frames
    owners: list[np.ndarray]  # for each view, each detection's row in `people`, or NOBODY


def consensus(frames: Sequence[PreparedFrame]) -> list[Consensus]:
    """Track through every view. Labels are not read."""
    tracker, found = Tracker(), []
    for frame in frames:
        tracker.update(frame.views)
        people = tracker.skeletons(frame.stamp)
        found.append(Consensus(people, [_owners(view, people) for view in frame.views]))
    return found


def ray_distances(joints: np.ndarray, eye: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """From (..., 3) joints to unit rays of the same shape, or one that broadcasts."""
    offsets = joints - eye
    along = (offsets * rays).sum(axis=-1, keepdims=True).clip(0)
    return np.nan_to_num(np.linalg.norm(offsets - along * rays, axis=-1), nan=_FAR)


def _owners(view: Observation, people: Skeletons) -> np.ndarray:
    owners = np.full(len(view.detections), NOBODY)
    if len(owners) and len(people):
        rays = view.camera.rays(view.detections.keypoints)
        sides = np.stack([rays, rays[:, MIRROR]])[:, :, None]  # networks swap left and right
        distances = ray_distances(people.joints, view.camera.position, sides)[..., LIMB_JOINTS]
        costs = np.median(distances, axis=-1).min(axis=0)
        rows, columns = linear_sum_assignment(np.minimum(costs, _OWN_POSE))
        owners[rows] = np.where(costs[rows, columns] < _OWN_POSE, columns, NOBODY)
    return owners
