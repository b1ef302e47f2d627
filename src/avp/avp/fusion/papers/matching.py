"""Which detection is which person: by appearance, as in the papers, or by geometry where there is none."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from avp.compiled import kernel
from avp.fusion.papers.person import Person
from avp.fusion.papers.rays import closest_approach, median
from avp.fusion.papers.values import Sighting
from avp.geometry.skeleton import JOINT_COUNT, LIMB_JOINTS
from avp.geometry.small_algebra import add, dot, length, matrix_at, row_of, subtract, trace

#: C, for the squared distance between colour histograms. The papers' 0.5 belongs to their own features.
#: At 0.15 one person seen from two sides often fails it, which adds a tenth to the error in a simulated
#: dome. From 0.2, different people in dark clothes pass, but on real recordings that costs about as much.
COST_THRESHOLD = 0.25
_LEAST_SHOWN = 0.01  # of a body, added as wholly unlike: those with no part in common do not match
_MOST_GAP = 0.15  # m between two views' rays to one joint
_MOST_OFFSET = 0.25  # m between a ray and the joint's last estimate...
_OFFSET_SIGMAS = 2.0  # ...plus this many of its standard deviations, which grow with its age
_FEWEST_SHARED = 3  # limb joints, for a distance to mean anything
_UNRELATED = 2.0  # the geometric cost of all pairs far beyond the threshold, which so have no say
_FIRST_LIMB_JOINT = LIMB_JOINTS.start


def match(sightings: Sequence[Sighting], people: Sequence[Person]) -> dict[Sighting, Person]:
    """One view's matches (paper 3, section A.2; paper 4, section 3.2). Costs are in thresholds."""
    if not sightings or not people:
        return {}
    features = None if sightings[0].appearance is None else np.array([each.appearance for each in sightings])
    costs = np.empty((len(sightings), len(people)))
    for column, person in enumerate(people):
        if features is None or (model := person.model) is None:
            costs[:, column] = geometric_costs(sightings, person)
        else:
            costs[:, column] = _appearance_costs(features, model)
    rows, columns = linear_sum_assignment(costs)  # the Hungarian algorithm
    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    return {sightings[j]: people[person] for j, person in pairs if costs[j, person] <= 1}  # c <= C


@kernel
def _appearance_costs(features: np.ndarray, model: np.ndarray) -> np.ndarray:
    costs = np.empty(len(features))
    for row in range(len(features)):
        squares = shown = _LEAST_SHOWN
        for index in range(len(model)):
            square = (features[row, index] - model[index]) ** 2
            if not math.isnan(square):
                squares += square  # c = |u - m|^2, over the parts that both show
                shown += (features[row, index] ** 2 + model[index] ** 2) / 2  # 1 for whole bodies
        costs[row] = squares / shown / COST_THRESHOLD
    return costs


def geometric_costs(sightings: Sequence[Sighting], person: Person) -> np.ndarray:
    """How far one view's rays pass from the person's last pose, and from their rays of this instant.

    It is at most 1 for those that may be the person's.
    """
    return _geometric_costs(
        sightings[0].eye,
        np.array([sighting.rays for sighting in sightings]),
        person.previous.joints,
        person.previous.covariance,
        np.array([other.eye for other in person.sightings]).reshape(-1, 3),
        np.array([other.rays for other in person.sightings]).reshape(-1, JOINT_COUNT, 3),
    )


@kernel
def _geometric_costs(
    position: np.ndarray,
    rays: np.ndarray,
    joints: np.ndarray,
    covariance: np.ndarray,
    other_eyes: np.ndarray,
    other_rays: np.ndarray,
) -> np.ndarray:
    eye, costs = (position[0], position[1], position[2]), np.empty(len(rays))
    by_joint, by_view, misfits = np.empty(JOINT_COUNT), np.empty(len(other_eyes)), np.empty(2)
    for row in range(len(rays)):
        for joint in range(_FIRST_LIMB_JOINT, JOINT_COUNT):
            ray, sight = row_of(rays[row], joint), subtract(row_of(joints, joint), eye)
            sigma = math.sqrt(trace(matrix_at(covariance[joint], 0, 0)) / 3)
            offset = length(add(sight, ray, -max(dot(sight, ray), 0.0)))
            by_joint[joint] = offset / (_MOST_OFFSET + _OFFSET_SIGMAS * sigma)
        misfits[0] = median(by_joint[_FIRST_LIMB_JOINT:], _FEWEST_SHARED) ** 2
        for view in range(len(other_eyes)):
            other_eye = row_of(other_eyes, view)
            for joint in range(_FIRST_LIMB_JOINT, JOINT_COUNT):
                ray, other_ray = row_of(rays[row], joint), row_of(other_rays[view], joint)
                depth, other_depth = closest_approach(eye, ray, other_eye, other_ray)
                gap = subtract(add(eye, ray, depth), add(other_eye, other_ray, other_depth))
                by_joint[joint] = length(gap) / _MOST_GAP
            by_view[view] = median(by_joint[_FIRST_LIMB_JOINT:], _FEWEST_SHARED)
        misfits[1] = median(by_view, 1) ** 2
        cost = median(misfits, 1)
        costs[row] = cost if cost < _UNRELATED else _UNRELATED
    return costs


@kernel
def distance_between(joints: np.ndarray, others: np.ndarray) -> float:
    """Of two poses: the median over the joints that both have."""
    distances = np.empty(JOINT_COUNT)
    for joint in range(JOINT_COUNT):
        distances[joint] = length(subtract(row_of(joints, joint), row_of(others, joint)))
    return median(distances, 1)
