"""What the tracks tell perception: where in an image to look."""

import numpy as np

from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons, pelvis

_FEWEST_IN_VIEW = 4  # joints; a crop of less is no use to a keypoint network
_STALE = 1.0  # s; by then people are anywhere


def predicted_keypoints(skeletons: Skeletons, camera: Camera, stamp: float) -> np.ndarray:
    """(people, 17, 2) pixels of those who should be in the camera's image at `stamp`, nearest first."""
    joints = (
        skeletons.moved_to(stamp).joints if abs(stamp - skeletons.stamp) < _STALE else skeletons.joints[:0]
    )
    joints = joints[np.argsort(np.linalg.norm(pelvis(joints) - camera.position, axis=-1))]
    keypoints = camera.project(joints)
    return keypoints[camera.intrinsics.contains(keypoints).sum(axis=1) >= _FEWEST_IN_VIEW]
