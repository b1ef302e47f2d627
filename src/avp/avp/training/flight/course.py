"""Scout's course in flight: simulated worlds, or those of the user's flight bags."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from avp.errors import InputError
from avp.training.course import Course
from avp.training.flight.exam import FlightExaminer
from avp.training.flight.world import Replay, World, simulated_trial
from avp.training.flight_bags import world_from_bag
from avp.training.inputs import sort_flight_bags
from avp.training.job import Job, Progress

_CUTS = (0.0, 0.6, 0.8, 1.0)  # shares of each bag: what trains, what validates, and what is reported on
_SHORTEST_BAG = 3.0  # s
_log = logging.getLogger(__name__)


def flight_course(job: Job, model: str | None, store: Path, tell: Callable[[Progress], None]) -> Course:
    if not job.data:
        sources, words = [simulated_trial], "simulated flights"
        examiner = partial(FlightExaminer, sources, sources, False)
        return Course(sources, "built-in worlds", None, words, f"other {words}", examiner)

    bags, others = sort_flight_bags(job.data)
    if others:
        raise InputError(
            f"{others[0]} is not the bag of a flight, in which a camera moves. A policy for flight trains on "
            "those alone, or with no data on simulated worlds. Train on fixed cameras in a run of their own."
        )
    worlds: dict[str, World] = {}
    for bag in bags:
        world = _read(bag, tell)
        if world.seconds < _SHORTEST_BAG:
            raise InputError(
                f"{bag} has {world.seconds:.1f} s of people: too little to train on some and hold some out. "
                f"It takes {_SHORTEST_BAG:g} s, and a useful policy takes minutes."
            )
        if (twin := worlds.setdefault(_digest(world), world)) is not world:
            _log.warning("Left out: %s is another copy of %s.", world.name, twin.name)

    ordered = [worlds[digest] for digest in sorted(worlds)]
    train, validation, report = (
        [Replay(world, start * world.seconds, end * world.seconds) for world in ordered]
        for start, end in pairwise(_CUTS)
    )
    fingerprint = hashlib.sha256("".join(sorted(worlds)).encode()).hexdigest()[:16]
    examiner = partial(FlightExaminer, validation, report, True)
    return Course(train, fingerprint, None, _describe(train), _describe(validation), examiner)


def _read(bag: Path, tell: Callable[[Progress], None]) -> World:
    note = f"Reading {bag.name}"
    return world_from_bag(bag, lambda done, total: tell(Progress("preparing", done, total, note=note)))


def _digest(world: World) -> str:
    digest = hashlib.sha256(world.setup.lens.K.tobytes() + world.setup.mount.tobytes())
    for time in np.arange(0.0, world.seconds):
        digest.update(world.motion.at(time).joints.tobytes())
    return digest.hexdigest()


def _describe(replays: Sequence[Replay]) -> str:
    seconds, count = sum(replay.end - replay.start for replay in replays), len(replays)
    return f"simulated flights among {seconds:.0f} s of motion from {count} flight bag{'s' * (count > 1)}"
