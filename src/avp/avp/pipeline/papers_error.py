"""The error as ACTOR (paper 3) and Pose-DRL (paper 4) measure it: Panoptic's 15 joints, with no cap."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from avp.compiled import helper, kernel
from avp.geometry.skeleton import HIPS, JOINT, JOINT_COUNT, LIMB_JOINTS, SHOULDERS, Skeletons
from avp.geometry.small_algebra import ORIGIN, Vector, add, length, row_of, scale, store_vector, subtract

_ALL = range(JOINT_COUNT)
#: Each of the 15 is midway between two of COCO's: the neck, the nose, the hips, and the 12 limb joints.
_ENDS = np.array([_ALL[SHOULDERS], [JOINT["nose"]] * 2, _ALL[HIPS], *([j, j] for j in _ALL[LIMB_JOINTS])])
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
    sums = np.zeros(4)
    for estimate, truth in zip(estimates, truths, strict=True):
        true, ours, costs = _compared(truth.joints, estimate.joints)
        rows, columns = linear_sum_assignment(costs)
        _add_errors(true, ours, rows, columns, sums)
    total, aligned, joints, poses = sums.tolist()
    poses = poses or np.nan
    return PapersError(1000 * total / poses, 1000 * aligned / poses, joints / poses)


@kernel
def _compared(truth: np.ndarray, estimate: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The 15 joints of the poses that count, true and estimated, and the distance between each two."""
    true, ours = np.empty((len(truth), len(_ENDS), 3)), np.empty((len(estimate), len(_ENDS), 3))
    rows = columns = 0
    for person in range(len(truth)):
        _fifteen(truth[person], true[rows])
        rows += not math.isnan(true[rows, _HIPS, 0])
    for person in range(len(estimate)):
        _fifteen(estimate[person], ours[columns])
        columns += _fill(ours[columns]) > 0
    costs = np.empty((rows, columns))
    for row in range(rows):
        for column in range(columns):
            costs[row, column] = _mean_distance(true[row], ours[column], ORIGIN)[0]
    return true[:rows], ours[:columns], costs


@kernel
def _add_errors(
    true: np.ndarray, ours: np.ndarray, rows: np.ndarray, columns: np.ndarray, sums: np.ndarray
) -> None:
    """To the sums of the total error, the hip-aligned error, the joints and the poses."""
    never_found = np.empty((len(_ENDS), 3))
    for row in range(len(true)):
        hips = row_of(true[row], _HIPS)
        # Paper 3, A.2, and paper 4, A.3: every joint of a person who was never found is at their true hips.
        for joint in range(len(_ENDS)):
            store_vector(never_found[joint], 0, hips)
        pose = never_found
        for pair in range(len(rows)):
            if rows[pair] == row:
                pose = ours[columns[pair]]
        total, joints = _mean_distance(true[row], pose, ORIGIN)
        sums[0] += total
        sums[1] += _mean_distance(true[row], pose, subtract(hips, row_of(pose, _HIPS)))[0]
        sums[2] += joints
        sums[3] += 1


@helper
def _fifteen(joints: np.ndarray, result: np.ndarray) -> None:
    for joint in range(len(_ENDS)):
        middle = scale(add(row_of(joints, _ENDS[joint, 0]), row_of(joints, _ENDS[joint, 1]), 1.0), 0.5)
        result[joint, 0], result[joint, 1], result[joint, 2] = middle


@helper
def _fill(joints: np.ndarray) -> int:
    """Paper 3, section 5: a missing joint is put at the mean of the others. Gives how many those are."""
    total, count = ORIGIN, 0
    for joint in range(len(joints)):
        if not math.isnan(joints[joint, 0]):
            total, count = add(total, row_of(joints, joint), 1.0), count + 1
    for joint in range(len(joints)):
        if math.isnan(joints[joint, 0]):
            store_vector(joints[joint], 0, scale(total, 1 / count))
    return count


@helper
def _mean_distance(true: np.ndarray, ours: np.ndarray, shift: Vector) -> tuple[float, int]:
    """With ours moved by `shift`; and over how many labelled joints."""
    total, count = 0.0, 0
    for joint in range(len(true)):
        distance = length(subtract(add(row_of(ours, joint), shift, 1.0), row_of(true, joint)))
        if not math.isnan(distance):
            total, count = total + distance, count + 1
    return total / count, count
