"""Paper 4's fusion: the median of each view's monocular 3d pose and the last estimate.

The paper's poses are about the hips. Placing those in the world is ours.
"""

import math
from collections.abc import Sequence

import numpy as np

from avp.compiled import helper, kernel
from avp.fusion.observation import Observation
from avp.fusion.papers.rays import median_and_deviation
from avp.fusion.papers.values import Estimate, Sighting, sightings_in
from avp.geometry.skeleton import HIPS, JOINT_COUNT
from avp.geometry.small_algebra import (
    ORIGIN,
    ZERO,
    Matrix,
    Vector,
    add,
    add_matrix,
    add_outer,
    diagonal,
    inverse,
    length,
    matrix_at,
    quadratic,
    row_of,
    scale,
    store_matrix,
    store_vector,
    subtract,
    times_vector,
)

_POSE_SIGMA = 0.04  # m, of a monocular joint across the line of sight
_POSE_DEPTH_SIGMA = 0.1  # m, and along it
_PLACE_SIGMA = 0.04  # m, of the hips across the line of sight
_SIZE_SIGMA = 0.12  # share of the distance; the network cannot tell a small person from a far one
_REWEIGHTINGS = 3
_TAIL = 4.0  # degrees of freedom of Student's t, so that a wrong match does not drag the hips away
_LEFT_HIP, _RIGHT_HIP = range(JOINT_COUNT)[HIPS]


def poses_in_world(observation: Observation) -> np.ndarray:
    """(N, 17, 3): each detection's pose about its hips, in world axes. NaN if it has under two keypoints."""
    poses = np.full((len(observation.detections), JOINT_COUNT, 3), np.nan)
    for sighting in sightings_in(observation):
        poses[sighting.row] = sighting.in_world[0]
    return poses


def fuse_monocular(previous: Estimate, sightings: Sequence[Sighting]) -> Estimate:
    poses, places, sights = map(np.array, zip(*[sighting.in_world for sighting in sightings], strict=True))
    eyes = np.array([sighting.eye for sighting in sightings])
    return Estimate(*_fuse(previous.joints, previous.covariance, poses, places, sights, eyes))


@kernel
def _fuse(
    last: np.ndarray,
    last_covariance: np.ndarray,
    poses: np.ndarray,
    places: np.ndarray,
    sights: np.ndarray,
    eyes: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    views = len(poses)
    hips = scale(add(row_of(last, _LEFT_HIP), row_of(last, _RIGHT_HIP), 1.0), 0.5)
    votes = views + (not math.isnan(hips[0]))  # the last estimate has one
    voted_places, informations = np.empty((views + 1, 3)), np.empty((views + 1, 3, 3))
    pose_covariance = diagonal(_POSE_SIGMA**2 / views)
    for view in range(views):
        place, sight = row_of(places, view), row_of(sights, view)
        depth_sigma = _SIZE_SIGMA * length(subtract(place, row_of(eyes, view)))
        store_vector(voted_places[view], 0, place)
        store_matrix(
            informations[view], 0, 0, inverse(add_outer(diagonal(_PLACE_SIGMA**2), sight, depth_sigma**2))
        )
        pose_covariance = add_outer(pose_covariance, sight, (_POSE_DEPTH_SIGMA / views) ** 2)
    left, right = matrix_at(last_covariance[_LEFT_HIP], 0, 0), matrix_at(last_covariance[_RIGHT_HIP], 0, 0)
    store_vector(voted_places[views], 0, hips)
    store_matrix(informations[views], 0, 0, inverse(add_matrix(add_matrix(ZERO, left, 0.5), right, 0.5)))
    place, place_covariance = _agreed_place(voted_places[:votes], informations)

    joints, covariance, values = (
        np.empty((JOINT_COUNT, 3)),
        np.empty((JOINT_COUNT, 3, 3)),
        np.empty(views + 1),
    )
    for joint in range(JOINT_COUNT):
        store_matrix(covariance[joint], 0, 0, add_matrix(place_covariance, pose_covariance, 1.0))
        for axis in range(3):
            for view in range(views):
                values[view] = poses[view, joint, axis]
            values[views] = last[joint, axis] - hips[axis]
            middle, deviation = median_and_deviation(values)  # equation 5.2, with f the median (section 5)
            joints[joint, axis] = middle + place[axis]
            covariance[joint, axis, axis] += deviation**2
    return joints, covariance


@helper
def _agreed_place(places: np.ndarray, informations: np.ndarray) -> tuple[Vector, Matrix]:
    """A robust mean and its covariance. Each view knows the direction well, and the distance badly."""
    place, covariance = ORIGIN, ZERO
    for reweighting in range(_REWEIGHTINGS + 1):
        total, pull = ZERO, ORIGIN
        for vote in range(len(places)):
            information, offset = matrix_at(informations[vote], 0, 0), subtract(row_of(places, vote), place)
            trust = _TAIL / (_TAIL + quadratic(offset, information, offset)) if reweighting else 1.0
            total = add_matrix(total, information, trust)
            pull = add(pull, times_vector(information, row_of(places, vote)), trust)
        covariance = inverse(total)
        place = times_vector(covariance, pull)
    return place, covariance
