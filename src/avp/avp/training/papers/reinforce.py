"""REINFORCE over active-sequences, as both papers train (section 5 of each), with our guidance added."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor
from torch.nn.functional import softplus

from avp.recordings.prepared.scene import FRAMES_A_PIECE
from avp.training.papers.dome_env import DomeEnv
from avp.training.papers.guidance import guidance
from avp.training.papers.network import PolicyNetwork
from avp.training.papers.von_mises import Mixture
from avp.training.trainer import Setup
from avp.viewpoint.papers.state import State, mirrored

SEQUENCES, COPIES = 96, 2  # in a batch; and the agents that play each
_MIRRORED = 0.5  # the share of the episodes that are played in a mirror, which doubles the scenes
_PRECISIONS = np.array([[1.0, 10.0], [25.0, 50.0]])  # (m_a, m_e) at the start and at the end
_HALVINGS = (0.6, 0.85)  # shares of the run after which the learning rate is halved
_FINE_TUNING_FROM = 0.6  # the share of both schedules that trained weights skip


class _Decisions(NamedTuple):
    """A row for each."""

    log_weights: Tensor  # this and the next: as in Mixture
    means: Tensor
    stop: Tensor  # (decisions, 1) logits; no column for an agent that has no such action
    actions: Tensor
    turns: Tensor  # (decisions, C, 2) rad, that would have led to each camera
    free: Tensor  # (decisions, C)
    gains: Tensor  # (decisions, C)


class Reinforce:
    """Most of a `Trainer`. A step is a batch of active-sequences, with an update after each instant."""

    def __init__(self, setup: Setup, env: DomeEnv) -> None:
        self._setup, self.env = setup, env
        self.network = PolicyNetwork(env.settings, env.stops, env.tables.traits).to(setup.device)
        self.optimizer = torch.optim.Adam(self.network.parameters(), fused=True)

    def examples(self) -> Sequence[Mapping[str, np.ndarray]]:
        states, _ = self.env.reset(seed=self._setup.seed)
        return [{name: part[::COPIES][:count].copy() for name, part in states.items()} for count in (8, 1)]

    def step(self, index: int, steps: int) -> Mapping[str, float]:
        progress = np.interp(index, [0, steps], [_FINE_TUNING_FROM * self._setup.fine_tuning, 1])
        precisions = _PRECISIONS[0] + progress * (_PRECISIONS[1] - _PRECISIONS[0])
        for group in self.optimizer.param_groups:
            group["lr"] = self.env.settings.learning_rate / 2 ** sum(progress >= at for at in _HALVINGS)
        random, curves = np.random.default_rng([self._setup.seed, index]), defaultdict(list)
        for instant in range(FRAMES_A_PIECE):
            states, _ = self.env.reset(seed=None if instant else int(random.integers(2**63)))
            self._update(*self._play(states, precisions, random), precisions)
            curves["return"].append(self.env.rewards.sum(axis=(0, 2)).mean())
            curves["views"].append(self.env.taken.sum(axis=1).mean())
        return {name: float(np.mean(values)) for name, values in curves.items()}

    def state(self) -> Mapping[str, np.ndarray]:
        return {}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Every step starts new sequences, so there is nothing to bring back."""

    def close(self) -> None:
        self.env.close()

    def _play(
        self, states: State, precisions: np.ndarray, random: np.random.Generator
    ) -> tuple[_Decisions, np.ndarray]:
        """One episode of each agent. Also gives (steps, agents): who decided when."""
        env, in_mirror = self.env, random.random() < _MIRRORED
        steps: list[tuple[Tensor, ...]] = []
        deciding = np.zeros(env.rewards.shape[:2], bool)
        while len(live := np.flatnonzero(~env.over)):
            deciding[len(steps), live] = True
            states = {name: part[live] for name, part in states.items()}
            mixture, stop = self._distributions(states, in_mirror)
            stops = random.random(stop.shape) < expit(stop.detach().cpu().numpy())  # equation 5.3
            actions = np.zeros((env.num_envs, 2 + env.stops))
            actions[live] = np.hstack([mixture.sample(precisions, random), stops])
            turns = env.angles[live] - env.angles[live, env.here[live], None]
            free = np.isfinite(turns[..., 0]) & ~env.taken[live]
            others = actions[live], np.nan_to_num(turns), free, env.gains(live)
            steps.append((*mixture, stop, *map(self._tensor, others)))
            states = env.step(actions)[0]
        return _Decisions(*map(torch.cat, zip(*steps, strict=True))), deciding

    def _distributions(self, states: State, in_mirror: bool) -> tuple[Mixture, Tensor]:
        states = mirrored(states) if in_mirror else states
        (log_weights, means), stop = self.network.distributions(*map(self._tensor, states.values()))
        return Mixture(log_weights, means * means.new_tensor([-1 if in_mirror else 1, 1])), stop

    def _update(self, decisions: _Decisions, deciding: np.ndarray, precisions: np.ndarray) -> None:
        log_weights, means, stop, actions, turns, free, gains = decisions
        env, mixture, stopped = self.env, Mixture(log_weights, means), actions[:, 2:]
        turning = (1 - stopped.sum(dim=1)) * mixture.log_density(actions[:, :2], precisions)
        log_probabilities = torch.column_stack([turning, stopped * stop - softplus(stop)])
        returns = self._tensor(normalised_returns(env.rewards, deciding, COPIES))
        objective = (returns * log_probabilities).sum(dim=1)
        chances = mixture.chances(turns, free, precisions)
        objective += env.settings.guidance * guidance(log_weights, chances, free, gains, stop, env.tau)

        self.optimizer.zero_grad()
        (-objective.mean()).backward()  # equation 5.9
        self.optimizer.step()

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self._setup.device)


def normalised_returns(rewards: np.ndarray, deciding: np.ndarray, copies: int) -> np.ndarray:
    """(decisions, heads), with zero mean and unit variance, from (steps, agents, heads) rewards.

    The mean is that of the copies at the same step: frames differ far more in return than actions do.
    """
    steps, _, heads = rewards.shape
    returns = np.cumsum(rewards[::-1], axis=0)[::-1].reshape(steps, -1, copies, heads)
    live = deciding.reshape(steps, -1, copies, 1)
    means = (live * returns).sum(axis=2, keepdims=True) / np.maximum(live.sum(axis=2, keepdims=True), 1)
    centred = (returns - means).reshape(rewards.shape)[deciding]
    return centred / (centred.std(axis=0) + 1e-6)
