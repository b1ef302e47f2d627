"""Modelled flights against rendered ones on the same seeds, and how fast the modelled ones run.

With --fit, it also prints the detector's errors in the rendered flights, as sim/flight/measured_errors.py
holds them. Fit on seeds from 100.
"""

import argparse
import time
from dataclasses import replace
from functools import partial

import numpy as np

from avp.processes import core_count, process_pool
from avp.sim.error_fit import fit_flight_errors
from avp.sim.flight.loop import fly
from avp.sim.flight.setup import usual_setup
from avp.sim.flight_summary import Flight, summarise
from avp.sim.motion import open_motion
from avp.sim.pairing import Pairs
from avp.training.evaluation.report import Table, cell
from avp.training.evaluation.statistics import Samples

SECONDS = 20.0
REPEATS = 4  # of each modelled flight, with other noise
POLICIES = ("greedy", "orbit")


def flown(policy: str, modelled: bool, seed: int, repeat: int = 0) -> Flight:
    motion = open_motion("builtin", 1 + seed % 4, seed)
    return fly(motion, policy, SECONDS, usual_setup(1, False, modelled), seed + 1_000_000 * repeat)


def errors(flights: list[Flight], scenes: int) -> Samples:
    values = np.reshape([summarise(flight).error_mm for flight in flights], (scenes, -1))
    values = values.mean(axis=1, keepdims=True)
    return Samples(values, np.ones_like(values))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=8)
    parser.add_argument("--first-scene", type=int, default=0, help="the fit used 100 and up")
    parser.add_argument("--fit", action="store_true")
    options = parser.parse_args()

    seeds, rows, all_rendered = range(options.first_scene, options.first_scene + options.scenes), [], []
    for policy in POLICIES:
        with process_pool(core_count()) as pool:
            rendered = list(pool.map(partial(flown, policy, False), seeds))
        flown(policy, True, seeds[-1])  # loads the compiled code
        began = time.process_time()
        modelled = [flown(policy, True, seed, repeat) for seed in seeds for repeat in range(REPEATS)]
        speed = sum(flight.end for flight in modelled) / (time.process_time() - began)
        real, ours = errors(rendered, len(seeds)), errors(modelled, len(seeds))
        cells = [cell(real.mean(), 0, "scenes"), cell(ours.mean(), 0, "scenes")]
        rows.append([policy, *cells, cell(ours.over(real), 2, "scenes"), f"{speed:.0f}"])
        all_rendered += rendered
    caption = f"{len(seeds)} simulated scenes of 1 to 4 people, {SECONDS:g} s each. ± is over scenes."
    header = ["policy", "rendered, mm", "modelled, mm", "ratio", "times real time, on one core"]
    print(Table("Modelled and rendered flights", caption, header, rows).markdown())

    if options.fit:
        views = [
            [(replace(shot.view, camera=shot.true_camera), shot.people) for shot in flight.shots]
            for flight in all_rendered
        ]
        with np.printoptions(precision=2, suppress=True):
            print(fit_flight_errors(Pairs.of_views(views)))


if __name__ == "__main__":
    main()
