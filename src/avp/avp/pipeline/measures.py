"""How far estimated poses are from the truth."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from avp.compiled import kernel
from avp.geometry.skeleton import JOINT_COUNT, LIMB_JOINTS, LIMBS, Skeletons
from avp.geometry.small_algebra import (
    add_matrix,
    diagonal,
    inverse,
    length,
    matrix_at,
    quadratic,
    row_of,
    subtract,
)

#: m; the most that one joint costs, and what a missing one costs.
ERROR_CAP = 0.5
_CHI_SQUARED_95 = 7.815  # in three dimensions
_FIRST_LIMB_JOINT = LIMB_JOINTS.start


@dataclass(frozen=True)
class Score:
    #: The mean over the 12 limb joints of all true poses, each capped; a missing one costs the cap.
    #: Here and below, joints without a label are left out.
    error_mm: float
    limb_pcp: float  # share of arm and leg parts whose ends are off by at most half the part's length
    recall: float  # share of true poses with an estimate whose mean error is under the cap
    identity_switches: int  # within a run of frames in which the person is in the truth
    ghosts: int  # estimated poses that fit nobody; meaningful only where the truth has everyone
    coverage: float  # share of found people's limb joints that lie in their 95% ellipsoids


def score(estimates: Sequence[Skeletons], truths: Sequence[Skeletons]) -> Score:
    """Compare frame by frame. Each estimate stands for at most one true person."""
    poses = found = limbs_due = correct_limbs = switches = ghosts = covered = found_joints = 0
    error = 0.0
    estimated_ids: dict[int, int] = {}
    for estimate, truth in zip(estimates, truths, strict=True):
        true_ids, our_ids = truth.ids.tolist(), estimate.ids.tolist()
        estimated_ids = {true: ours for true, ours in estimated_ids.items() if true in true_ids}
        pairs, frame_error = paired(estimate, truth)
        poses += len(truth)
        labelled = np.isfinite(truth.joints[..., 0])
        limbs_due += int(labelled[:, LIMBS].all(axis=-1).sum())
        ghosts += len(estimate)
        error += frame_error
        for true, ours in pairs:
            mean, limbs, inside = _details(
                truth.joints[true], estimate.joints[ours], estimate.covariance[ours]
            )
            correct_limbs += limbs
            if mean >= ERROR_CAP:
                continue
            found += 1
            ghosts -= 1
            switches += estimated_ids.get(true_ids[true], our_ids[ours]) != our_ids[ours]
            estimated_ids[true_ids[true]] = our_ids[ours]
            covered += inside
            found_joints += int(labelled[true, LIMB_JOINTS].sum())
    poses = poses or np.nan  # type: ignore[assignment]
    return Score(
        error_mm=float(1000 * error / poses),
        limb_pcp=correct_limbs / limbs_due if limbs_due else np.nan,
        recall=found / poses,
        identity_switches=switches,
        ghosts=ghosts,
        coverage=covered / found_joints if found else np.nan,
    )


def paired(estimate: Skeletons, truth: Skeletons) -> tuple[list[tuple[int, int]], float]:
    """The rows, true and estimated, that go together, and the error in metres, summed over true people."""
    costs = _capped_errors(truth.joints, estimate.joints)
    rows, columns = linear_sum_assignment(costs)
    pairs = list(zip(rows.tolist(), columns.tolist(), strict=True))
    return pairs, ERROR_CAP * (len(truth) - len(pairs)) + sum(costs[pair] for pair in pairs)


@kernel
def _capped_errors(true: np.ndarray, ours: np.ndarray) -> np.ndarray:
    costs = np.empty((len(true), len(ours)))
    for row in range(len(true)):
        for column in range(len(ours)):
            total, labelled = 0.0, 0
            for joint in range(_FIRST_LIMB_JOINT, JOINT_COUNT):
                if not math.isnan(true[row, joint, 0]):
                    distance = length(subtract(row_of(ours[column], joint), row_of(true[row], joint)))
                    total, labelled = total + (distance if distance < ERROR_CAP else ERROR_CAP), labelled + 1
            costs[row, column] = total / labelled if labelled else ERROR_CAP
    return costs


@kernel
def _details(true: np.ndarray, ours: np.ndarray, covariance: np.ndarray) -> tuple[float, int, int]:
    """Of one pose: its mean error with no cap, its correct limbs, and its joints inside their ellipsoids."""
    distances, total, limbs, inside = np.full(JOINT_COUNT, np.nan), 0.0, 0, 0
    labelled = 0
    for joint in range(_FIRST_LIMB_JOINT, JOINT_COUNT):
        if math.isnan(true[joint, 0]):
            continue
        labelled += 1
        offset = subtract(row_of(ours, joint), row_of(true, joint))
        distances[joint] = ERROR_CAP if math.isnan(length(offset)) else length(offset)
        total += distances[joint]
        information = inverse(add_matrix(matrix_at(covariance[joint], 0, 0), diagonal(1e-12), 1.0))
        inside += quadratic(offset, information, offset) <= _CHI_SQUARED_95
    for start, end in LIMBS:
        limbs += distances[start] + distances[end] <= length(subtract(row_of(true, end), row_of(true, start)))
    return total / labelled if labelled else ERROR_CAP, limbs, inside
