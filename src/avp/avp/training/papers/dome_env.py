"""What the two papers' environments share: a batch of agents, each among the cameras of one instant."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from avp.training.papers.tables import Tables
from avp.viewpoint.papers.settings import AgentSettings
from avp.viewpoint.papers.sphere import KAPPA, move
from avp.viewpoint.papers.state import Knowledge, State, shapes, state


class DomeEnv(VectorEnv, ABC):
    """An episode is an active-view. An agent whose episode is over ignores actions until the next `reset`.

    `reset(seed=...)` starts active-sequences at random frames and cameras. `reset()` goes on to each
    sequence's next instant, from the camera at which it ended, or starts another where the scene is over.
    Each run of `copies` agents begins every episode alike, as the first of them would.

    An action is a turn in azimuth and elevation, in radians. With `stops`, a third number ends the episode
    if it is over 0.5.
    """

    metadata = {"autoreset_mode": AutoresetMode.DISABLED}  # noqa: RUF012 - Gymnasium's own attribute
    stops = False
    tau = 0.0  # what a view costs an agent that stops, in the unit of `gains`

    def __init__(self, tables: Tables, settings: AgentSettings, num_envs: int, copies: int = 1) -> None:
        self.tables, self.settings, self.num_envs = tables, settings, num_envs
        parts = [(name, spaces.Box(-np.inf, np.inf, shape)) for name, shape in shapes(settings).items()]
        self.single_observation_space = spaces.Dict(parts)
        low, high = np.array([[-np.pi, -KAPPA, 0], [np.pi, KAPPA, 1]], np.float32)[:, : 2 + self.stops]
        self.single_action_space = spaces.Box(low, high)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

        self._leaders = np.arange(num_envs) // copies * copies
        self._camera_counts = np.isfinite(tables.angles[..., 0]).sum(axis=1)
        self._chances = tables.seconds / tables.seconds.sum()  # or a few videos would outweigh the rest
        self._has_next = np.append(tables.follows[1:], False)
        self.frames = np.full(num_envs, len(tables.people) - 1)  # which has no next
        self.here = np.zeros(num_envs, int)
        self.over = np.ones(num_envs, bool)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[State, dict]:
        super().reset(seed=seed)
        count, random, leaders = self.num_envs, self.np_random, self._leaders
        goes_on = self._has_next[self.frames] & (seed is None)
        drawn = random.choice(len(self._chances), count, p=self._chances)
        self.frames = np.where(goes_on, self.frames + 1, drawn)[leaders]
        cameras = self._camera_counts[self.frames]
        self.here = np.where(goes_on, self.here % cameras, random.integers(cameras))[leaders]
        self.angles = self.tables.angles[self.frames]
        self._budgets = np.minimum(cameras, self.settings.budget)
        self.taken = np.zeros(self.angles.shape[:2], bool)
        self.over = np.zeros(count, bool)
        self._steps = 0
        #: (steps, agents, 1 or 2): the episode's rewards, by the turn or the stop action that earned them.
        self.rewards = np.zeros((self.settings.budget - 1, count, 1 + self.stops))
        self._begin(goes_on)
        self._arrive(np.arange(count))
        return self._state(), {}

    def step(self, actions: np.ndarray) -> tuple[State, np.ndarray, np.ndarray, np.ndarray, dict]:
        actions, before, live = np.asarray(actions, float), self.rewards.sum(axis=(0, 2)), ~self.over
        if live.any():
            stopping = live & (actions[:, 2] > 0.5 if self.stops else False)
            moving = np.flatnonzero(live & ~stopping)
            self.here[moving], revisits = move(
                self.angles[moving], self.taken[moving], self.here[moving], actions[moving, :2]
            )
            self._steps += 1
            self._arrive(moving)
            self.over |= stopping | (self._steps + 1 >= self._budgets)
            self._reward(np.flatnonzero(live), moving[revisits])
        rewards = self.rewards.sum(axis=(0, 2)) - before
        return self._state(), rewards, self.over.copy(), np.zeros(self.num_envs, bool), {}

    @abstractmethod
    def gains(self, agents: np.ndarray) -> np.ndarray:
        """(agents, C): how far each camera, taken next, would bring them towards the reward. For training."""

    def _arrive(self, agents: np.ndarray) -> None:
        self.taken[agents, self.here[agents]] = True
        self._see(agents, self.tables.sightings[self.frames[agents], self.here[agents]])

    def _state(self) -> State:
        tables = self.tables
        rows = tables.rows[self.frames, self.here]
        known = Knowledge(
            tables.places, tables.clarity, tables.traits, rows, self.angles, self.taken, self.here
        )
        return state(self._completed(known), self.settings)

    @abstractmethod
    def _begin(self, goes_on: np.ndarray) -> None:
        """Start an instant. `goes_on` tells which agents come from the frame before."""

    @abstractmethod
    def _see(self, agents: np.ndarray, rows: np.ndarray) -> None:
        """Take in a view. `rows` is (agents, P): each person's detection there, or NOBODY."""

    @abstractmethod
    def _reward(self, agents: np.ndarray, revisiting: np.ndarray) -> None:
        """Fill in `rewards` for the step that `agents` have just made, and end further episodes."""

    @abstractmethod
    def _completed(self, known: Knowledge) -> Knowledge:
        """With what only this paper's agent knows."""
