"""Paper 4's fusion: the median of each view's monocular 3d pose and the last estimate.

The paper's poses are about the hips. Placing those in the world is ours.
"""

from collections.abc import Sequence

import numpy as np

from avp.errors import InputError
from avp.fusion.papers.rays import across, median, outer
from avp.fusion.papers.values import Estimate, Sighting
from avp.geometry.skeleton import HIPS, pelvis

_POSE_SIGMA = 0.04  # m, of a monocular joint across the line of sight
_POSE_DEPTH_SIGMA = 0.1  # m, and along it
_PLACE_SIGMA = 0.04  # m, of the hips across the line of sight
_SIZE_SIGMA = 0.12  # share of the distance; the network cannot tell a small person from a far one
_REWEIGHTINGS = 3
_TAIL = 4.0  # degrees of freedom of Student's t, so that a wrong match does not drag the hips away


def fuse_monocular(previous: Estimate, sightings: Sequence[Sighting]) -> Estimate:
    poses, places, sights = map(np.array, zip(*map(_in_world, sightings), strict=True))
    distances = np.linalg.norm(places - [sighting.camera.position for sighting in sightings], axis=-1)
    along = outer(sights)
    pose_covariances = _POSE_SIGMA**2 * np.eye(3) + _POSE_DEPTH_SIGMA**2 * along
    place_covariances = _PLACE_SIGMA**2 * np.eye(3) + (_SIZE_SIGMA * distances[:, None, None]) ** 2 * along
    if previous.known.all():
        poses = np.concatenate([poses, [previous.joints - pelvis(previous.joints)]])
        places = np.concatenate([places, [pelvis(previous.joints)]])
        place_covariances = np.concatenate([place_covariances, [previous.covariance[HIPS].mean(axis=0)]])

    pose = median(poses)  # equation 5.2, with f the per-joint median (section 5)
    place, place_covariance = _agreed_place(places, place_covariances)
    spread = np.eye(3) * median(np.abs(poses - pose))[..., None] ** 2
    return Estimate(pose + place, place_covariance + pose_covariances.mean(axis=0) / len(sightings) + spread)


def _in_world(sighting: Sighting) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pose about its hips in world axes, the place of the hips, and the line of sight to the person."""
    if sighting.monocular is None:
        raise InputError(
            f"The monocular fusion needs a 3d pose from each image, and camera {sighting.camera.name!r} gave "
            "2d keypoints only, as OpenPose files and 2d networks do. Use the filter or pairwise fusion, "
            "or images with a BlazePose model."
        )
    seen = np.isfinite(sighting.rays[:, 0])
    rays, weights = sighting.rays[seen], sighting.sigma[seen] ** -2.0
    sight = rays.sum(axis=0) / np.linalg.norm(rays.sum(axis=0))
    right = np.cross(sighting.camera.rotation[:, 1], sight)
    right /= np.linalg.norm(right)
    pose = sighting.monocular @ np.array([right, np.cross(sight, right), sight])
    # The shift that brings the joints nearest to their keypoints' rays.
    pulls = weights[:, None, None] * across(rays)
    shift = np.linalg.lstsq(pulls.sum(axis=0), -np.einsum("jab,jb->a", pulls, pose[seen]), rcond=None)[0]
    return pose, sighting.camera.position + shift, sight


def _agreed_place(places: np.ndarray, covariances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A robust mean and its covariance. Each view knows the direction well, and the distance badly."""
    informations, trust = np.linalg.inv(covariances), np.ones(len(places))
    for _ in range(_REWEIGHTINGS + 1):
        weighted = trust[:, None, None] * informations
        covariance = np.linalg.inv(weighted.sum(axis=0))
        place = covariance @ np.einsum("vab,vb->a", weighted, places)
        trust = _TAIL / (_TAIL + np.einsum("va,vab,vb->v", places - place, informations, places - place))
    return place, covariance
