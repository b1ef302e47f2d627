"""The training loop: steps, validation, curves and checkpoints. It knows nothing of what is learned."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

from avp.errors import InputError
from avp.training.export import Weights, set_weights, weights_of
from avp.training.folder import RunFolder, Standing
from avp.training.trainer import Trainer

#: Gives curves, among them "score", of which the lowest is the best.
Validate = Callable[[Weights], Mapping[str, float]]

# Validation goes by steps, never by the clock, or the result would depend on the machine's load.
_VALIDATIONS = 12
_LEAST_STEPS_BETWEEN = 10
_SAVE_PERIOD = 5.0  # s, at the least; what a kill loses
_SAVE_SHARE = 0.02  # of the time, at the most: a replay buffer can be large


def seed_torch(*numbers: int) -> None:
    torch.manual_seed(int(np.random.SeedSequence(numbers).generate_state(1)[0]))


class Loop:
    def __init__(
        self, trainer: Trainer, folder: RunFolder, standing: Standing, steps: int, seed: int
    ) -> None:
        self.standing = standing
        self.best = weights_of(trainer.network)
        self.validated: Mapping[str, float] = {}  # the latest curves
        self._trainer, self._folder, self._steps, self._seed = trainer, folder, steps, seed
        self._began = time.monotonic() - standing.seconds
        self._save_at = 0.0

    def resume(self) -> None:
        groups, optimizer = self._folder.load(), self._trainer.optimizer
        self.best = groups["best"]
        set_weights(self._trainer.network, groups["network"])
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for key, array in groups.get("optimizer", {}).items():
            parameter, name = key.split("/")
            moments.setdefault(int(parameter), {})[name] = torch.tensor(array)
        optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
        if self.standing.step < self._steps:
            self._trainer.restore(groups.get("trainer", {}))

    def run(self, validate: Validate, may_keep_start: bool) -> Iterator[None]:
        """Yields before the first step and after each, where it is safe to `save` and leave."""
        standing, steps = self.standing, self._steps
        period = max(-(-steps // _VALIDATIONS), _LEAST_STEPS_BETWEEN)
        if standing.step == 0:
            self.save()  # which marks the folder as this run's
        # Purging hides what a killed run logged after its last checkpoint.
        with closing(
            SummaryWriter(self._folder.curves, purge_step=standing.step + 1, flush_secs=5)
        ) as curves:
            if standing.step == 0:
                self._validate(validate, curves, may_keep_start)
            yield
            while standing.step < steps:
                seed_torch(self._seed, standing.step)
                values = self._trainer.step(standing.step, steps)
                standing.step += 1
                if not all(torch.isfinite(each).all() for each in self._trainer.network.parameters()):
                    raise InputError(f"Training diverged at step {standing.step}. Try another --seed.")
                for name, value in values.items():
                    curves.add_scalar(f"training/{name}", value, standing.step)
                if standing.step % period == 0 or standing.step == steps:
                    self._validate(validate, curves, may_keep=True)
                if standing.step == steps or time.monotonic() >= self._save_at:
                    self.save()
                yield

    def save(self) -> None:
        start, trainer = time.monotonic(), self._trainer
        self.standing.seconds = start - self._began
        moments = {
            f"{parameter}/{name}": tensor.cpu().numpy()
            for parameter, state in trainer.optimizer.state_dict()["state"].items()
            for name, tensor in state.items()
        }
        groups = {"network": weights_of(trainer.network), "best": self.best, "optimizer": moments}
        if self.standing.step < self._steps:
            groups["trainer"] = trainer.state()
        self._folder.save(self.standing, groups)
        self._save_at = start + max(_SAVE_PERIOD, (time.monotonic() - start) / _SAVE_SHARE)

    def _validate(self, validate: Validate, curves: SummaryWriter, may_keep: bool) -> None:
        standing, weights = self.standing, weights_of(self._trainer.network)
        self.validated = validate(weights)
        for name, value in self.validated.items():
            curves.add_scalar(f"validation/{name}", value, standing.step)
        score = self.validated["score"]
        if may_keep and (standing.best_score is None or score < standing.best_score):
            self.best, standing.best_step, standing.best_score = weights, standing.step, score
