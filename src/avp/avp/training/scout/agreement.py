"""Scout's stand-in for error: how far an estimate is from what the views that it did not take show."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from avp.compiled import kernel
from avp.fusion.observation import Observation
from avp.geometry.skeleton import LIMB_JOINTS, MIRROR, Skeletons
from avp.geometry.small_algebra import (
    add_matrix,
    diagonal,
    inverse,
    length,
    matrix_at,
    row_of,
    subtract,
    times_vector,
)
from avp.pipeline.measures import ERROR_CAP
from avp.training.consensus import NOBODY, Consensus, ray_distances

_LIMB_COUNT = LIMB_JOINTS.stop - LIMB_JOINTS.start
_RAY_SIGMA = 0.015  # m by which a good keypoint's ray misses its joint, besides the network's own sigma
_OUTLIER = 0.06  # m from the consensus, at which a ray counts a quarter
_UNSEEN_SIGMA = 0.15  # m; where the other views know a joint less well than this, they tend to agree
_UNCONFIRMED_CREDIT = 0.15  # of a first sighting, which is not reported until a second confirms it


class Evidence:
    """One frame's rays as normal equations A x = b, for each view, person and limb joint x."""

    def __init__(self, views: Sequence[Observation], agreed: Consensus) -> None:
        self.equations = np.zeros((len(views), len(agreed.people), _LIMB_COUNT, 4, 3), np.float32)
        for equations, view, owners in zip(self.equations, views, agreed.owners, strict=True):
            if (owned := owners != NOBODY).any():
                equations[owners[owned]] = _equations(view, owned, agreed.people.joints[owners[owned]])
        self._all = self.equations.sum(axis=0, dtype=float)

    def without(self, views: Sequence[int]) -> np.ndarray:
        return self._all - self.equations[list(views)].sum(axis=0, dtype=float)


def disagreement(estimate: Skeletons, equations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each person in the `equations`: their error in metres, and their row in `estimate` or NOBODY."""
    costs = _costs(np.ascontiguousarray(estimate.joints[:, LIMB_JOINTS]), equations, ERROR_CAP)
    costs += (1 - _UNCONFIRMED_CREDIT) * (estimate.ids <= 0) * (ERROR_CAP - costs)
    people, rows = linear_sum_assignment(costs)
    errors, matches = np.full(len(costs), ERROR_CAP), np.full(len(costs), NOBODY)
    errors[people] = costs[people, rows]
    matches[people] = np.where(errors[people] < ERROR_CAP, rows, NOBODY)
    return errors, matches


def _equations(view: Observation, owned: np.ndarray, joints: np.ndarray) -> np.ndarray:
    eye, joints = view.camera.position, joints[:, LIMB_JOINTS]
    rays, sigma = view.camera.rays(view.detections.keypoints[owned]), view.detections.sigma[owned]
    straight, swapped = (ray_distances(joints, eye, each[:, LIMB_JOINTS]) for each in (rays, rays[:, MIRROR]))
    swap = (np.median(swapped, axis=1) < np.median(straight, axis=1))[:, None]
    rays = np.where(swap[..., None], rays[:, MIRROR], rays)[:, LIMB_JOINTS]
    sigma = np.where(swap, sigma[:, MIRROR], sigma)[:, LIMB_JOINTS]
    sigma = sigma / view.camera.intrinsics.focal * np.linalg.norm(joints - eye, axis=-1)
    weights = (1 + (np.where(swap, swapped, straight) / _OUTLIER) ** 2) ** -2 / (sigma**2 + _RAY_SIGMA**2)
    across = np.nan_to_num(weights[..., None, None] * (np.eye(3) - rays[..., None] * rays[..., None, :]))
    return np.concatenate([across, (across @ eye)[..., None, :]], axis=-2)


@kernel
def _costs(joints: np.ndarray, equations: np.ndarray, cap: float) -> np.ndarray:
    """(people, estimates): the mean distance to the nearest pose that satisfies a person's equations."""
    costs = np.zeros((len(equations), len(joints)))
    for person in range(len(equations)):
        for joint in range(_LIMB_COUNT):
            A, b = matrix_at(equations[person, joint], 0, 0), row_of(equations[person, joint], 3)
            covariance = inverse(add_matrix(A, diagonal(_UNSEEN_SIGMA**-2), 1.0))
            for row in range(len(joints)):
                step = times_vector(covariance, subtract(b, times_vector(A, row_of(joints[row], joint))))
                costs[person, row] += min(length(step), cap) / _LIMB_COUNT
    return costs
