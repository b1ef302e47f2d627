"""What the papers' fusion takes and gives for one person."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from avp.fusion.observation import Observation
from avp.geometry.camera import Camera
from avp.geometry.skeleton import JOINT_COUNT

#: m^2/s along each axis: a joint strays 6 cm in a frame of video, and 30 cm in a second.
_DIFFUSION = 0.1


@dataclass(frozen=True, eq=False)
class Sighting:
    """One detection, as rays in the world."""

    camera: Camera
    rays: np.ndarray  # (17, 3) unit directions; NaN where the joint was not detected
    sigma: np.ndarray  # (17,) rad
    monocular: np.ndarray | None  # as in Detections
    appearance: np.ndarray | None  # NaN for parts of the body outside the image, where Detections has zeros


def sightings_in(observation: Observation) -> list[Sighting]:
    """The detections with two joints or more: fewer have no size."""
    camera, found = observation.camera, observation.detections
    rays = camera.rays(found.keypoints)
    # Some networks guess at joints outside the image. The papers' OpenPose does not.
    rays[~(np.isfinite(found.sigma) & camera.intrinsics.contains(found.keypoints))] = np.nan
    appearance = None if found.appearance is None else np.where(found.appearance, found.appearance, np.nan)
    return [
        Sighting(
            camera,
            rays[index],
            found.sigma[index] / camera.intrinsics.focal,
            None if found.monocular is None else found.monocular[index],
            None if appearance is None else appearance[index],
        )
        for index in np.flatnonzero(np.isfinite(rays[..., 0]).sum(axis=1) >= 2)
    ]


@dataclass(frozen=True, eq=False)
class Estimate:
    """The papers have no covariance. Ours is for policies and reports."""

    joints: np.ndarray  # (17, 3) m; NaN where there has been no estimate yet
    covariance: np.ndarray  # (17, 3, 3) m^2

    @property
    def known(self) -> np.ndarray:
        return np.isfinite(self.joints[:, 0])

    def aged(self, seconds: float) -> Estimate:
        return Estimate(self.joints, self.covariance + _DIFFUSION * abs(seconds) * np.eye(3))


UNKNOWN = Estimate(np.full((JOINT_COUNT, 3), np.nan), np.zeros((JOINT_COUNT, 3, 3)))
