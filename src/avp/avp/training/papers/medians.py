"""Pose-DRL's median of poses about the hips, one view at a time, for a batch of agents.

`ordered` is (agents, targets, 12, 3, room): each coordinate's values so far, of which there are `counts`.
"""

import numpy as np

from avp.compiled import helper, kernel
from avp.viewpoint.papers.glimpse import JOINTS, NOBODY

_LEAST_ERROR = 0.005  # m; a consensus can agree exactly with the views it was made from


@kernel
def fuse(
    ordered: np.ndarray,
    counts: np.ndarray,
    fused: np.ndarray,
    agents: np.ndarray,
    poses: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Add `poses[rows]` to the medians of `agents`' targets, by one step of an insertion sort."""
    for index, agent in enumerate(agents):
        for target in range(rows.shape[1]):
            row, count = rows[index, target], counts[agent, target]
            if row == NOBODY or np.isnan(poses[row, 0, 0]):
                continue
            counts[agent, target] += 1
            for joint in range(JOINTS):
                for axis in range(3):
                    values, place = ordered[agent, target, joint, axis], count
                    while place and values[place - 1] > poses[row, joint, axis]:
                        values[place] = values[place - 1]
                        place -= 1
                    values[place] = poses[row, joint, axis]
                    fused[agent, target, joint, axis] = (values[count // 2] + values[(count + 1) // 2]) / 2


@kernel
def errors_of(fused: np.ndarray, truth: np.ndarray, agents: np.ndarray) -> np.ndarray:
    """(agents, targets) m."""
    errors = np.empty((len(agents), fused.shape[1]))
    for index, target in np.ndindex(errors.shape):
        errors[index, target] = _error(fused[agents[index], target], truth[agents[index], target])
    return errors


@kernel
def errors_after(
    ordered: np.ndarray,
    counts: np.ndarray,
    truth: np.ndarray,
    agents: np.ndarray,
    poses: np.ndarray,
    rows: np.ndarray,
) -> np.ndarray:
    """The errors if each of (agents, cameras, targets) `rows` alone were added; NaN where there is none."""
    errors, pose = np.full(rows.shape, np.nan), np.empty((JOINTS, 3), np.float32)
    # The value of a rank, once another is added, is that other, held between the two old ones around it.
    bounds = np.empty((4, JOINTS, 3), np.float32)
    for index, target in np.ndindex(len(agents), rows.shape[2]):
        agent = agents[index]
        count = counts[agent, target]
        for bound, rank in enumerate((count // 2 - 1, count // 2, (count - 1) // 2, (count + 1) // 2)):
            for joint, axis in np.ndindex(JOINTS, 3):
                beyond = -np.inf if rank < 0 else np.inf
                bounds[bound, joint, axis] = (
                    ordered[agent, target, joint, axis, rank] if 0 <= rank < count else beyond
                )
        for camera in range(rows.shape[1]):
            row = rows[index, camera, target]
            if row == NOBODY or np.isnan(poses[row, 0, 0]):
                continue
            for joint in range(JOINTS):
                for axis in range(3):
                    value = poses[row, joint, axis]
                    lower = min(max(value, bounds[0, joint, axis]), bounds[1, joint, axis])
                    upper = min(max(value, bounds[2, joint, axis]), bounds[3, joint, axis])
                    pose[joint, axis] = (lower + upper) / 2
            errors[index, camera, target] = _error(pose, truth[agent, target])
    return errors


@helper
def _error(pose: np.ndarray, truth: np.ndarray) -> float:
    """The mean over the labelled joints. With no estimate, every joint is at the hips (section A.3)."""
    total, count = 0.0, 0
    for joint in range(JOINTS):
        square = 0.0
        for axis in range(3):
            square += (truth[joint, axis] - (0.0 if np.isnan(pose[joint, axis]) else pose[joint, axis])) ** 2
        if not np.isnan(square):
            total, count = total + np.sqrt(square), count + 1
    return max(total / max(count, 1), _LEAST_ERROR)
