"""How far estimated poses are from the truth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from avp.geometry.skeleton import LIMB_JOINTS, LIMBS, Skeletons

#: m; the most that one joint costs, and what a missing one costs.
ERROR_CAP = 0.5
_CHI_SQUARED_95 = 7.815  # in three dimensions
_LIMB_ENDS = np.array(LIMBS).T


@dataclass(frozen=True)
class Score:
    error_mm: (
        float  # mean over the 12 limb joints of all true poses, each capped; a missing one costs the cap
    )
    limb_pcp: float  # share of arm and leg parts whose ends are off by at most half the part's length
    recall: float  # share of true poses with an estimate whose mean error is under the cap
    identity_switches: int  # within a run of frames in which the person is in the truth
    ghosts: int  # estimated poses that fit nobody; meaningful only where the truth has everyone
    coverage: float  # share of found people's limb joints that lie in their 95% ellipsoids


def score(estimates: Sequence[Skeletons], truths: Sequence[Skeletons]) -> Score:
    """Compare frame by frame. Each estimate stands for at most one true person."""
    poses = found = correct_limbs = switches = ghosts = covered = 0
    error = 0.0
    estimated_ids: dict[int, int] = {}
    for estimate, truth in zip(estimates, truths, strict=True):
        estimated_ids = {true: ours for true, ours in estimated_ids.items() if true in truth.ids}
        offsets = estimate.joints[None] - truth.joints[:, None]
        distances = np.nan_to_num(np.linalg.norm(offsets, axis=-1), nan=ERROR_CAP)
        costs = np.minimum(distances[..., LIMB_JOINTS], ERROR_CAP).mean(axis=-1)
        poses += len(truth)
        ghosts += len(estimate)
        error += ERROR_CAP * len(truth)
        for true, ours in zip(*linear_sum_assignment(costs), strict=True):
            error += costs[true, ours] - ERROR_CAP
            starts, ends = truth.joints[true][_LIMB_ENDS]
            limb_errors = distances[true, ours][_LIMB_ENDS].mean(axis=0)
            correct_limbs += int((limb_errors <= np.linalg.norm(ends - starts, axis=-1) / 2).sum())
            if distances[true, ours, LIMB_JOINTS].mean() >= ERROR_CAP:
                continue
            found += 1
            ghosts -= 1
            true_id, our_id = int(truth.ids[true]), int(estimate.ids[ours])
            switches += estimated_ids.get(true_id, our_id) != our_id
            estimated_ids[true_id] = our_id
            covered += _inside_ellipsoids(
                offsets[true, ours, LIMB_JOINTS], estimate.covariance[ours, LIMB_JOINTS]
            )
    poses = poses or np.nan  # type: ignore[assignment]
    return Score(
        error_mm=float(1000 * error / poses),
        limb_pcp=correct_limbs / (len(LIMBS) * poses),
        recall=found / poses,
        identity_switches=switches,
        ghosts=ghosts,
        coverage=covered / (12 * found) if found else np.nan,
    )


def _inside_ellipsoids(offsets: np.ndarray, covariance: np.ndarray) -> int:
    whitened = np.linalg.solve(covariance + 1e-12 * np.eye(3), offsets[..., None])[..., 0]
    return int(((offsets * whitened).sum(axis=-1) <= _CHI_SQUARED_95).sum())
