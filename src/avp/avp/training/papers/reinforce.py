"""REINFORCE over active-sequences, as both papers train (section 5 of each)."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from avp.recordings.prepared.scene import FRAMES_A_PIECE
from avp.training.papers import von_mises
from avp.training.papers.dome_env import DomeEnv
from avp.training.papers.network import PolicyNetwork
from avp.training.trainer import Setup
from avp.viewpoint.papers.state import State

SEQUENCES, COPIES = 32, 8  # in a batch; and the agents that play each
_PRECISIONS = np.array([[1.0, 10.0], [25.0, 50.0]])  # (m_a, m_e) at the start and at the end
_HALVINGS = (0.6, 0.85)  # shares of the run after which the learning rate is halved
_FINE_TUNING_FROM = 0.6  # the share of both schedules that trained weights skip


class Reinforce:
    """Most of a `Trainer`. A step is a batch of active-sequences, with an update after each instant."""

    def __init__(self, setup: Setup, env: DomeEnv) -> None:
        self._setup, self.env = setup, env
        self.network = PolicyNetwork(env.settings, env.stops, env.tables.traits).to(setup.device)
        self.optimizer = torch.optim.Adam(self.network.parameters(), fused=True)

    def examples(self) -> Sequence[Mapping[str, np.ndarray]]:
        states, _ = self.env.reset(seed=self._setup.seed)
        return [{name: part[::COPIES][:count] for name, part in states.items()} for count in (8, 1)]

    def step(self, index: int, steps: int) -> Mapping[str, float]:
        progress = np.interp(index, [0, steps], [_FINE_TUNING_FROM * self._setup.fine_tuning, 1])
        precisions = _PRECISIONS[0] + progress * (_PRECISIONS[1] - _PRECISIONS[0])
        for group in self.optimizer.param_groups:
            group["lr"] = self.env.settings.learning_rate / 2 ** sum(progress >= at for at in _HALVINGS)
        random, curves = np.random.default_rng([self._setup.seed, index]), defaultdict(list)
        for instant in range(FRAMES_A_PIECE):
            states, _ = self.env.reset(seed=None if instant else int(random.integers(2**63)))
            self._update(*self._play(states, precisions, random))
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
    ) -> tuple[Tensor, np.ndarray]:
        """One episode of each agent. Gives (decisions, heads) log probabilities, and who decided when."""
        env, outputs, chosen = self.env, [], []
        deciding = np.zeros(env.rewards.shape[:2], bool)
        for live in deciding:
            live[:] = ~env.over
            if not live.any():
                break
            output = self.network(**{name: self._tensor(part[live]) for name, part in states.items()})
            outputs.append(torch.column_stack(output))
            given = outputs[-1].detach().cpu().numpy()
            stops = random.random(given[:, 2:].shape) < expit(given[:, 2:])  # equation 5.3
            chosen.append(np.hstack([von_mises.sample(given[:, :2], precisions, random), stops]))
            actions = np.zeros((env.num_envs, given.shape[1]))
            actions[live] = chosen[-1]
            states = env.step(actions)[0]

        output, action = torch.cat(outputs), self._tensor(np.concatenate(chosen))
        turning = von_mises.log_density(action[:, :2], output[:, :2], precisions)
        if not env.stops:
            return turning[:, None], deciding
        stop, logit = action[:, 2], output[:, 2]
        stopping = stop * logit - torch.nn.functional.softplus(logit)
        return torch.column_stack([(1 - stop) * turning, stopping]), deciding

    def _update(self, log_probabilities: Tensor, deciding: np.ndarray) -> None:
        weights = self._tensor(normalised_returns(self.env.rewards, deciding, COPIES))
        self.optimizer.zero_grad()
        (-(weights * log_probabilities).sum(dim=1).mean()).backward()  # equation 5.9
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
