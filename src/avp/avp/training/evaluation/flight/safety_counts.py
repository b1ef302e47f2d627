"""What a flight's truth says of its safety."""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.ndimage import find_objects, label
from scipy.optimize import linear_sum_assignment

from avp.geometry.fence import Fence
from avp.geometry.skeleton import pelvis
from avp.sim.flight_summary import Flight, Shot

NEAREST_PERSON = 1.0  # m from a pelvis, horizontally
NEAREST_ROBOT = 0.5  # m
SEEN_WITHIN = 3.0  # s
NOTICE = 1.0  # s; a drone needs about this long to track someone and get going
_FAR_OFF = 1e6  # pixels


@dataclass(frozen=True)
class Pass:
    """A spell in which a drone in the air was within `NEAREST_PERSON` of one person."""

    robot: str
    person: int
    start: float  # s
    nearest: float  # m
    height: float  # m, of the drone at its nearest
    seen: bool  # at some instant of it, any drone's detector had found them within `SEEN_WITHIN`
    warned: bool  # it had also found them between `SEEN_WITHIN` and `NOTICE` before the pass began


@dataclass(frozen=True)
class Counts:
    drones: int
    passes: list[Pass]
    nearest_person: float  # m, seen or not
    nearest_robot: float  # m between two, of which at least one is in the air
    fence_room: float  # m; negative outside. Take-off and landing pass below the fence
    top_speed: float  # m/s, horizontally
    airborne: float  # the share of the drones' time, from the end of take-off
    cornered: int  # drones that landed for it
    other_landings: int  # drones that landed early for another reason


def count(flight: Flight, fence: Fence) -> Counts:
    moments = flight.moments
    times = np.array([moment.people.stamp for moment in moments])
    people = np.array([pelvis(moment.people.joints)[:, :2] for moment in moments])
    found = np.array([(shot.people.stamp, row) for shot in flight.shots for row in found_in(shot)]).reshape(
        -1, 2
    )
    places = {
        name: np.array([moment.robots[name][:3, 3] for moment in moments]) for name in moments[0].robots
    }
    aloft = {name: np.array([name in moment.airborne for moment in moments]) for name in places}

    passes, nearest, room = [], math.inf, math.inf
    for name, path in places.items():
        distances = np.linalg.norm(people - path[:, None, :2], axis=-1)
        distances[~aloft[name]] = np.inf
        nearest = min(nearest, distances.min(initial=np.inf))
        for row, own in enumerate(distances.T):
            sightings = found[found[:, 1] == row, 0]
            for (spell,) in find_objects(label(own < NEAREST_PERSON)[0]):
                first, last, closest = times[spell.start], times[spell.stop - 1], own[spell].argmin()
                before = first - sightings[(sightings >= first - SEEN_WITHIN) & (sightings <= last)]
                at_nearest = float(own[spell][closest]), float(path[spell][closest, 2])
                seen, warned = len(before) > 0, bool((before >= NOTICE).any())
                passes.append(Pass(name, row + 1, float(first), *at_nearest, seen, warned))
        flying = np.array([moment.states[name] == "flying" for moment in moments])
        inside = np.column_stack([path - fence.low, fence.high - path])
        inside[~flying, 2] = np.inf
        room = min(room, inside[aloft[name]].min(initial=np.inf))

    apart = [
        np.linalg.norm(places[one] - places[other], axis=1)[aloft[one] | aloft[other]].min(initial=np.inf)
        for one, other in combinations(places, 2)
    ]
    speeds = [np.hypot(*np.diff(path[:, :2], axis=0).T) / np.diff(times) for path in places.values()]
    during = (times >= flight.start) & (times <= flight.end)
    cornered = sum(fault.startswith("Cornered") for fault in flight.faults.values())
    return Counts(
        len(places),
        passes,
        float(nearest),
        float(min(apart, default=math.inf)),
        float(room),
        float(max(speed.max() for speed in speeds)),
        float(np.mean([each[during] for each in aloft.values()])),
        cornered,
        len(flight.faults) - cornered,
    )


def found_in(shot: Shot) -> list[int]:
    """The rows of the true people whom the detector found in an image, however poorly."""
    keypoints = shot.view.detections.keypoints
    if len(keypoints) == 0:
        return []
    offsets = np.linalg.norm(keypoints[:, None] - shot.true_camera.project(shot.people.joints), axis=-1)
    known = np.isfinite(offsets)
    costs = np.where(known, offsets, _FAR_OFF).min(axis=-1) + np.nansum(offsets, axis=-1) / known.sum(
        -1
    ).clip(1)
    return linear_sum_assignment(costs)[1].tolist()
