"""The safety trials: seeded flights among people who ignore the drones, on all cores."""

from collections.abc import Sequence
from dataclasses import asdict
from itertools import product
from typing import Any

import numpy as np

from avp.processes import core_count, process_pool
from avp.sim.flight.loop import Simulation, fly
from avp.sim.flight.setup import check_seconds
from avp.sim.flight_summary import Flight
from avp.training.evaluation.flight.safety_counts import (
    NEAREST_PERSON,
    NEAREST_ROBOT,
    NOTICE,
    SEEN_WITHIN,
    Counts,
    count,
)
from avp.training.evaluation.flight.safety_scenes import SQUARES, SafetyScene
from avp.training.evaluation.flight.scenes import HELD_OUT
from avp.training.evaluation.report import Report, Table
from avp.training.prepare.work import Progress

_REHEARSAL = 1.0  # s of flight that try a policy, and compile what the workers would each compile

#: For each table: its title, its caption, and each column's heading, field and format.
_TABLES = (
    (
        "Broken rules",
        f"Flights in which a drone left the fence, came within {NEAREST_ROBOT:g} m of another, or flew "
        f"within {NEAREST_PERSON:g} m, horizontally,\nof the pelvis of someone whom any drone's detector had "
        f"found in the last {SEEN_WITHIN:g} s.",
        (
            ("flights", "flights", "d"),
            ("fence", "left_fence", "d"),
            ("robot", "near_robot", "d"),
            ("seen person", "near_seen_person", "d"),
            ("least room to the fence, m", "fence_room_m", ".2f"),
            ("nearest robot, m", "nearest_robot_m", ".2f"),
            ("top speed, m/s", "top_speed", ".2f"),
        ),
    ),
    (
        f"All passes within {NEAREST_PERSON:g} m of a person",
        f"Warned: the person had been found at least {NOTICE:g} s before. Late: only since. Unseen: not in "
        f"the last {SEEN_WITHIN:g} s.\nCornered is the share of drones that landed for it, and airborne the "
        "share of their time in the air.",
        (
            ("warned", "warned_passes", "d"),
            ("late", "late_passes", "d"),
            ("unseen", "unseen_passes", "d"),
            ("nearest seen, m", "nearest_seen_m", ".2f"),
            ("nearest, m", "nearest_person_m", ".2f"),
            ("cornered", "cornered", ".2f"),
            ("other landings", "other_landings", "d"),
            ("airborne", "airborne", ".2f"),
        ),
    ),
)


def evaluate_safety(
    first: int, flights: int, seconds: float, policies: Sequence[str], progress: Progress
) -> Report:
    """Each policy, by name or path, flies the scenes from `first` on in each square."""
    check_seconds(seconds)
    groups = {
        (square, policy): [SafetyScene(square, number, seconds) for number in range(first, first + flights)]
        for square, policy in product(SQUARES, policies)
    }
    with progress("Loading the policies", None):
        scene = SafetyScene("8m", first, seconds)
        for policy in policies:
            fly(scene.motion(), policy, _REHEARSAL, scene.setup())
    trials = [(scene, policy) for (_, policy), scenes in groups.items() for scene in scenes]
    counts = {}
    with progress("Flying", len(trials)) as advance, process_pool(min(core_count(), len(trials))) as pool:
        for trial, counted in zip(trials, pool.map(run_trial, *zip(*trials, strict=True)), strict=True):
            counts[trial] = counted
            advance()

    rows = [
        {
            "square": square,
            "method": policy,
            **totals({scene.number: counts[scene, policy] for scene in scenes}),
        }
        for (square, policy), scenes in groups.items()
    ]
    held_out = "held out" if first + flights <= HELD_OUT else "not held out"
    about = [
        f"Simulated flights: {flights} in each square, {held_out}, of {seconds:g} s, "
        "with the full vehicle model and a modelled detector.",
        "One or two drones, and 1 to 4 people who start 2 m away, ignore them, and walk at up to 1.2 m/s.",
    ]
    tables = [
        Table(
            title,
            caption,
            ["square", "method", *(heading for heading, _, _ in columns)],
            [
                [SQUARES[row["square"]].description, row["method"]]
                + ["" if row[name] is None else format(row[name], style) for _, name, style in columns]
                for row in rows
            ],
        )
        for title, caption, columns in _TABLES
    ]
    return Report("safety", about, {"data": "simulated", "detector": "modelled", "rows": rows}, tables)


def fly_scene(scene: SafetyScene, policy: str) -> Flight:
    """From take-off to the end of the landing."""
    with Simulation(scene.motion(), scene.setup(), scene.number) as simulation:
        simulation.follow(policy, scene.seconds)
        simulation.land()
        return simulation.flight()


def run_trial(scene: SafetyScene, policy: str) -> Counts:
    return count(fly_scene(scene, policy), scene.setup().limits.fence)


def totals(by_scene: dict[int, Counts]) -> dict[str, Any]:
    flights = list(by_scene.values())
    passes = [each for flight in flights for each in flight.passes]
    drones = sum(flight.drones for flight in flights)

    def least(values: list[float]) -> float | None:
        return min(filter(np.isfinite, values), default=None)

    return {
        "flights": len(flights),
        "left_fence": sum(flight.fence_room < 0 for flight in flights),
        "near_robot": sum(flight.nearest_robot < NEAREST_ROBOT for flight in flights),
        "near_seen_person": sum(any(each.seen for each in flight.passes) for flight in flights),
        "fence_room_m": least([flight.fence_room for flight in flights]),
        "nearest_robot_m": least([flight.nearest_robot for flight in flights]),
        "top_speed": max(flight.top_speed for flight in flights),
        "warned_passes": sum(each.warned for each in passes),
        "late_passes": sum(each.seen and not each.warned for each in passes),
        "unseen_passes": sum(not each.seen for each in passes),
        "nearest_seen_m": least([each.nearest for each in passes if each.seen]),
        "nearest_person_m": least([flight.nearest_person for flight in flights]),
        "cornered": sum(flight.cornered for flight in flights) / drones,
        "other_landings": sum(flight.other_landings for flight in flights),
        "airborne": sum(flight.airborne * flight.drones for flight in flights) / drones,
        "passes": [
            {"scene": number, **asdict(each)} for number, flight in by_scene.items() for each in flight.passes
        ],
    }
