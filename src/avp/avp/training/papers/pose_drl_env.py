"""Active pose estimation (paper 4, sections 3.1, 4.3 and 4.4), of one target or of all people."""

from dataclasses import replace

import numpy as np

from avp.training.papers.dome_env import DomeEnv
from avp.training.papers.medians import errors_after, errors_of, fuse
from avp.training.papers.tables import Tables
from avp.viewpoint.papers.glimpse import JOINTS, NOBODY
from avp.viewpoint.papers.settings import PoseDrlSettings
from avp.viewpoint.papers.state import HISTORY, Knowledge

FIRST_ERROR = 0.15  # m, about, after one view
#: The share of the first error that a further view must remove. The paper's 0.07 and 0.04 go with its own
#: networks; with ours they stop after one to three views, and these after about as many as the paper's.
TAU = {"one": 0.028, "all": 0.014}


class PoseDrlEnv(DomeEnv):
    """Equation 5.8 looks ahead, so the rewards for not stopping are paid when the episode ends."""

    stops = True
    settings: PoseDrlSettings

    def __init__(self, tables: Tables, settings: PoseDrlSettings, num_envs: int, copies: int = 1) -> None:
        super().__init__(tables, settings, num_envs, copies)
        self._one_target = settings.target == "one"
        self.tau = TAU[settings.target] if settings.tau is None else settings.tau
        targets = 1 if self._one_target else tables.truth.shape[1]
        self._targets = np.zeros((num_envs, targets), int)  # places among the frame's people
        #: (agents, targets, 12, 3): equation 5.10, with the last instant's estimate. NaN if there is none.
        self.fused = np.full((num_envs, targets, JOINTS, 3), np.nan, np.float32)
        self._history = np.full((num_envs, HISTORY, JOINTS, 3), np.nan, np.float32)
        # The poses that a median is taken of, in order along the last axis, and how many there are.
        self._sorted = np.zeros((*self.fused.shape, settings.budget + 1), np.float32)
        self._counts = np.zeros((num_envs, targets), int)

    def gains(self, agents: np.ndarray) -> np.ndarray:
        """The error that would go, as a share of the usual epsilon^1.

        Equation 5.7 divides by each person's own, and so cares least for those who are worst off.
        """
        rows = self.tables.sightings[self.frames[agents]]
        rows = np.take_along_axis(rows, self._targets[agents, None], axis=2)
        after = errors_after(self._sorted, self._counts, self._truth, agents, self.tables.poses, rows)
        gains = (self.errors[self._steps, agents, None] - after) / FIRST_ERROR
        return np.nansum(gains, axis=2) / self._present[agents].sum(axis=1, keepdims=True)

    def _begin(self, goes_on: np.ndarray) -> None:
        tables, leaders, everyone = self.tables, self._leaders, np.arange(self.num_envs)
        earlier = np.where(goes_on[:, None], tables.earlier[self.frames], NOBODY)
        people = tables.people[self.frames]
        if self._one_target:
            is_target = earlier == self._targets
            kept = is_target.any(axis=1)
            drawn = self.np_random.integers(people)[leaders]
            self._targets = np.where(kept, is_target.argmax(axis=1), drawn)[:, None]
            history = np.concatenate([self.fused, self._history[:, :-1]], axis=1)[leaders]
            self._history = np.where(kept[:, None, None, None], history, np.float32(np.nan))
            earlier = np.where(kept, 0, NOBODY)[:, None]
        else:
            self._targets = np.broadcast_to(np.arange(earlier.shape[1]), earlier.shape)
        self._present = self._targets < people[:, None]
        self._truth = tables.truth[self.frames[:, None], self._targets]
        #: (views, agents, targets) m: epsilon after each view; infinite for views that were not taken.
        self.errors = np.full((self.settings.budget, *self._targets.shape), np.inf)

        # Equation 5.2: the last instant's estimate is one of the poses of the median.
        previous = self.fused.reshape(-1, JOINTS, 3).copy()
        rows = np.where(earlier == NOBODY, NOBODY, leaders[:, None] * earlier.shape[1] + earlier)
        self.fused[:], self._counts[:] = np.nan, 0
        fuse(self._sorted, self._counts, self.fused, everyone, previous, rows)

    def _see(self, agents: np.ndarray, rows: np.ndarray) -> None:
        rows = np.take_along_axis(rows, self._targets[agents], axis=1)
        fuse(self._sorted, self._counts, self.fused, agents, self.tables.poses, rows)
        self.errors[self._steps, agents] = errors_of(self.fused, self._truth, agents)

    def _reward(self, agents: np.ndarray, revisiting: np.ndarray) -> None:
        step, ended = self._steps - 1, agents[self.over[agents]]
        self.rewards[step, revisiting, 0] = -self.settings.revisit_penalty  # equation 5.7, second case
        errors, last = self.errors[:, ended], self.taken[ended].sum(axis=1) - 1
        shares = self._present[ended] / self._present[ended].sum(axis=1, keepdims=True)  # section 4.4

        # Equations 5.7 and 5.8, with c^t = 1: 1 - epsilon^k / epsilon^1. The budget's end counts as a stop.
        gains = 1 - (shares * errors[last, np.arange(len(ended))] / errors[0]).sum(axis=1)
        self.rewards[step, ended] += gains[:, None]

        # Equation 5.8, with c^t = 0: less tau, the gain from each view to the best of those after it.
        went_on = np.arange(len(errors) - 1)[:, None] < last
        self.rewards[:, ended, 1] -= went_on * self.tau
        if self.settings.look_ahead:
            best_later = np.minimum.accumulate(errors[:0:-1])[::-1]
            ratios = np.divide(best_later, errors[:-1], np.zeros_like(best_later), where=went_on[..., None])
            self.rewards[:, ended, 1] += went_on * (1 - (shares * ratios).sum(axis=2))

    def _completed(self, known: Knowledge) -> Knowledge:
        if not self._one_target:  # section A.1: with all people, the state has no poses
            return known
        rows = self.tables.sightings[self.frames, self.here, self._targets[:, 0]]
        seen = self.tables.poses[rows]
        seen[rows == NOBODY] = np.nan
        poses = np.concatenate([seen[:, None], self.fused, self._history], axis=1)
        return replace(known, target=rows, poses=poses)
