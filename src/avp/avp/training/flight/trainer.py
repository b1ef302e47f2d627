"""Trains scout for flight: fly, branch, and regress on how the branches' errors differed."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial

import numpy as np
import torch
from pydantic import BaseModel, Field

from avp.processes import core_count, process_pool
from avp.training.flight.branches import Experience, explore
from avp.training.flight.network import FlightNetwork, flight_loss
from avp.training.flight.world import Trial
from avp.training.trainer import Setup
from avp.viewpoint.flight_scout_features import FEATURES

FIRST_TRAINING_SEED = 2**20  # of its flights; those below are held out
_UPDATES, _BATCH = 60, 128  # in a step, and people's rows in each
_KEPT_ROWS = 100_000  # about 100 MB
_LEARNING_RATE, _FINE_TUNING_RATE = 3e-3, 1.5e-3  # at first; each falls to nothing
#: Of each weight's squared distance from where it began, against the loss of one row. Outcomes are mostly
#: luck, so the network should move only as far as many rows agree.
_RESTRAINT = 40.0


class FlightSettings(BaseModel, frozen=True):
    flights: int = Field(default=10, ge=1, le=1000)  # in a step
    seconds: float = Field(default=24.0, ge=1, le=600)  # of each flight, after take-off
    held_out: int = Field(default=24, ge=1, le=10_000)  # flights that validate, and as many for the report


class FlightTrainer:
    Settings = FlightSettings
    outputs = ("errors",)
    default_steps = 10

    def __init__(self, setup: Setup[Callable[[int], Trial]]) -> None:
        self._setup, self.settings = setup, setup.settings
        self.network = FlightNetwork().to(setup.device)
        self.optimizer = torch.optim.Adam(self.network.parameters())
        self._memory = Experience.joined([])
        self._anchor = np.zeros(0, np.float32)
        self._open = ExitStack()
        self.pool = self._open.enter_context(process_pool(min(core_count(), self.settings.flights)))

    def examples(self) -> Sequence[Mapping[str, np.ndarray]]:
        random = np.random.default_rng(0)
        shapes = (5, 3, FEATURES), (300, 1, FEATURES), (1, 2, FEATURES)
        return [{"features": random.normal(size=shape).astype(np.float32)} for shape in shapes]

    def step(self, index: int, steps: int) -> Mapping[str, float]:
        setup, settings = self._setup, self.settings
        if index == 0:
            self._anchor = self._weights().numpy(force=True)
        random = np.random.default_rng([setup.seed, index])
        seeds = random.integers(FIRST_TRAINING_SEED, 2**31, settings.flights).tolist()
        trials = [setup.scenes[seed % len(setup.scenes)](seed) for seed in seeds]
        flown = list(self.pool.map(partial(explore, self.network.layers(), settings.seconds), trials))
        self._memory = memory = Experience.joined([self._memory, *flown]).select(slice(-_KEPT_ROWS, None))
        if not len(memory):
            return {}

        rate = _FINE_TUNING_RATE if setup.fine_tuning else _LEARNING_RATE
        self.optimizer.param_groups[0]["lr"] = rate * (1 - index / steps)
        losses, anchor = [], torch.tensor(self._anchor, device=setup.device)
        for rows in random.integers(len(memory), size=(_UPDATES, _BATCH)):
            loss = flight_loss(self.network, memory.select(rows), setup.device)
            self.optimizer.zero_grad()
            (loss + _RESTRAINT / len(memory) * (self._weights() - anchor).square().sum()).backward()
            self.optimizer.step()
            losses.append(loss.item())
        return {"loss": float(np.mean(losses)), "rows": len(memory)}

    def state(self) -> Mapping[str, np.ndarray]:
        return asdict(self._memory) | {"anchor": self._anchor}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self._anchor = state["anchor"]
        self._memory = Experience(state["features"], state["errors"], state["shares"])

    def close(self) -> None:
        self._open.close()

    def _weights(self) -> torch.Tensor:
        return torch.cat([layer.weight.flatten() for layer in (self.network.hidden, self.network.last)])
