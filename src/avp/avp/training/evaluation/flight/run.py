"""The whole evaluation, from scenes to its report."""

from collections.abc import Sequence

from avp.errors import InputError, unknown_name
from avp.sim.flight.loop import fly
from avp.sim.flight.setup import Setup
from avp.training.evaluation.flight.cases import BASELINES, CASES, COMPARISON, SETTLING
from avp.training.evaluation.flight.results import GROUPS, Results
from avp.training.evaluation.flight.scenes import SceneSet
from avp.training.evaluation.flight.tables import case_table, comparison_tables, comparisons, plots
from avp.training.evaluation.flight.trials import STRETCH, Trial, run_trials
from avp.training.evaluation.report import Report
from avp.training.prepare.work import Progress

_REHEARSAL = 1.0  # s of flight that try a policy, and compile what the workers would each compile


def evaluate_flight(
    data: SceneSet,
    seeds: int,
    chosen: Sequence[str],
    policies: Sequence[str],
    modelled: bool,
    progress: Progress,
) -> Report:
    """`policies` are names or paths. They fly the `chosen` cases, and are set against the baselines."""
    scenes, policies = data.scenes, list(dict.fromkeys(policies))
    cases = [case for case in CASES if case in chosen]
    several = [scene for scene in scenes if scene.people in GROUPS["multi"]]
    compared = COMPARISON in chosen and bool(several)
    _check(chosen, scenes[0].seconds, bool(cases) or compared)
    with progress("Loading the policies", None):
        motions = [scene.motion(still=False) for scene in scenes]  # or clips that do not fit would fail late
        for policy in policies:
            fly(motions[-1], policy, _REHEARSAL)

    runs = [(case, policy, scenes) for case in cases for policy in policies]
    runs += [("moving", policy, several) for policy in (*policies, *BASELINES) if compared]
    trials = list(
        dict.fromkeys(
            Trial(case, policy, scene, repeat)
            for case, policy, its_scenes in runs
            for scene in its_scenes
            for repeat in range(seeds)
        )
    )
    with progress("Flying", len(trials)) as advance:
        outcomes = run_trials(trials, modelled, advance)
    results = Results({trial: outcomes[trial] for trial in trials})

    rows, setup = list(results.rows()), Setup()
    ratios = comparisons(results, policies) if compared else []
    perception = "a modelled detector" if modelled else "rendered images and the real networks"
    about = [
        f"Simulated scenes: {len(scenes)}, {data.source}, through {perception}.",
        f"Each flight lasts {scenes[0].seconds:g} s. Seeds: {seeds}. "
        f"Scenes with several people: {len(several)}.",
        f"The drones' poses are off by {100 * setup.position_noise:g} cm and 1 degree. The 640x480 camera "
        f"takes {setup.frame_rate:g} images a second, which come {1000 * setup.delay:g} ms late.",
    ]
    summary = {
        "data": "simulated",
        "source": data.source,
        "detector": "modelled" if modelled else "networks",
        "scenes": len(scenes),
        "seeds": seeds,
        "rows": rows,
        "comparisons": ratios,
    }
    tables = [case_table(rows, cases)] if cases else []
    tables += comparison_tables(rows, ratios) if compared else []
    return Report("flight", about, summary, tables, plots(results, cases, policies, compared), "scenes")


def _check(chosen: Sequence[str], seconds: float, any_flight: bool) -> None:
    for name in chosen or [""]:
        if name != COMPARISON and name not in CASES:
            raise unknown_name("case", name, [*CASES, COMPARISON])
    if not any_flight:
        raise InputError("The baselines are compared on scenes with several people: give --scenes 2 or more.")
    if seconds < SETTLING + STRETCH and any(CASES[name].still for name in chosen if name in CASES):
        raise InputError(
            f"Still people are scored from {SETTLING:g} s on, so their flights need --seconds "
            f"{SETTLING + STRETCH:g} or more, not {seconds:g}."
        )
