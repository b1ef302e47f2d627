"""Keypoints with a network's kinds of error, made from the truth without rendering anything."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from avp.fusion.observation import Observation
from avp.geometry.camera import Camera
from avp.geometry.skeleton import JOINT_COUNT, LIMB_JOINTS, MIRROR, Skeletons, neck, pelvis
from avp.perception.detections import Detections

_FEWEST_JOINTS = 5  # limb joints in plain sight, for a person to be found
_BODY_RADIUS = 0.17  # m


@dataclass(frozen=True)
class KeypointErrors:
    """The defaults are about OpenPose's, judged by how its views of real people disagree."""

    sigma: float = 0.022  # m, of a typical joint
    sigma_spread: float = 0.35  # of its logarithm; the detector reports each joint's sigma
    lasting_share: float = 0.8  # of the variance, which stays from frame to frame in one camera
    memory: float = 0.8  # s for which it stays
    outliers: float = 0.015  # share of joints that are far off without warning
    outlier_sigma: float = 0.2  # m
    missing: float = 0.04  # share of joints
    swapped: float = 0.02  # share of poses


class ModelledDetector:
    def __init__(self, seed: int = 0, errors: KeypointErrors | None = None) -> None:
        self._random = np.random.default_rng(seed)
        self._errors = errors or KeypointErrors()
        self._lasting: dict[tuple[str, int], tuple[float, np.ndarray]] = {}

    def observe(self, cameras: Sequence[Camera], truth: Skeletons) -> list[Observation]:
        return [Observation(truth.stamp, camera, self.detect(camera, truth)) for camera in cameras]

    def detect(self, camera: Camera, truth: Skeletons) -> Detections:
        errors, random, shape = self._errors, self._random, (len(truth), JOINT_COUNT)
        lasting = np.reshape(
            [self._lasting_noise(camera, truth.stamp, id_) for id_ in truth.ids], (*shape, 3)
        )
        noise = np.sqrt(errors.lasting_share) * lasting[..., :2]
        noise += np.sqrt(1 - errors.lasting_share) * random.standard_normal((*shape, 2))
        sigma = errors.sigma * np.exp(errors.sigma_spread * lasting[..., 2])
        true_sigma = np.where(random.random(shape) < errors.outliers, errors.outlier_sigma, sigma)
        pixels_a_metre = camera.intrinsics.focal / np.linalg.norm(truth.joints - camera.position, axis=-1)
        keypoints = camera.project(truth.joints) + noise * (true_sigma * pixels_a_metre)[..., None]

        seen = camera.sees(truth.joints) & ~_hidden(camera, truth) & (random.random(shape) >= errors.missing)
        keypoints[~seen] = np.nan
        sigma = np.where(seen, sigma * pixels_a_metre, np.inf)
        swapped = random.random(len(truth)) < errors.swapped
        keypoints[swapped], sigma[swapped] = keypoints[swapped][:, MIRROR], sigma[swapped][:, MIRROR]
        found = random.permutation(np.flatnonzero(seen[:, LIMB_JOINTS].sum(axis=1) >= _FEWEST_JOINTS))
        return Detections(keypoints[found], sigma[found], np.ones(len(found)))

    def _lasting_noise(self, camera: Camera, stamp: float, person: int) -> np.ndarray:
        """(17, 3) standard normal numbers that change slowly."""
        then, noise = self._lasting.get((camera.name, person), (-np.inf, np.zeros((JOINT_COUNT, 3))))
        kept = np.exp(-abs(stamp - then) / self._errors.memory)
        noise = kept * noise + np.sqrt(1 - kept**2) * self._random.standard_normal(noise.shape)
        self._lasting[camera.name, person] = stamp, noise
        return noise


def _hidden(camera: Camera, people: Skeletons) -> np.ndarray:
    """(N, 17): whether the line of sight passes another person's head, chest, hips or knees."""
    joints = people.joints
    knees = joints[:, 13:15].mean(axis=1)
    balls = np.stack(
        [joints[:, 0], neck(joints), (neck(joints) + pelvis(joints)) / 2, pelvis(joints), knees], 1
    )
    sight, balls = joints - camera.position, balls - camera.position
    distances = np.linalg.norm(sight, axis=-1, keepdims=True)
    along = np.einsum("pjx,qbx->pjqb", sight / distances, balls)
    behind = (
        (along > 0) & (along < distances[..., None]) & ((balls**2).sum(axis=-1) - along**2 < _BODY_RADIUS**2)
    )
    return (behind.any(axis=-1) & ~np.eye(len(joints), dtype=bool)[:, None]).any(axis=-1)
