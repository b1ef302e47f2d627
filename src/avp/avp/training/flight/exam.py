"""A flight policy's error on held-out flights. All policies fly the same."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from avp.errors import InputError
from avp.sim.flight.loop import fly
from avp.sim.flight_summary import summarise
from avp.training.course import Advance, Comparison, Examiner
from avp.training.flight.world import Trial
from avp.training.job import Row
from avp.training.report import verdict
from avp.viewpoint.policies import flight_policy
from avp.viewpoint.policy_file import PolicyFile
from avp.viewpoint.team import Team

if TYPE_CHECKING:  # the workers import this file, and do without torch
    from avp.training.flight.trainer import FlightTrainer

Sources = Sequence[Callable[[int], Trial]]

_FIRST_VALIDATION_SEED, _FIRST_REPORT_SEED = 100_000, 200_000


class FlightExaminer(Examiner):
    def __init__(
        self, validation: Sources, report: Sources, replayed: bool, trainer: "FlightTrainer"
    ) -> None:
        self.against = "replayed motion" if replayed else "labels"
        self._pool, self._seconds = trainer.pool, trainer.settings.seconds
        self._validation = _trials(validation, _FIRST_VALIDATION_SEED, trainer.settings.held_out)
        self._report = _trials(report, _FIRST_REPORT_SEED, trainer.settings.held_out)

    def validate(self, policy: PolicyFile) -> Mapping[str, float]:
        errors = np.array(list(self._errors(policy, self._validation)))
        error = float(errors[_peopled(errors)].mean())
        return {"score": error, "error_mm": error}

    def compare(self, before: PolicyFile, after: PolicyFile, advance: Advance) -> Comparison:
        policies: dict[str, str | PolicyFile] = {"before": before, "after": after, "greedy": "greedy"}
        flown: list[float] = []
        for policy in policies.values():
            for error in self._errors(policy, self._report):
                flown.append(error)
                advance(len(flown), len(policies) * len(self._report))
        errors = np.reshape(flown, (len(policies), -1))
        kept = _peopled(errors.sum(axis=0))
        errors, teams = errors[:, kept], np.array([len(trial.setup.starts) for trial in self._report])[kept]
        rows = [
            Row(name, drones, drones, float(each[teams == drones].mean()))
            for drones in np.unique(teams).tolist()
            for name, each in zip(policies, errors, strict=True)
        ]
        return Comparison(rows, errors[1] - errors[0], errors[1] - errors[2])

    def summary(self, comparison: Comparison, fine_tuned: bool, best_step: int) -> str:
        lines = [f"{'policy':10}{'drones':>12}{'error, mm':>12}"]
        for row in comparison.rows:
            name = "untrained" if row.policy == "before" and not fine_tuned else row.policy
            lines.append(f"{name:10}{row.views:>12}{row.error_mm:12.1f}")
        flights = f"{len(comparison.changes)} simulated flights of {self._seconds:g} s"
        lines += ["", f"Error of limb joints in {flights}, with a modelled detector, against {self.against}."]
        if self.against == "replayed motion":
            lines.append("That motion is the end of the bags that trained: new scenes may fare worse.")
        return "\n".join([*lines, *verdict(comparison, fine_tuned, best_step)])

    def _errors(self, policy: str | PolicyFile, trials: Sequence[Trial]) -> Iterator[float]:
        return self._pool.map(partial(flight_error, policy, self._seconds), trials)


def flight_error(policy: str | PolicyFile, seconds: float, trial: Trial) -> float:
    """In mm. NaN if nobody was there."""
    setup = trial.setup
    team = Team(partial(flight_policy, policy), dict.fromkeys(setup.robots, setup.limits), trial.seed)
    return summarise(fly(trial.motion, team, seconds, setup, trial.seed)).error_mm


def _trials(sources: Sources, first_seed: int, count: int) -> list[Trial]:
    return [sources[number % len(sources)](first_seed + number) for number in range(count)]


def _peopled(errors: np.ndarray) -> np.ndarray:
    if np.isnan(errors).all():
        raise InputError("Nobody is in the held-out end of the bags. Cut off any empty end, and train again.")
    return ~np.isnan(errors)
