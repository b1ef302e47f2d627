"""What the papers' fusion takes and gives for one person."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from avp.errors import InputError
from avp.fusion.observation import Observation
from avp.fusion.papers.placing import placed
from avp.geometry.camera import Camera
from avp.geometry.skeleton import JOINT_COUNT, LIMB_JOINTS

#: m^2/s: a joint strays 6 cm along each axis in a frame of video, and 30 cm in a second.
DIFFUSION = 0.1 * np.eye(3)
_FEWEST_JOINTS = 6  # limb joints that make a pose; fewer may be a chance crossing of rays
_GUESS_SIGMA = 0.5  # m, of a joint that was never estimated
_GUESS_COVARIANCE = _GUESS_SIGMA**2 * np.eye(3)
_BODY_SPREAD = 0.5  # m; the root mean square distance of a person's joints from their middle


@dataclass(frozen=True, eq=False)
class Sighting:
    """One detection, as rays in the world."""

    camera: Camera
    row: int  # in the view's Detections
    rays: np.ndarray  # (17, 3) unit directions; NaN where the joint was not detected
    sigma: np.ndarray  # (17,) rad
    monocular: np.ndarray | None  # as in Detections
    appearance: np.ndarray | None  # NaN for parts of the body outside the image, where Detections has zeros

    @cached_property
    def eye(self) -> np.ndarray:
        return np.array(self.camera.position, float)

    @cached_property
    def guess(self) -> Estimate:
        """A flat figure of ordinary size, which tells a policy where to look next."""
        rays = self.rays[np.isfinite(self.rays[:, 0])]
        spread, sight = np.sqrt(rays.var(axis=0).sum() + np.nanmin(self.sigma) ** 2), rays.mean(axis=0)
        covariance = _GUESS_SIGMA**2 * np.outer(sight, sight) + _GUESS_COVARIANCE / 100
        return Estimate(
            self.eye + _BODY_SPREAD / spread * self.rays, np.tile(covariance, (JOINT_COUNT, 1, 1))
        )

    @cached_property
    def in_world(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The monocular pose about its hips in world axes, the place of the hips, and the line of sight."""
        if self.monocular is None:
            raise InputError(
                f"The monocular fusion needs a 3d pose from each image, and camera {self.camera.name!r} gave "
                "2d keypoints only, as OpenPose files and 2d networks do. Use the filter or pairwise fusion, "
                "or images with a BlazePose model."
            )
        return placed(self.monocular, self.rays, self.sigma, self.camera.T_world_camera)


#: Training and evaluation fuse the same view thousands of times.
_SIGHTINGS: WeakKeyDictionary[Observation, list[Sighting]] = WeakKeyDictionary()


def sightings_in(observation: Observation) -> list[Sighting]:
    """The detections with two joints or more: fewer have no size."""
    if (known := _SIGHTINGS.get(observation)) is not None:
        return known
    camera, found = observation.camera, observation.detections
    rays = camera.rays(found.keypoints)
    # Some networks guess at joints outside the image. The papers' OpenPose does not.
    rays[~(np.isfinite(found.sigma) & camera.intrinsics.contains(found.keypoints))] = np.nan
    appearance = None if found.appearance is None else np.where(found.appearance, found.appearance, np.nan)
    _SIGHTINGS[observation] = sightings = [
        Sighting(
            camera,
            int(index),
            np.ascontiguousarray(rays[index]),
            found.sigma[index] / camera.intrinsics.focal,
            None if found.monocular is None else found.monocular[index],
            None if appearance is None else appearance[index],
        )
        for index in np.flatnonzero(np.isfinite(rays[..., 0]).sum(axis=1) >= 2)
    ]
    return sightings


class Estimate:
    """The papers have no covariance. Ours is for policies and reports."""

    def __init__(self, joints: np.ndarray, covariance: np.ndarray) -> None:
        self.joints = joints  # (17, 3) m; NaN where there has been no estimate yet
        self.covariance = covariance  # (17, 3, 3) m^2
        self._known = np.isfinite(joints[:, 0])
        self.known_joints = np.count_nonzero(self._known)
        self.is_pose = bool(np.count_nonzero(self._known[LIMB_JOINTS]) >= _FEWEST_JOINTS)

    def aged(self, seconds: float) -> Estimate:
        return Estimate(self.joints, self.covariance + DIFFUSION * abs(seconds))

    @cached_property
    def filled(self) -> tuple[np.ndarray, np.ndarray]:
        """Paper 3, section 5: a joint with no estimate yet is set to the mean of the others."""
        if self.known_joints == JOINT_COUNT:
            return self.joints, self.covariance
        joints, covariance, missing = self.joints.copy(), self.covariance.copy(), ~self._known
        joints[missing] = joints[self._known].sum(axis=0) / self.known_joints
        covariance[missing] = _GUESS_COVARIANCE
        return joints, covariance


UNKNOWN = Estimate(np.full((JOINT_COUNT, 3), np.nan), np.zeros((JOINT_COUNT, 3, 3)))
