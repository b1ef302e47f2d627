"""ACTOR's reason to stop: every joint of every person was detected in two views (paper 3, section 3)."""

import numpy as np

from avp.viewpoint.papers.glimpse import JOINTS, NOBODY, detections_of, glimpse
from avp.viewpoint.rig import RigPolicy, Situation

VIEWS_A_JOINT = 2


def triangulated(situation: Situation) -> np.ndarray:
    """(12,): whether each joint is, for all whom fusion believes in. With nobody found, none is."""
    people = situation.people
    if not len(people) or len(situation.seen) < VIEWS_A_JOINT:
        return np.zeros(JOINTS, bool)
    sightings = np.zeros((len(people), JOINTS), int)
    for view in situation.seen:
        rows = detections_of(people.joints, view)
        sightings[rows != NOBODY] += glimpse(view).detected[rows[rows != NOBODY]]
    return sightings.min(axis=0) >= VIEWS_A_JOINT


class UntilTriangulated:
    """Gives that stop to a policy with none of its own, as the paper does to its baselines."""

    def __init__(self, policy: RigPolicy) -> None:
        self.policy = policy

    def choose(self, situation: Situation) -> int | None:
        if situation.may_stop and triangulated(situation).all():
            return None
        return self.policy.choose(situation)
