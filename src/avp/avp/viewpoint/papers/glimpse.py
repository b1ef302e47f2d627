"""What the agents take from one image, and whose each of its detections is."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from avp.compiled import helper, kernel
from avp.errors import InputError
from avp.fusion.observation import Observation
from avp.geometry.skeleton import LIMB_JOINTS, SHOULDERS

JOINTS = 12  # the limbs'; left and right alternate
FEATURES = 32  # of a detection, from the keypoint network
TRAITS = FEATURES + 3  # and how near the person is, and which way they face
NOBODY = -1
JOINT_BITS = 1 << np.arange(JOINTS)

#: BlazePose guesses at hidden joints, where OpenPose reports none. A keypoint counts as detected up to this
#: sigma, as a share of its person's spread in the image. There, a quarter are off by more than 10 cm.
_DETECTED_SIGMA = 0.14
_USUAL_SPREAD = 0.12  # rad, of someone 3.5 m away
_SHOULDER_WIDTH = 0.35  # m
_OWN_POSE = 0.25  # m from a person's joints to a detection's rays, in the mean, up to which it is theirs
_FAR = 0.5  # m; the most that one joint adds to that
_KEPT_VIEWS = 512  # an evaluation comes back to the views of a sequence many times


class Glimpse(NamedTuple):
    """A row for each detection."""

    rays: np.ndarray  # (N, 12, 3) unit directions in the world; NaN outside the image
    places: np.ndarray  # (N, 12, 2) from 0 to 1 across and down the image; NaN outside it
    clarity: np.ndarray  # (N, 12) from 0 to 1
    detected: np.ndarray  # (N,) with a bit for each joint, as in JOINT_BITS
    bearings: np.ndarray  # (N, 3) unit directions to the middle of each person


@lru_cache(_KEPT_VIEWS)
def glimpse(view: Observation) -> Glimpse:
    lens, found = view.camera.intrinsics, view.detections
    keypoints, sigma = found.keypoints[:, LIMB_JOINTS], found.sigma[:, LIMB_JOINTS]
    shown = lens.contains(keypoints) & np.isfinite(sigma)
    clarity = np.where(shown, 1 / (1 + (sigma / (_DETECTED_SIGMA * _spread(keypoints))) ** 2), 0)
    keypoints = np.where(shown[..., None], keypoints, np.nan)
    rays = view.camera.rays(keypoints)
    bearings = np.where(shown[..., None], rays, 0).sum(axis=1)
    return Glimpse(
        rays,
        ((keypoints + 0.5) / (lens.width, lens.height)).astype(np.float32),
        clarity.astype(np.float32),
        (clarity > 0.5) @ JOINT_BITS,
        bearings / np.sqrt(np.maximum((bearings**2).sum(axis=1, keepdims=True), 1e-12)),
    )


def traits(view: Observation) -> np.ndarray:
    """(N, TRAITS): the keypoint network's features of each person, their nearness and their heading."""
    found = view.detections
    if not len(found):
        return np.zeros((0, TRAITS), np.float32)
    if found.features is None or found.monocular is None or found.features.shape[1] != FEATURES:
        raise InputError(
            f"ACTOR and Pose-DRL read BlazePose's {FEATURES} features of each person, and camera "
            f"{view.camera.name!r} gave none such: keypoint files and other networks do not have them. "
            "Use images with a BlazePose model, or another policy."
        )
    spread = _spread(found.keypoints[:, LIMB_JOINTS]) / view.camera.intrinsics.focal
    heading = np.diff(found.monocular[:, SHOULDERS, ::2], axis=1)[:, 0] / _SHOULDER_WIDTH
    parts = [found.features, np.log(spread / _USUAL_SPREAD), heading]
    return np.nan_to_num(np.concatenate(parts, axis=1, dtype=np.float32), posinf=0, neginf=0)


def detections_of(joints: np.ndarray, view: Observation) -> np.ndarray:
    """For each person of (P, 17, 3) joints, the row of their detection in this view, or NOBODY."""
    limbs = np.ascontiguousarray(joints[:, LIMB_JOINTS] - view.camera.position)
    return _assign(limbs, glimpse(view).rays)


def sightings_of(joints: np.ndarray, views: Sequence[Observation], first_row: int = 0) -> np.ndarray:
    """(views, P): the same, as rows of a table that has the views' detections end to end."""
    starts = first_row + np.cumsum([0, *(len(view.detections) for view in views[:-1])])
    rows = np.array([detections_of(joints, view) for view in views])
    return np.where(rows == NOBODY, NOBODY, rows + starts[:, None])


def _spread(keypoints: np.ndarray) -> np.ndarray:
    """(N, 1) px, at least 1: the root mean square distance of each person's keypoints from their middle."""
    known = np.isfinite(keypoints)
    count = np.maximum(known.sum(axis=1, keepdims=True), 1)
    middle = np.where(known, keypoints, 0).sum(axis=1, keepdims=True) / count
    variance = np.where(known, keypoints - middle, 0) ** 2 / count
    return np.sqrt(np.maximum(variance.sum(axis=(1, 2)), 1))[:, None]


@kernel
def _assign(people: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """The best fit first. `people` are relative to the camera."""
    costs = np.empty((len(people), len(rays)))
    for person in range(len(people)):
        for row in range(len(rays)):
            costs[person, row] = _misfit(people[person], rays[row])
    rows = np.full(len(people), NOBODY)
    for _ in range(min(len(people), len(rays))):
        person, row = divmod(int(costs.argmin()), len(rays))
        if costs[person, row] < _OWN_POSE:
            rows[person] = row
        costs[person, :] = costs[:, row] = np.inf
    return rows


@helper
def _misfit(joints: np.ndarray, rays: np.ndarray) -> float:
    total, count = 0.0, 0
    for joint in range(JOINTS):
        distance = _from_ray(joints[joint], rays[joint])
        if not np.isnan(distance):
            mirrored = _from_ray(joints[joint ^ 1], rays[joint])  # networks swap left and right
            total += min(mirrored if mirrored < distance else distance, _FAR)
            count += 1
    return total / count if count else _FAR


@helper
def _from_ray(point: np.ndarray, ray: np.ndarray) -> float:
    along = point[0] * ray[0] + point[1] * ray[1] + point[2] * ray[2]
    return np.sqrt(abs(point[0] ** 2 + point[1] ** 2 + point[2] ** 2 - along * abs(along)))
