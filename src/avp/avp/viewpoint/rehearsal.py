"""Tries a policy on a made-up person, before anything depends on it."""

from copy import deepcopy

import numpy as np

from avp.fusion.observation import Observation
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import JOINT_COUNT, Skeletons
from avp.geometry.transforms import look_at
from avp.perception.detections import Detections
from avp.viewpoint.chooser import Chooser
from avp.viewpoint.flight import direction
from avp.viewpoint.held_belief import HeldBelief
from avp.viewpoint.papers.glimpse import FEATURES
from avp.viewpoint.rig import RigPolicy

_CAMERAS = 4
_MIDDLE = np.array([0.0, 0.0, 1.0])


def rehearse(policy: RigPolicy) -> None:
    """This compiles the policy's loops, and raises InputError if its network fails. A copy is used up."""
    joints = np.random.default_rng(0).normal(_MIDDLE, (0.1, 0.1, 0.4), (1, JOINT_COUNT, 3))
    covariance = np.tile(0.1**2 * np.eye(3), (1, JOINT_COUNT, 1, 1))
    lens = Intrinsics.from_field_of_view(640, 480, 1.2)
    places = _MIDDLE + 3 * direction(np.linspace(0, 2 * np.pi, _CAMERAS, endpoint=False))
    cameras = [Camera(str(number), lens, look_at(place, _MIDDLE)) for number, place in enumerate(places)]
    rest = np.ones((1, JOINT_COUNT)), np.ones(1), joints - _MIDDLE, None, np.zeros((1, FEATURES))
    chooser = Chooser(deepcopy(policy), _CAMERAS)
    belief = HeldBelief(Skeletons(0.0, np.array([1]), joints, covariance, np.zeros((1, 3))))
    for stamp in (0.0, 0.5):  # a policy may compare an instant with the one before
        chooser.start(stamp, cameras)
        while (index := chooser.next_camera(belief)) is not None:
            camera = cameras[index]
            chooser.saw([Observation(stamp, camera, Detections(camera.project(joints), *rest))])
