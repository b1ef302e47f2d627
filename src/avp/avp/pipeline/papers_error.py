"""The error as ACTOR (paper 3) and Pose-DRL (paper 4) measure it: Panoptic's 15 joints, with no cap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from avp.geometry.skeleton import JOINT, LIMB_JOINTS, Skeletons, neck, pelvis

_HIPS = 2  # among the 15


@dataclass(frozen=True)
class PapersError:
    total_mm: float  # a joint, in world coordinates: the upper rows of paper 3's table 4.1
    hip_aligned_mm: float  # its lower rows, and paper 4's table 5.1
    joints: float  # scored in each true pose, on average: 15 where the labels have them all


def papers_error(estimates: Sequence[Skeletons], truths: Sequence[Skeletons]) -> PapersError:
    """The mean over true poses. Joints without a label, and poses without labelled hips, are left out.

    The papers know who is who. Here each frame's people are paired for the least total distance, however
    far that is, and estimates that are left over cost nothing.
    """
    sums, poses = np.zeros(3), 0
    for estimate, truth in zip(estimates, truths, strict=True):
        true = _fifteen(truth.joints[np.isfinite(pelvis(truth.joints)).all(axis=-1)])
        ours = _filled(_fifteen(estimate.joints))
        # Paper 3, A.2, and paper 4, A.3: every joint of a person who was never found is at their true hips.
        paired = np.repeat(true[:, _HIPS, None], true.shape[1], axis=1)
        rows, columns = linear_sum_assignment(_mean_distance(true[:, None] - ours))
        paired[rows] = ours[columns]
        offsets = paired - true
        sums += (
            1000 * _mean_distance(offsets).sum(),
            1000 * _mean_distance(offsets - offsets[:, _HIPS, None]).sum(),
            np.isfinite(true[..., 0]).sum(),
        )
        poses += len(true)
    return PapersError(*(sums / (poses or np.nan)).tolist())


def _fifteen(joints: np.ndarray) -> np.ndarray:
    """(N, 17, 3) to the neck, the nose, the hips' midpoint and the 12 limb joints."""
    trunk = np.stack([neck(joints), joints[:, JOINT["nose"]], pelvis(joints)], axis=1)
    return np.concatenate([trunk, joints[:, LIMB_JOINTS]], axis=1)


def _filled(joints: np.ndarray) -> np.ndarray:
    """Paper 3, section 5: a missing joint is at the mean of the person's others."""
    joints = joints[np.isfinite(joints).any(axis=(1, 2))]
    return np.where(np.isnan(joints), np.nanmean(joints, axis=1, keepdims=True), joints)


def _mean_distance(offsets: np.ndarray) -> np.ndarray:
    return np.nanmean(np.linalg.norm(offsets, axis=-1), axis=-1)
