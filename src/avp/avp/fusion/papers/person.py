"""One person, as the papers' fusion keeps them."""

from collections.abc import Callable, Sequence

import numpy as np

from avp.fusion.papers.rays import median, outer
from avp.fusion.papers.values import UNKNOWN, Estimate, Sighting
from avp.geometry.skeleton import JOINT_COUNT, LIMB_JOINTS

#: Fuses the last instant's estimate with this instant's sightings, of which there is at least one.
Rule = Callable[[Estimate, Sequence[Sighting]], Estimate]

MODEL_FEATURES = 10  # K in equation 4.5, L in 5.1
_FEWEST_JOINTS = 6  # limb joints that make a pose; fewer may be a chance crossing of rays
_GUESS_SIGMA = 0.5  # m, of a joint that was never estimated
_BODY_SPREAD = 0.5  # m; the root mean square distance of a person's joints from their middle


class Person:
    def __init__(self, rule: Rule) -> None:
        self.id = 0  # until confirmed
        self.last_seen = -np.inf
        self.sighting_count = 0
        self.previous = UNKNOWN  # the fused pose of the last instant
        self.sightings: list[Sighting] = []  # of this instant
        self.model: np.ndarray | None = None  # of their appearance
        self._rule = rule
        self._features: list[np.ndarray] = []
        self._fused: Estimate | None = UNKNOWN

    def add(self, sighting: Sighting, stamp: float, random: np.random.Generator) -> None:
        self.sightings.append(sighting)
        self.sighting_count += 1
        self.last_seen, self._fused = stamp, None
        if sighting.appearance is None:
            return
        # The papers sample features from the whole scene. A reservoir does so from the part seen so far.
        if len(self._features) < MODEL_FEATURES:
            self._features.append(sighting.appearance)
        elif (slot := random.integers(self.sighting_count)) < MODEL_FEATURES:
            self._features[slot] = sighting.appearance
        self.model = median(np.array(self._features))  # equations 4.5 and 5.1

    def start_instant(self, previous: Estimate) -> None:
        # Paper 3, section 4, and paper 4, section A.3: whoever no view shows keeps their last pose.
        self.previous = self._fused = previous
        self.sightings = []

    @property
    def estimate(self) -> Estimate:
        """Fused from the views so far (paper 4's equation 5.10, with its footnote)."""
        if self._fused is None:
            self._fused = self._rule(self.previous, self.sightings)
        return self._fused

    @property
    def has_pose(self) -> bool:
        return bool(self.estimate.known[LIMB_JOINTS].sum() >= _FEWEST_JOINTS)

    def completed(self) -> Estimate:
        """With every joint. It needs a pose, or a sighting in this instant."""
        estimate = self.estimate if self.has_pose else _guess(self.sightings[-1])
        known = estimate.known[:, None]
        # Paper 3, section 5: a joint with no estimate yet is set to the mean of the others.
        return Estimate(
            np.where(known, estimate.joints, np.nanmean(estimate.joints, axis=0)),
            np.where(known[..., None], estimate.covariance, _GUESS_SIGMA**2 * np.eye(3)),
        )


def _guess(sighting: Sighting) -> Estimate:
    """A flat figure of ordinary size, which tells a policy where to look next."""
    spread = np.sqrt(np.nanvar(sighting.rays, axis=0).sum() + np.nanmin(sighting.sigma) ** 2)
    covariance = _GUESS_SIGMA**2 * outer(np.nanmean(sighting.rays, axis=0))
    return Estimate(
        sighting.camera.position + _BODY_SPREAD / spread * sighting.rays,
        np.broadcast_to(covariance + (_GUESS_SIGMA / 10) ** 2 * np.eye(3), (JOINT_COUNT, 3, 3)),
    )
