"""Scout's experience of flight: from one moment, copies of the world each fly another plan.

The copies share the people's motion, the tracker's state and the drift of the pose, so what differs among
their errors is the plans' doing. That is worth many times as many separate flights.
"""

from __future__ import annotations

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, fields
from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment

from avp.geometry.skeleton import Skeletons, pelvis
from avp.pipeline.measures import ERROR_CAP, paired
from avp.sim.flight.loop import Simulation
from avp.sim.flight_summary import Flight
from avp.training.flight.world import Trial
from avp.training.layers import Layers, run_layers
from avp.viewpoint.flight_scout import Estimate, ScoutFlight
from avp.viewpoint.flight_scout_features import FEATURES, Outlook
from avp.viewpoint.limits import FlightLimits
from avp.viewpoint.team import Team

ERROR_UNIT = 0.06  # m that one unit of the network's output stands for

#: m of estimated error by which each branch's plan may be worse than the best. The first is the best.
_TEMPERATURES = np.array([0.0, 0.005, 0.015, 0.05, 0.5])
_HORIZON = 4.5  # s of a branch
_SCORED = np.array([1.0, 2.0, 2.6, 3.2, 3.6, 4.0, 4.3])  # s; mostly late, which stands for what follows
_BETWEEN = (0.5, 2.5)  # s for which scout flies as it likes, before it branches again
_ASTRAY = 0.25  # the chance that the flight goes on from any branch, so that scout also meets bad states
_SAME_PERSON = 1.5  # m between a believed pelvis and a true one, at most


@dataclass(frozen=True)
class Experience:
    """A row for each person whom scout knew of when it branched."""

    features: np.ndarray  # (rows, branches, FEATURES)
    errors: np.ndarray  # (rows, branches) m
    shares: np.ndarray  # (rows,) of that flight's error: one over the number of people

    def __len__(self) -> int:
        return len(self.shares)

    @classmethod
    def joined(cls, parts: Sequence[Experience]) -> Experience:
        shape = (0, len(_TEMPERATURES))
        none = cls(*(np.zeros(each, np.float32) for each in ((*shape, FEATURES), shape, 0)))
        columns = ([getattr(part, field.name) for part in (none, *parts)] for field in fields(cls))
        return cls(*(np.concatenate(column, dtype=np.float32) for column in columns))

    def select(self, rows: np.ndarray | slice) -> Experience:
        return Experience(self.features[rows], self.errors[rows], self.shares[rows])


class _Explorer(ScoutFlight):
    """Can be held to one plan, and otherwise notes its last choice."""

    held: tuple[np.ndarray, int] | None = None
    #: The people, then for each branch its goal and side, and its features.
    options: tuple[Skeletons, list[tuple[np.ndarray, int]], np.ndarray] | None = None

    def pick(self, goals: np.ndarray, outlook: Outlook) -> tuple[np.ndarray, int]:
        if self.held:  # people may have walked up to the goal since
            goal, side = self.held
            return goals[np.linalg.norm(goals - goal, axis=1).argmin()], side
        plans, table, errors = self.judge(goals, outlook)
        luck = self.random.gumbel(size=(len(_TEMPERATURES), len(errors)))
        drawn = (errors - _TEMPERATURES[:, None] * luck).argmin(axis=1)
        choices = list(zip(plans.goals[drawn], plans.sides[drawn], strict=True))
        self.options = outlook.people, choices, table[drawn]
        return choices[0]


def estimate_from(layers: Layers) -> Estimate:
    """`FlightNetwork.forward`, and the mean over people."""

    def estimate(table: np.ndarray) -> np.ndarray:
        learned = run_layers(layers, table.reshape(-1, FEATURES)).reshape(table.shape[:2])
        return (table[..., 0] + ERROR_UNIT * learned).mean(axis=1)

    return estimate


def explore(layers: Layers, seconds: float, trial: Trial) -> Experience:
    """One flight of about `seconds`, which branches every few."""
    random, setup, found = np.random.default_rng([trial.seed, 4]), trial.setup, []
    limits: dict[str, FlightLimits] = dict.fromkeys(setup.robots, setup.limits)
    team = Team(partial(_Explorer, estimate_from(layers)), limits, trial.seed)
    simulation = Simulation(trial.motion, setup, trial.seed)
    simulation.take_off()
    end = simulation.now + seconds
    while simulation.now < end and simulation.cameras:
        simulation.follow(team, random.uniform(*_BETWEEN))
        for explorer in _explorers(team).values():
            explorer.options = None
        team.next_viewpoints(
            simulation.skeletons, simulation.cameras, simulation.views, setup.fixed, simulation.idle
        )
        options = {robot: each.options for robot, each in _explorers(team).items() if each.options}
        if not options:  # nobody is in view
            continue
        # One robot tries several plans, and its mates keep to their best.
        robot = str(random.choice(list(options)))
        people, choices, table = options[robot]
        best = {name: each[1][0] for name, each in options.items()}
        branches = [_branch(simulation, team, best | {robot: choice}) for choice in choices]
        errors = [_errors(branch.flight(), simulation.now, people) for branch, _ in branches]
        shares = np.full(len(people), 1 / len(people))
        found.append(Experience(table.swapaxes(0, 1), np.transpose(errors), shares))
        simulation, team = branches[random.integers(len(branches)) if random.random() < _ASTRAY else 0]
    return Experience.joined(found)


def _explorers(team: Team) -> dict[str, _Explorer]:
    return {robot: policy for robot, policy in team.policies.items() if isinstance(policy, _Explorer)}


def _branch(
    simulation: Simulation, team: Team, plans: dict[str, tuple[np.ndarray, int]]
) -> tuple[Simulation, Team]:
    simulation, team = simulation.fork(), deepcopy(team)
    for robot, explorer in _explorers(team).items():
        explorer.held = plans.get(robot)
    simulation.follow(team, _HORIZON)
    for explorer in _explorers(team).values():
        explorer.held = None
    return simulation, team


def _errors(flight: Flight, start: float, believed: Skeletons) -> np.ndarray:
    """The mean error that followed for each of the people believed in at `start`.

    The errors of those who were unknown then are shared out, since a plan may have found them.
    """
    stamps = np.array([moment.people.stamp for moment in flight.moments])
    first, *truths = (flight.moments[np.abs(stamps - start - time).argmin()].people for time in (0, *_SCORED))
    distances = np.linalg.norm(pelvis(first.joints)[:, None] - pelvis(believed.joints), axis=-1)
    pairs = zip(*linear_sum_assignment(np.minimum(distances, _SAME_PERSON)), strict=True)
    rows = {int(first.ids[true]): row for true, row in pairs if distances[true, row] < _SAME_PERSON}

    errors = np.zeros(len(believed))
    for truth in truths:
        estimate = flight.estimate_at(truth.stamp)
        matches = dict(paired(estimate, truth)[0])
        for true, person in enumerate(truth.ids.tolist()):
            found = true in matches
            error = paired(estimate.select([matches[true]]), truth.select([true]))[1] if found else ERROR_CAP
            if person in rows:
                errors[rows[person]] += error
            else:
                errors += error / len(believed)
    return errors / len(truths)
