"""Which detection is which person: by appearance, as in the papers, or by geometry where there is none."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from avp.fusion.papers.person import Person
from avp.fusion.papers.rays import closest_approach, dot, median
from avp.fusion.papers.values import Sighting
from avp.geometry.skeleton import LIMB_JOINTS

#: C, for the squared distance between colour histograms. The papers' 0.5 belongs to their own features.
#: At 0.1 one person seen from two sides fails it; from 0.2, different people in dark clothes pass.
COST_THRESHOLD = 0.15
_LEAST_SHOWN = 0.01  # of a body, added as wholly unlike: those with no part in common do not match
_MOST_GAP = 0.15  # m between two views' rays to one joint
_MOST_OFFSET = 0.25  # m between a ray and the joint's last estimate...
_OFFSET_SIGMAS = 2.0  # ...plus this many of its standard deviations, which grow with its age
_FEWEST_SHARED = 3  # limb joints, for a distance to mean anything
_UNRELATED = 2.0  # the geometric cost of all pairs far beyond the threshold, which so have no say


def match(sightings: Sequence[Sighting], people: Sequence[Person]) -> dict[Sighting, Person]:
    """One view's matches (paper 3, section A.2; paper 4, section 3.2)."""
    if not sightings or not people:
        return {}
    costs = np.array([_costs(sightings, person) for person in people]).T
    pairs = zip(*linear_sum_assignment(costs), strict=True)  # the Hungarian algorithm
    return {sightings[j]: people[person] for j, person in pairs if costs[j, person] <= 1}  # c <= C


def _costs(sightings: Sequence[Sighting], person: Person) -> np.ndarray:
    """In units of the threshold."""
    if person.model is None or sightings[0].appearance is None:
        return geometric_costs(sightings, person)
    features = np.array([sighting.appearance for sighting in sightings])
    squares = (features - person.model) ** 2  # c = |u - m|^2, over the parts that both show
    shown = np.nansum((features**2 + person.model**2) / 2, axis=1)  # 1 for whole bodies
    return (np.nansum(squares, axis=1) + _LEAST_SHOWN) / (shown + _LEAST_SHOWN) / COST_THRESHOLD


def geometric_costs(sightings: Sequence[Sighting], person: Person) -> np.ndarray:
    """How far one view's rays pass from the person's last pose, and from their rays of this instant.

    It is at most 1 for those that may be the person's.
    """
    eye = sightings[0].camera.position
    rays = np.array([sighting.rays[LIMB_JOINTS] for sighting in sightings])
    sight = person.previous.joints[LIMB_JOINTS] - eye
    sigma = np.sqrt(np.trace(person.previous.covariance[LIMB_JOINTS], axis1=1, axis2=2) / 3)
    offsets = np.linalg.norm(sight - np.maximum(dot(sight, rays), 0) * rays, axis=-1)
    misfits = [_typical(offsets / (_MOST_OFFSET + _OFFSET_SIGMAS * sigma))]
    if person.sightings:
        eyes = np.array([other.camera.position for other in person.sightings])[:, None, None]
        others = np.array([other.rays[LIMB_JOINTS] for other in person.sightings])[:, None]
        depth, other_depth = closest_approach(eye, rays, eyes, others)
        gaps = np.linalg.norm(eye + depth * rays - eyes - other_depth * others, axis=-1)
        misfits.append(median(_typical(gaps / _MOST_GAP)))
    return np.fmin(median(np.square(misfits)), _UNRELATED)


def _typical(distances: np.ndarray) -> np.ndarray:
    """The median over the joints; NaN if there are too few."""
    return np.where(np.isfinite(distances).sum(axis=-1) >= _FEWEST_SHARED, median(distances, -1), np.nan)
