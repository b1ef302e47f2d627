"""Gets the rules' compiled code ready. In the air, the wait would starve the robot of setpoints."""

from functools import cache

import numpy as np

from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.fence import Fence
from avp.geometry.skeleton import JOINT_COUNT, Skeletons
from avp.robots.bodies import Wheels
from avp.robots.navigator import Navigator
from avp.robots.surroundings import Surroundings
from avp.viewpoint.limits import FlightLimits


@cache
def rehearse() -> None:
    """Lose someone, and plan a way around where they were."""
    limits = FlightLimits(Fence(np.array([-4.0, -4.0, 0.5]), np.array([4.0, 4.0, 2.5])))
    surroundings = Surroundings(limits)
    surroundings.looked(0.0, Camera("", Intrinsics.from_field_of_view(4, 3, 1.0), np.eye(4)))
    surroundings.see(Skeletons.exact(0.0, np.zeros((1, JOINT_COUNT, 3))))
    surroundings.see(Skeletons.nobody(0.1))
    for wheels in (None, Wheels()):
        navigator = Navigator(limits, np.array([-3.0, 0.0, 1.0]), 0.0, wheels)
        navigator.go_to(np.array([3.0, 0.0, 1.0]))
        navigator.step(0.1, 0.1, surroundings)
