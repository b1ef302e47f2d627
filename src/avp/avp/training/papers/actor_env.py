"""Active triangulation (paper 3, sections 3 and 4.2). It reads no labels."""

from dataclasses import replace

import numpy as np

from avp.training.papers.dome_env import DomeEnv
from avp.viewpoint.papers.glimpse import JOINT_BITS, JOINTS, NOBODY
from avp.viewpoint.papers.state import Knowledge
from avp.viewpoint.papers.triangulated import crossed, for_everybody

BETA = 0.2
#: What guidance gives for detecting a joint; and on top, if it is the first time, or if it triangulates it.
#: Some goes to any detection, because the median of several pairs is better than one pair.
_DETECTING, _FIRST, _TRIANGULATING = 0.15, 0.25, 0.45
_SHARE_OF_JOINTS = (np.arange(1 << JOINTS)[:, None] & JOINT_BITS > 0).mean(axis=1)  # by their bits


class ActorEnv(DomeEnv):
    def gains(self, agents: np.ndarray) -> np.ndarray:
        rows = self.tables.sightings[self.frames[agents]]
        detected = self._detected_in(rows)
        return (
            _DETECTING * _SHARE_OF_JOINTS[detected]
            + _FIRST * _SHARE_OF_JOINTS[detected & ~self._detected[agents, None]]
            + _TRIANGULATING * _SHARE_OF_JOINTS[self._crossed(agents, rows) & ~self._done[agents, None]]
        ).sum(axis=2) / self._people[agents, None]

    def _begin(self, goes_on: np.ndarray) -> None:
        self._people = self.tables.people[self.frames]  # M
        padding = np.arange(self.tables.truth.shape[1]) >= self._people[:, None]
        # (agents, P): the bits of the joints that are triangulated, and of those that were detected at all.
        self._done, self._detected = padding * JOINT_BITS.sum(), np.zeros(padding.shape, int)
        self._rows = np.full((self.num_envs, self.settings.budget, padding.shape[1]), NOBODY)

    def _see(self, agents: np.ndarray, rows: np.ndarray) -> None:
        self._rows[agents, self._steps] = rows
        self._done[agents] |= self._crossed(agents, rows[:, None])[:, 0]
        self._detected[agents] |= self._detected_in(rows)

    def _reward(self, agents: np.ndarray, revisiting: np.ndarray) -> None:
        """Equation 4.4. Its third case, d_t = 1, is the fourth with tau_min = 1."""
        tau_min = _SHARE_OF_JOINTS[self._done[agents]].min(axis=1)
        self.over[agents] |= tau_min == 1
        rewards = self.rewards[self._steps - 1, :, 0]
        rewards[agents] = np.where(self.over[agents], tau_min, -BETA / self._people[agents])
        rewards[revisiting] -= self.settings.revisit_penalty * ~self.over[revisiting]

    def _completed(self, known: Knowledge) -> Knowledge:
        return replace(known, triangulated=for_everybody(self._done))

    def _detected_in(self, rows: np.ndarray) -> np.ndarray:
        return self.tables.detected[rows] * (rows != NOBODY)

    def _crossed(self, agents: np.ndarray, rows: np.ndarray) -> np.ndarray:
        taken = self._rows[agents, : self._steps + 1]
        return crossed(taken, rows, self.tables.detected, self.tables.bearings)
