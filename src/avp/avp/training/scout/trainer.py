"""Trains scout: play episodes, try every free view at each decision, and regress on what each gained."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import fields
from functools import partial

import numpy as np
import torch

from avp.processes import core_count, process_pool
from avp.training.scout.episodes import Experience, play_in_worker, start_worker
from avp.training.scout.network import ScoutNetwork, scout_loss
from avp.training.trainer import Exam, Setup
from avp.viewpoint.scout import ScoutSettings
from avp.viewpoint.scout_state import CAMERA_FEATURES, PAIR_FEATURES

_EPISODES = 12  # in a step
_UPDATES, _BATCH = 30, 96  # in a step, and decisions in each
_KEPT_DECISIONS = 50_000  # about 500 MB
_LEARNING_RATE, _FINE_TUNING_RATE = 2e-3, 3e-4  # at first; each falls to nothing
_USUAL_PEOPLE = 3  # who share a view's price, since the error is a mean over people
_WEIGHT_DECAY = 0.05


class ScoutTrainer:
    Settings = ScoutSettings
    outputs = ("gains",)

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self.network = ScoutNetwork().to(setup.device)
        self.optimizer = torch.optim.AdamW(self.network.parameters(), weight_decay=_WEIGHT_DECAY)
        self.default_steps = 40 if setup.fine_tuning else 330
        self.exam = Exam("filter", "error_mm", (2, 3, "auto"), setup.settings.price_mm / _USUAL_PEOPLE)
        self._memory: list[Experience] = []
        start = partial(start_worker, setup.scenes, setup.settings.price_mm / 1000)
        self._open = ExitStack()
        self._pool = self._open.enter_context(process_pool(min(core_count(), _EPISODES), start))

    def examples(self) -> Sequence[Mapping[str, np.ndarray]]:
        random = np.random.default_rng(0)
        return [
            {
                "pairs": random.normal(size=(cameras, people, PAIR_FEATURES)).astype(np.float32),
                "cameras": random.normal(size=(cameras, CAMERA_FEATURES)).astype(np.float32),
            }
            for cameras, people in ((5, 3), (31, 0), (1, 1))
        ]

    def step(self, index: int, steps: int) -> Mapping[str, float]:
        random = np.random.default_rng([self._setup.seed, index])
        seeds = random.integers(2**62, size=_EPISODES).tolist()
        played, returns = zip(
            *self._pool.map(partial(play_in_worker, self.network.layers()), seeds), strict=True
        )
        memory = Experience.joined([*self._memory, *played])
        if len(memory) > _KEPT_DECISIONS:
            memory = memory.select(np.arange(len(memory) - _KEPT_DECISIONS, len(memory)))
        self._memory = [memory]

        rate = _FINE_TUNING_RATE if self._setup.fine_tuning else _LEARNING_RATE
        self.optimizer.param_groups[0]["lr"] = rate * (1 - index / steps)
        losses = []
        for decisions in random.integers(len(memory), size=(_UPDATES, _BATCH)):
            loss = scout_loss(self.network, memory.select(decisions), self._setup.device)
            self.optimizer.zero_grad()
            loss.backward()
            self.optimizer.step()
            losses.append(loss.item())
        return {"loss": float(np.mean(losses)), "return": float(np.mean(returns))}

    def state(self) -> Mapping[str, np.ndarray]:
        return {
            field.name: getattr(memory, field.name) for memory in self._memory for field in fields(memory)
        }

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self._memory = [Experience(**state)] if state else []

    def close(self) -> None:
        self._open.close()
