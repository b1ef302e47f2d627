"""Flies and scores, on all cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import as_completed
from dataclasses import asdict, dataclass

import numpy as np

from avp.pipeline.measures import score
from avp.processes import core_count, process_pool
from avp.sim.flight.loop import fly
from avp.sim.flight.setup import usual_setup
from avp.sim.flight_summary import Flight, summarise
from avp.training.evaluation.flight.cases import CASES
from avp.training.evaluation.flight.scenes import Scene

STRETCH = 3.0  # s of flight in each point of the plot against time
_SEED_STRIDE = 1_000_000  # between a scene's flights, so that no two of any scenes share their noise


@dataclass(frozen=True)
class Trial:
    case: str
    policy: str  # a name or a path
    scene: Scene
    repeat: int


@dataclass(frozen=True)
class Outcome:
    measures: dict[str, float]
    by_time: list[float]  # the error in mm of each `STRETCH`, from the end of take-off


def run_trials(trials: Sequence[Trial], modelled: bool, advance: Callable[[], None]) -> dict[Trial, Outcome]:
    longest_first = sorted(trials, key=lambda each: -CASES[each.case].drones * (1 + each.scene.people))
    outcomes = {}
    with process_pool(min(core_count(), len(trials))) as pool:
        futures = {pool.submit(run_trial, trial, modelled): trial for trial in longest_first}
        for future in as_completed(futures):
            outcomes[futures[future]] = future.result()
            advance()
    return outcomes


def run_trial(trial: Trial, modelled: bool) -> Outcome:
    case, scene = CASES[trial.case], trial.scene
    seed = scene.number + _SEED_STRIDE * trial.repeat
    setup = usual_setup(case.drones, case.aideck, modelled)
    flight = fly(scene.motion(case.still), trial.policy, scene.seconds, setup, seed)
    return outcome_of(flight, case.scored_from)


def outcome_of(flight: Flight, scored_from: float = 0.0) -> Outcome:
    """Every instant counts, whatever has become of the drones."""
    estimates, truths = flight.scored(scored_from)
    measures = asdict(score(estimates, truths)) | {
        "poses": sum(map(len, truths)),
        "closest_approach_m": summarise(flight).closest_approach_m,
        "landed": float(bool(flight.faults)),
    }
    starts = np.arange(0.0, flight.end - flight.start - STRETCH / 2, STRETCH)
    return Outcome(measures, [score(*flight.scored(start, start + STRETCH)).error_mm for start in starts])
