"""How well a simulated flight went, measured against the simulator's truth."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from avp.errors import InputError
from avp.fusion.observation import Observation
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons, pelvis
from avp.pipeline.measures import score

_SAME_STAMP = 1e-4  # s; a stamp loses its last digits on the way through messages
_OFF_THE_FLOOR = 0.05  # m


@dataclass(frozen=True, eq=False)
class Moment:
    """The truth at one of the instants at which a flight is scored."""

    people: Skeletons
    robots: Mapping[str, np.ndarray]  # T_world_body
    states: Mapping[str, str] = field(default_factory=dict)  # of their pilots, where known

    @property
    def airborne(self) -> dict[str, np.ndarray]:
        """The positions of the robots that are off the floor."""
        return {name: pose[:3, 3] for name, pose in self.robots.items() if pose[2, 3] > _OFF_THE_FLOOR}


@dataclass(frozen=True, eq=False)
class Shot:
    """One image: what the tracker was given, and the truth at its exposure."""

    view: Observation
    true_camera: Camera
    people: Skeletons


@dataclass(frozen=True, eq=False)
class Flight:
    moments: Sequence[Moment]  # in order of stamp, on the ground too
    estimates: Sequence[Skeletons]  # all that the pipeline published, in order of stamp
    start: float  # the end of take-off
    end: float  # the start of landing
    shots: Sequence[Shot] = ()  # in order of arrival, where known
    faults: Mapping[str, str] = field(default_factory=dict)  # by robot, what ended its flight early

    def estimate_at(self, stamp: float) -> Skeletons:
        """The estimate from that image or, if it was dropped, the latest before it, left where it was."""
        count = bisect_right(self.estimates, stamp + _SAME_STAMP, key=lambda people: people.stamp)
        return replace(self.estimates[count - 1], stamp=stamp) if count else Skeletons.nobody(stamp)

    def scored(self, since: float = 0.0, until: float = np.inf) -> tuple[list[Skeletons], list[Skeletons]]:
        """The estimate and the truth at each instant in these seconds after take-off, before the landing."""
        first, last = self.start + since - _SAME_STAMP, min(self.start + until - 2 * _SAME_STAMP, self.end)
        truths = [moment.people for moment in self.moments if first <= moment.people.stamp <= last]
        return [self.estimate_at(truth.stamp) for truth in truths], truths


@dataclass(frozen=True)
class FlightSummary:
    seconds: float
    frames: int  # images in those seconds; each is scored, whether or not the pipeline took it
    error_mm: float
    recall: float
    identity_switches: int
    frames_per_second: float  # of the pipeline
    closest_approach_m: float  # from a drone to a pelvis, horizontally, take-off and landing included


def summarise(flight: Flight) -> FlightSummary:
    def in_flight(people: Skeletons) -> bool:
        return flight.start <= people.stamp <= flight.end

    estimates, truths = flight.scored()
    if not truths or flight.end <= flight.start:
        raise InputError("There is nothing to score: no image was taken between take-off and landing.")
    measures = score(estimates, truths)
    seconds = flight.end - flight.start
    distances = [_nearest(each.people, place) for each in flight.moments for place in each.airborne.values()]
    return FlightSummary(
        seconds=seconds,
        frames=len(truths),
        error_mm=float(measures.error_mm),
        recall=float(measures.recall),
        identity_switches=int(measures.identity_switches),
        frames_per_second=len({people.stamp for people in flight.estimates if in_flight(people)}) / seconds,
        closest_approach_m=min(distances, default=np.inf),
    )


def _nearest(people: Skeletons, position: np.ndarray) -> float:
    offsets = pelvis(people.joints)[:, :2] - position[:2]
    return float(np.linalg.norm(offsets, axis=-1).min(initial=np.inf))
