"""Pose-DRL (paper 4), trained, for one target or for all people."""

from dataclasses import replace

import numpy as np

from avp.fusion.observation import Observation
from avp.fusion.papers.monocular import poses_in_world
from avp.geometry.skeleton import LIMB_JOINTS, Skeletons, pelvis
from avp.viewpoint.papers.agent import Agent, current_view
from avp.viewpoint.papers.glimpse import JOINTS, NOBODY, detections_of
from avp.viewpoint.papers.settings import PoseDrlSettings
from avp.viewpoint.papers.state import HISTORY, Knowledge
from avp.viewpoint.policy_file import PolicyFile
from avp.viewpoint.rig import Situation

OUTPUTS = ("turns", "stop")
_STRIDE = 0.8  # m from where the target last was, within which a person may be the target


class PoseDrl(Agent[PoseDrlSettings]):
    def __init__(self, file: PolicyFile, seed: int) -> None:
        super().__init__(file, seed, PoseDrlSettings, OUTPUTS)
        self._going_on = 1.0  # the chance that sampled actions would not have ended this instant yet
        self.follow(None)

    def follow(self, place: np.ndarray | None) -> None:
        """Name the target by about where their hips are. With None, it is whoever is found first."""
        self._place, self._id = place, 0
        self._history = np.full((HISTORY, JOINTS, 3), np.nan)

    def _first_camera(self, situation: Situation) -> int:
        self._going_on = 1.0
        if self.settings.target == "one":  # before any view, the belief is the last instant's fused pose
            fused = _about_hips(situation.people, self._find_target(situation.people))
            self._history = np.concatenate([[fused], self._history[:-1]])
        return super()._first_camera(situation)

    def _decide(self, situation: Situation, known: Knowledge) -> np.ndarray | None:
        if self.settings.target == "one":
            known = self._with_target(known, situation.people, current_view(situation))
        outputs = self._run(known)
        # Equation 5.3. It stops at the median of the view counts that sampling would give.
        self._going_on *= (1 - np.tanh(outputs["stop"].sum() / 2)) / 2
        enough = self._going_on < 0.5 or len(situation.taken) >= self.settings.budget
        return None if situation.may_stop and enough else outputs["turns"]

    def _with_target(self, known: Knowledge, people: Skeletons, view: Observation) -> Knowledge:
        person = self._find_target(people)
        row = NOBODY if person == NOBODY else detections_of(people.joints, view)[person]
        seen = np.full((JOINTS, 3), np.nan) if row == NOBODY else poses_in_world(view)[row, LIMB_JOINTS]
        poses = np.concatenate([[seen, _about_hips(people, person)], self._history], dtype=np.float32)
        return replace(known, target=np.array([row]), poses=poses[None])

    def _find_target(self, people: Skeletons) -> int:
        """By their id while fusion keeps it, and else by their place."""
        if not len(people):
            return NOBODY
        hips = pelvis(people.joints)
        if self._id and self._id in people.ids:
            person = int(np.argmax(people.ids == self._id))
        elif self._place is None:
            person = 0
        else:
            distances = np.linalg.norm(hips - self._place, axis=-1)
            person = int(distances.argmin())
            if distances[person] > _STRIDE:
                return NOBODY
        if people.ids[person]:  # one view places an unconfirmed person too badly to go by
            self._place, self._id = hips[person], int(people.ids[person])
        return person


def _about_hips(people: Skeletons, person: int) -> np.ndarray:
    if person == NOBODY:
        return np.full((JOINTS, 3), np.nan)
    return people.joints[person, LIMB_JOINTS] - pelvis(people.joints[person])
