"""One pose a person. A crop of someone hidden or gone gives their neighbour's pose, or a part of it."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from avp.geometry.skeleton import MIRROR
from avp.perception.keypoints import Pose

SAME_JOINT = 0.035  # of the crop's side, about 9 cm: two joints this close are one
SAME_PERSON = 0.35  # share of a pose's evidence that lies on another's joints; a shared head is enough
BORROWED_SIGMA = 0.06  # of the crop's side, for a joint that someone else shows more clearly at that place


def distinct(poses: Iterable[Pose]) -> list[Pose]:
    """The poses that repeat no clearer one, clearest first."""
    kept: list[Pose] = []
    for pose in sorted(poses, key=lambda pose: -pose.score * pose.evidence.sum()):
        limit = SAME_PERSON * pose.evidence.sum()
        if all(pose.evidence[_rival_evidence(pose, other) > 0].sum() < limit for other in kept):
            kept.append(pose)
    return kept


def doubt_borrowed_joints(poses: list[Pose]) -> list[Pose]:
    """Widen the sigma of joints that were probably taken from a neighbour."""
    doubted = []
    for pose in poses:
        sigma = pose.sigma.copy()
        for other in poses:
            if other is not pose:
                borrowed = _rival_evidence(pose, other) > pose.evidence
                sigma[borrowed] = np.maximum(sigma[borrowed], BORROWED_SIGMA * pose.crop.side)
        doubted.append(replace(pose, sigma=sigma))
    return doubted


def _rival_evidence(pose: Pose, other: Pose) -> np.ndarray:
    """For each joint of `pose`, `other`'s evidence for that joint, of either side, at that place."""
    distances = np.linalg.norm(np.stack([other.keypoints, other.keypoints[MIRROR]]) - pose.keypoints, axis=-1)
    near = distances < SAME_JOINT * max(pose.crop.side, other.crop.side)
    return (near * np.stack([other.evidence, other.evidence[MIRROR]])).max(axis=0)
