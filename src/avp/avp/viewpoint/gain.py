"""How much certainty a view is expected to add."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from avp.compiled import helper, kernel
from avp.geometry.camera import Camera
from avp.geometry.occlusion import clear_share
from avp.geometry.skeleton import ANKLES, JOINT_COUNT, LIMB_JOINTS, Skeletons
from avp.geometry.small_algebra import (
    Matrix,
    Vector,
    add_matrix,
    add_outer,
    diagonal,
    informed,
    length,
    matrix_at,
    row_of,
    store_matrix,
    subtract,
    times_vector,
    trace,
    unit,
)

_PIXEL_SIGMA = 3.0  # px, of a keypoint
_BODY_SIGMA = 0.025  # m, of a keypoint however near
_EDGE = 0.25  # m inside the image's edge, from where a moving joint is sure to be in it
_SMALLEST = 50.0  # px a metre, below which people begin to be missed
_FIRST_LIMB_JOINT = LIMB_JOINTS.start
_LIMB_JOINT_COUNT = JOINT_COUNT - _FIRST_LIMB_JOINT


@dataclass(frozen=True)
class Candidates:
    """C views, as arrays."""

    positions: np.ndarray  # (C, 3)
    axes: np.ndarray  # (C, 3, 3); rows: right, down and forward in the world
    bounds: np.ndarray  # (C, 4), as Intrinsics.bounds
    focals: np.ndarray  # (C,) px

    @classmethod
    def of(cls, cameras: Sequence[Camera]) -> Candidates:
        return cls(
            np.array([camera.position for camera in cameras]),
            np.array([camera.rotation.T for camera in cameras], order="C"),
            np.array([camera.intrinsics.bounds for camera in cameras]),
            np.array([camera.intrinsics.focal for camera in cameras]),
        )


def expected_gains(people: Skeletons, candidates: Candidates) -> np.ndarray:
    """(C, people): the metres by which each view should lower each person's mean joint deviation."""
    covariances = np.ascontiguousarray(people.covariance, dtype=float)
    return _gains(covariances, *_sightings(people, candidates))


def after_views(people: Skeletons, views: Candidates) -> Skeletons:
    """The people with the covariance that is expected once all of these views are in."""
    covariances = np.array(people.covariance, dtype=float, order="C")
    _inform(covariances, *_sightings(people, views))
    return replace(people, covariance=covariances)


def _sightings(people: Skeletons, views: Candidates) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    joints = np.ascontiguousarray(people.joints, dtype=float)
    feet = np.ascontiguousarray(joints[:, ANKLES].mean(axis=1))
    chances = _chances(joints, feet, views.positions, views.axes, views.bounds, views.focals)
    return joints, chances, views.positions, views.focals


@kernel
def _chances(
    joints: np.ndarray,
    feet: np.ndarray,
    positions: np.ndarray,
    axes: np.ndarray,
    bounds: np.ndarray,
    focals: np.ndarray,
) -> np.ndarray:
    """(C, people, 17): the chance that each view gives a good keypoint of each limb joint."""
    chances = np.zeros((len(positions), len(joints), JOINT_COUNT))
    for view in range(len(positions)):
        eye, rotation = row_of(positions, view), matrix_at(axes[view], 0, 0)
        for person in range(len(joints)):
            shown = 0.0
            for joint in range(_FIRST_LIMB_JOINT, JOINT_COUNT):
                point = row_of(joints[person], joint)
                sight = subtract(point, eye)
                x, y, depth = times_vector(rotation, sight)
                chance = in_image(x, y, depth, bounds[view])
                if chance == 0:
                    continue
                for other in range(len(joints)):
                    if other != person:
                        chance *= clear_share(eye, point, row_of(feet, other), row_of(joints[other], 0))
                chances[view, person, joint] = chance * min(focals[view] / length(sight) / _SMALLEST, 1.0)
                shown += chance
            # Keypoint networks do badly on the rest of a person of whom much is missing.
            for joint in range(_FIRST_LIMB_JOINT, JOINT_COUNT):
                chances[view, person, joint] *= shown / _LIMB_JOINT_COUNT
    return chances


@kernel
def _gains(
    covariances: np.ndarray,
    joints: np.ndarray,
    chances: np.ndarray,
    positions: np.ndarray,
    focals: np.ndarray,
) -> np.ndarray:
    gains = np.zeros((len(positions), len(joints)))
    for view in range(len(positions)):
        for person in range(len(joints)):
            for joint in range(_FIRST_LIMB_JOINT, JOINT_COUNT):
                chance = chances[view, person, joint]
                if chance > 0:
                    sight = subtract(row_of(joints[person], joint), row_of(positions, view))
                    covariance = matrix_at(covariances[person, joint], 0, 0)
                    drop = deviation_drop(covariance, sight, focals[view] / length(sight))
                    gains[view, person] += chance * drop / _LIMB_JOINT_COUNT
    return gains


@kernel
def _inform(
    covariances: np.ndarray,
    joints: np.ndarray,
    chances: np.ndarray,
    positions: np.ndarray,
    focals: np.ndarray,
) -> None:
    for view in range(len(positions)):
        for person in range(len(joints)):
            for joint in range(_FIRST_LIMB_JOINT, JOINT_COUNT):
                chance = chances[view, person, joint]
                if chance > 0:
                    sight = subtract(row_of(joints[person], joint), row_of(positions, view))
                    before = matrix_at(covariances[person, joint], 0, 0)
                    drop = add_matrix(
                        before, _with_keypoint(before, sight, focals[view] / length(sight)), -1.0
                    )
                    store_matrix(covariances[person, joint], 0, 0, add_matrix(before, drop, -chance))


@helper
def deviation_drop(covariance: Matrix, sight: Vector, pixels_a_metre: float) -> float:
    """The metres by which a keypoint seen along `sight` lowers its joint's deviation."""
    after = _with_keypoint(covariance, sight, pixels_a_metre)
    return math.sqrt(trace(covariance)) - math.sqrt(max(trace(after), 0.0))


@helper
def _with_keypoint(covariance: Matrix, sight: Vector, pixels_a_metre: float) -> Matrix:
    precision = 1 / ((_PIXEL_SIGMA / pixels_a_metre) ** 2 + _BODY_SIGMA**2)
    return informed(covariance, add_outer(diagonal(precision), unit(sight), -precision))


@helper
def in_image(x: float, y: float, depth: float, bounds: np.ndarray) -> float:
    """The chance that a joint expected at these optical coordinates is in the image."""
    if depth <= 0:
        return 0.0
    inside = min(x - bounds[0] * depth, y - bounds[1] * depth, bounds[2] * depth - x, bounds[3] * depth - y)
    return min(max(0.5 + inside / (2 * _EDGE), 0.0), 1.0)
