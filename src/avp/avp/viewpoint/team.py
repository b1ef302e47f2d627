"""Chooses viewpoints for several robots at once."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import MappingProxyType

import numpy as np

from avp.fusion.observation import Observation
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.viewpoint.flight import Company, FlightPolicy, Mate, Viewpoint
from avp.viewpoint.ground_legs import Legs, LegStyle
from avp.viewpoint.limits import FlightLimits
from avp.viewpoint.policies import flight_policy

_SEED_STRIDE = 1_000_003  # between robots, so that no two flights share a robot's seed


class Team:
    """The robots choose in turn, each knowing what those before it have just chosen.

    That costs one decision a robot, where trying every combination would cost their product. Each also knows
    the last goals of those after it, so the rounds refine one joint plan.
    """

    def __init__(
        self,
        policy: str | Callable[[FlightLimits, int], FlightPolicy],
        limits: Mapping[str, FlightLimits],
        seed: int = 0,
        model: str | None = None,
        legs: LegStyle | None = None,
    ) -> None:
        """`policy` is as for `flight_policy`, or makes one from limits and a seed. `limits` are by robot.

        `legs` is for robots on wheels.
        """
        make = partial(flight_policy, policy, model=model) if isinstance(policy, str) else policy
        self.policies = {
            robot: make(limits[robot], seed + _SEED_STRIDE * number) for number, robot in enumerate(limits)
        }
        self._legs = {robot: Legs(policy, legs) for robot, policy in self.policies.items()} if legs else {}
        self._goals: dict[str, Viewpoint] = {}

    def next_viewpoints(
        self,
        skeletons: Skeletons,
        cameras: Mapping[str, Camera],
        views: Mapping[str, Observation] = MappingProxyType({}),
        fixed: Sequence[Camera] = (),
        idle: Sequence[np.ndarray] = (),
    ) -> dict[str, Viewpoint]:
        """A goal for each robot in `cameras`. Call it about twice a second.

        The other robots are taken to see nothing. Goals keep away from their positions, given in `idle`.
        """
        present = [robot for robot in self.policies if robot in cameras]
        goals = {robot: self._goals[robot] for robot in present if robot in self._goals}
        for rank, robot in enumerate(present):
            mates = tuple(Mate(cameras[other], goals.get(other)) for other in present if other != robot)
            goals[robot] = self.policies[robot].next_viewpoint(
                skeletons, cameras[robot], views.get(robot), Company(mates, tuple(fixed), rank, tuple(idle))
            )
            if robot in self._legs:
                goals[robot] = self._legs[robot].next_viewpoint(goals[robot], skeletons, cameras[robot])
        self._goals = goals
        return dict(goals)
