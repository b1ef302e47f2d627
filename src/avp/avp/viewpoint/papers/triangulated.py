"""ACTOR's reason to stop: every joint of every person was detected in two views (paper 3, section 3)."""

import numpy as np

from avp.compiled import kernel
from avp.viewpoint.papers.glimpse import JOINT_BITS, JOINTS, NOBODY, glimpse, sightings_of
from avp.viewpoint.rig import RigPolicy, Situation

#: Two views count only if they cross at 30 to 150 degrees. Other pairs tell little of depth: a policy that
#: knows every view, and is paid for those too, has a tenth more error.
_MOST_COSINE = np.cos(np.radians(30))


@kernel
def crossed(taken: np.ndarray, others: np.ndarray, detected: np.ndarray, bearings: np.ndarray) -> np.ndarray:
    """The bits of the joints that each of `others` triangulates together with one of `taken`.

    Both are (agents, views, people) rows of `detected` and `bearings`, or NOBODY.
    """
    joints = np.zeros(others.shape, np.int64)
    for agent, view, person in np.ndindex(others.shape):
        row = others[agent, view, person]
        if row == NOBODY:
            continue
        for earlier in range(taken.shape[1]):
            partner, cosine = taken[agent, earlier, person], 0.0
            if partner == NOBODY:
                continue
            for axis in range(3):
                cosine += bearings[row, axis] * bearings[partner, axis]
            if abs(cosine) < _MOST_COSINE:
                joints[agent, view, person] |= detected[row] & detected[partner]
    return joints


def for_everybody(joints: np.ndarray) -> np.ndarray:
    """(..., people) bits to (..., 12) bool."""
    return np.bitwise_and.reduce(joints, axis=-1)[..., None] & JOINT_BITS > 0


def triangulated(situation: Situation) -> np.ndarray:
    """(12,): whether each joint is, for all whom fusion believes in. With nobody found, none is."""
    people, views = situation.people, situation.seen
    if not len(people) or len(views) < 2:
        return np.zeros(JOINTS, bool)
    *_, detected, bearings = zip(*map(glimpse, views), strict=True)
    rows = sightings_of(people.joints, views)[None]
    joints = crossed(rows, rows, np.concatenate(detected), np.concatenate(bearings))[0]
    return for_everybody(np.bitwise_or.reduce(joints))


class UntilTriangulated:
    """Gives that stop to a policy with none of its own, as the paper does to its baselines."""

    def __init__(self, policy: RigPolicy) -> None:
        self.policy = policy

    def choose(self, situation: Situation) -> int | None:
        if situation.may_stop and triangulated(situation).all():
            return None
        return self.policy.choose(situation)
