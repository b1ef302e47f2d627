"""Active triangulation (paper 3, sections 3 and 4.2). It reads no labels."""

from dataclasses import replace

import numpy as np

from avp.training.papers.dome_env import DomeEnv
from avp.viewpoint.papers.glimpse import JOINTS, NOBODY
from avp.viewpoint.papers.state import Knowledge
from avp.viewpoint.papers.triangulated import VIEWS_A_JOINT

BETA = 0.2


class ActorEnv(DomeEnv):
    def _begin(self, goes_on: np.ndarray) -> None:
        self._people = self.tables.people[self.frames]  # M
        padding = np.arange(self.tables.truth.shape[1]) >= self._people[:, None]
        #: (agents, P, 12): in how many views each joint was detected.
        self._sightings = np.repeat(VIEWS_A_JOINT * padding[..., None], JOINTS, axis=2).astype(np.int8)

    def _see(self, agents: np.ndarray, rows: np.ndarray) -> None:
        self._sightings[agents] += self.tables.detected[rows] & (rows != NOBODY)[..., None]

    def _reward(self, agents: np.ndarray, revisiting: np.ndarray) -> None:
        """Equation 4.4. Its third case, d_t = 1, is the fourth with tau_min = 1."""
        tau_min = (self._sightings[agents] >= VIEWS_A_JOINT).mean(axis=2).min(axis=1)
        self.over[agents] |= tau_min == 1
        rewards = self.rewards[self._steps - 1, :, 0]
        rewards[agents] = np.where(self.over[agents], tau_min, -BETA / self._people[agents])
        rewards[revisiting] -= self.settings.revisit_penalty * ~self.over[revisiting]

    def _completed(self, known: Knowledge) -> Knowledge:
        return replace(known, triangulated=self._sightings.min(axis=1) >= VIEWS_A_JOINT)
