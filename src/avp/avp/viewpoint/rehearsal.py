"""Tries a policy on made-up people, before anything depends on it."""

from collections.abc import Iterator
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
from avp.viewpoint.team import Team

_CAMERAS = 4
_HEAD_COUNTS = (0, 1, 2)  # of its instants; a network may be built for one of them alone
_MIDDLE = np.array([0.0, 0.0, 1.0])


def rehearse(policy: RigPolicy) -> None:
    """This compiles the policy's loops, and raises InputError if its network fails. A copy is used up."""
    cameras, chooser = _ring(_CAMERAS), Chooser(deepcopy(policy), _CAMERAS)
    for people in _instants():
        stamp, joints, count = people.stamp, people.joints, len(people)
        sigma, features = np.ones((count, JOINT_COUNT)), np.zeros((count, FEATURES))
        chooser.start(stamp, cameras)
        while (index := chooser.next_camera(HeldBelief(people))) is not None:
            keypoints = cameras[index].project(joints)
            found = Detections(keypoints, sigma, np.ones(count), joints - _MIDDLE, None, features)
            chooser.saw([Observation(stamp, cameras[index], found)])


def rehearse_flight(team: Team) -> None:
    """The same for flight policies. This team is used up."""
    cameras = dict(zip(team.policies, _ring(len(team.policies)), strict=True))
    for people in _instants():
        team.next_viewpoints(people, cameras)


def _ring(count: int) -> list[Camera]:
    lens = Intrinsics.from_field_of_view(640, 480, 1.2)
    places = _MIDDLE + 3 * direction(np.linspace(0, 2 * np.pi, count, endpoint=False))
    return [Camera(str(number), lens, look_at(place, _MIDDLE)) for number, place in enumerate(places)]


def _instants() -> Iterator[Skeletons]:
    random = np.random.default_rng(0)
    for instant, count in enumerate(_HEAD_COUNTS):
        joints = random.normal(_MIDDLE, (0.1, 0.1, 0.4), (count, JOINT_COUNT, 3))
        covariance = np.tile(0.1**2 * np.eye(3), (count, JOINT_COUNT, 1, 1))
        yield Skeletons(instant / 2, 1 + np.arange(count), joints, covariance, np.zeros((count, 3)))
