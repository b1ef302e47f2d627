"""When the cameras of an offline flight expose, and when their images arrive."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from heapq import merge
from itertools import count
from operator import attrgetter
from typing import NamedTuple

from avp.sim import aideck
from avp.sim.flight.setup import Setup


class Exposure(NamedTuple):
    source: int  # among the drones, and then the fixed cameras
    exposed: float  # s, in truth
    stamp: float  # s, as the host has it
    arrived: float  # s
    on_deck: aideck.Shot | None = None


class Schedule:
    """All exposures, without end, in order of arrival."""

    def __init__(self, setup: Setup, drone_seeds: Sequence[int], start: float) -> None:
        cameras = len(drone_seeds) + len(setup.fixed)
        streams = [
            _from_aideck(source, drone_seeds[source], start)
            if setup.aideck and source < len(drone_seeds)
            else _regular(source, source / cameras, start, setup)  # unsynchronised cameras take turns
            for source in range(cameras)
        ]
        drones = len(drone_seeds)
        streams[:drones] = [_later(stream, setup.hidden_delay) for stream in streams[:drones]]
        self._coming = merge(*streams, key=attrgetter("arrived"))
        self._known: list[Exposure] = []

    def __getitem__(self, index: int) -> Exposure:
        while len(self._known) <= index:
            self._known.append(next(self._coming))
        return self._known[index]

    def __deepcopy__(self, _: object) -> Schedule:
        """Nothing that happens in a flight changes it, so forks share it."""
        return self


def _regular(source: int, phase: float, start: float, setup: Setup) -> Iterator[Exposure]:
    for number in count(math.ceil(start * setup.frame_rate)):
        time = (number + phase) / setup.frame_rate
        yield Exposure(source, time, time, time + setup.delay)


def _later(exposures: Iterator[Exposure], delay: float) -> Iterator[Exposure]:
    for each in exposures:
        yield each._replace(stamp=each.stamp + delay, arrived=each.arrived + delay)


def _from_aideck(source: int, seed: int, start: float) -> Iterator[Exposure]:
    for shot in aideck.shots(seed, start):
        if shot.stamp is not None:
            yield Exposure(source, shot.exposed, shot.stamp, shot.arrived, shot)
