"""All that one robot knows of what is around it."""

import numpy as np

from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.robots.people import Crowd, PeopleMemory
from avp.viewpoint.flight import FlightLimits, Viewpoint

PATH_AHEAD = 1.0  # s of each person's path that goals keep clear of


class Surroundings:
    def __init__(self, limits: FlightLimits) -> None:
        self.limits = limits
        self._people = PeopleMemory()

    def see(self, skeletons: Skeletons) -> None:
        self._people.add(skeletons)

    def looked(self, stamp: float, camera: Camera) -> None:
        """An image from any camera of the team has been searched for people."""

    def robot_at(self, name: str, stamp: float, position: np.ndarray) -> None:
        """Where another robot is."""

    def scanned(self, stamp: float, points: np.ndarray) -> None:
        """The (N, 2) returns of a laser scan, in the world."""

    def crowd(self, now: float) -> Crowd:
        return self._people.crowd(now)

    def take_off_refusal(self, position: np.ndarray, height: float, now: float) -> str:
        """Why a climb from `position` to `height` is unsafe, or nothing."""
        above = np.append(position[:2], height)
        return self.refusal(Viewpoint(above, above), now)

    def refusal(self, goal: Viewpoint, now: float) -> str:
        """Why a goal is unsafe, or nothing."""
        limits = self.limits
        if not np.isfinite([goal.position, goal.look_at]).all():
            return "The goal's position and look_at must be finite."
        if not limits.fence.contains(goal.position):
            position, low, high = (
                "({:.5g}, {:.5g}, {:.5g})".format(*point)
                for point in (goal.position, limits.fence.low, limits.fence.high)
            )
            return f"The position {position} is outside the fence, which runs from {low} to {high}."
        nearest = self.crowd(now).distances(goal.position[:2], PATH_AHEAD).min(initial=np.inf)
        if nearest < limits.clearance:
            return (
                f"The position is {nearest:.2f} m from a person or their path, and the clearance is "
                f"{limits.clearance:g} m."
            )
        return ""
