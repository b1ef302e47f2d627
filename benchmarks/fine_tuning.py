"""Whether fine-tuning on bags from changed conditions lowers the error of held-out flights under them.

The bags are rendered, and read by the real networks. Training reads no truth from them.
"""

import argparse
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from avp.cli.output import progress
from avp.geometry.camera import Intrinsics
from avp.processes import core_count, process_pool
from avp.sim.flight.loop import fly
from avp.sim.flight.setup import Setup, usual_setup
from avp.sim.flight_summary import summarise
from avp.sim.motion import BuiltinMotion
from avp.sim.routes import TAKEOFF_CLEARANCE, Stage
from avp.training.evaluation.report import Table, cell
from avp.training.evaluation.statistics import Samples

FIRST_BAG_SEED = 500
BAG_SECONDS, FLIGHT_SECONDS = 40.0, 20.0


@dataclass(frozen=True)
class Conditions:
    field_of_view: float = 1.4  # rad
    people: int = 3
    stage_radius: float = 2.1  # m

    def setup(self, modelled: bool) -> Setup:
        lens = Intrinsics.from_field_of_view(640, 480, self.field_of_view)
        return replace(usual_setup(1, False, modelled), lens=lens)

    def motion(self, seed: int) -> BuiltinMotion:
        return BuiltinMotion(self.people, seed, Stage(self.stage_radius, TAKEOFF_CLEARANCE))


#: Each lies outside what the shipped policy was trained on.
CHANGES = {
    "narrow": Conditions(field_of_view=0.75),
    "huddle": Conditions(people=6, stage_radius=1.6),
}


def record(conditions: Conditions, modelled: bool, folder: Path, seed: int) -> Path:
    from avp.ros.simulated_bag import record_flight

    bag, motion = folder / f"flight{seed}", conditions.motion(seed)
    record_flight(bag, motion, "scout", BAG_SECONDS, conditions.setup(modelled), seed, images=False)
    return bag


def error(conditions: Conditions, modelled: bool, policy: str, seed: int) -> float:
    flight = fly(conditions.motion(seed), policy, FLIGHT_SECONDS, conditions.setup(modelled), seed)
    return summarise(flight).error_mm


def fine_tuned(bags: list[Path], folder: Path, steps: int | None) -> str:
    from avp.training.job import Job
    from avp.training.run import train

    return str(train(Job("scout", bags, folder, start_from="scout", steps=steps)).policy)


def compared(conditions: Conditions, modelled: bool, after: str, seeds: range) -> list[str]:
    errors = []
    with process_pool(core_count()) as pool:
        for policy in ("scout", after):
            values = np.array(list(pool.map(partial(error, conditions, modelled, policy), seeds)))[:, None]
            errors.append(Samples(values, np.ones_like(values)))
    cells = [cell(each.mean(), 0, "scenes") for each in errors]
    ratio = cell(errors[1].over(errors[0]), 3, "scenes")
    return ["modelled" if modelled else "rendered", str(len(seeds)), *cells, ratio]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--change", choices=CHANGES, default="narrow")
    parser.add_argument("--bags", type=int, default=4, help=f"of {BAG_SECONDS:g} s each")
    parser.add_argument("--steps", type=int, help="of fine-tuning, if not the trainer's own number")
    parser.add_argument("--rendered", type=int, default=8, help="held-out flights; 0 models the bags too")
    parser.add_argument("--modelled", type=int, default=60, help="held-out flights")
    parser.add_argument("--first-scene", type=int, default=0, help="tuning used 100 and up")
    options = parser.parse_args()

    conditions, rows = CHANGES[options.change], []
    with TemporaryDirectory() as temporary:
        folder, seeds = Path(temporary), range(FIRST_BAG_SEED, FIRST_BAG_SEED + options.bags)
        with progress("Recording", None), process_pool(core_count()) as pool:
            bags = list(pool.map(partial(record, conditions, not options.rendered, folder), seeds))
        with progress("Fine-tuning", None):
            after = fine_tuned(bags, folder / "policy", options.steps)
        for modelled, count in ((False, options.rendered), (True, options.modelled)):
            if count:
                with progress("Flying", None):
                    seeds = range(options.first_scene, options.first_scene + count)
                    rows.append(compared(conditions, modelled, after, seeds))
    caption = f"Simulated: {conditions}. Held-out flights of {FLIGHT_SECONDS:g} s; ± is over paired scenes."
    header = ["detector", "flights", "before, mm", "after, mm", "after / before"]
    print(Table(f"Fine-tuning on {options.bags} bags: {options.change}", caption, header, rows).markdown())


if __name__ == "__main__":
    main()
