"""A user's own flight policy, and a user's own robot."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import ArrayLike

from avp.api.keypoints import detections_of
from avp.errors import InputError
from avp.fusion.observation import Observation
from avp.fusion.tracker import Tracker
from avp.fusion.warm_up import warm_up
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.robots.limits import flight_limits
from avp.robots.missions import Mission
from avp.robots.pilot import Pilot, State
from avp.robots.rehearsal import rehearse
from avp.robots.robot import Robot
from avp.viewpoint import flight
from avp.viewpoint.flight import Viewpoint
from avp.viewpoint.limits import FlightLimits
from avp.viewpoint.rehearsal import rehearse_flight
from avp.viewpoint.team import Team

if TYPE_CHECKING:
    from avp.sim.flight_summary import FlightSummary

_ROBOT = "robot"
_DECISION_PERIOD = 0.5  # s; what the policies were made for


class FlightPolicy(Protocol):
    def choose(self, people: Skeletons, camera: Camera) -> Viewpoint:
        """Where the camera should go, and what it should face. Called twice a second, if anyone is known."""


class _Plugged(flight.FlightPolicy):
    """A user's choice, with the search and the memory of lost people that all policies share."""

    def __init__(self, policy: FlightPolicy, limits: FlightLimits, seed: int) -> None:
        super().__init__(limits, seed)
        self._policy = policy

    def choose(self, people: Skeletons, camera: Camera) -> Viewpoint:
        goal = self._policy.choose(people, camera)
        points = (goal.position, goal.look_at) if isinstance(goal, Viewpoint) else ((),)
        if any(np.shape(point) != (3,) or not np.isfinite(point).all() for point in points):
            raise InputError(f"The policy must give a Viewpoint of two finite 3d points, not {goal!r}.")
        return Viewpoint(self.inside(np.array(goal.position, float)), np.array(goal.look_at, float))


def _team(policy: str | Path | FlightPolicy, limits: dict[str, FlightLimits], seed: int) -> Team:
    if isinstance(policy, str | Path):
        return Team(str(policy), limits, seed)
    if isinstance(policy, type) or not hasattr(policy, "choose"):
        raise InputError(f"A policy is a name, a file or an object with choose(). This is {policy!r}.")
    return Team(partial(_Plugged, policy), limits, seed)


def simulate_flight(
    policy: str | Path | FlightPolicy, seconds: float = 30.0, people: int = 2, seed: int = 0
) -> FlightSummary:
    """Score a policy on one simulated drone, with the real pilot and tracker, and modelled keypoints."""
    from avp.sim.flight.loop import fly
    from avp.sim.flight.setup import Setup, check_seconds
    from avp.sim.flight_summary import summarise
    from avp.sim.motion import open_motion

    check_seconds(seconds)
    setup = Setup()
    team = _team(policy, dict.fromkeys(setup.robots, setup.limits), seed)
    return summarise(fly(open_motion("builtin", people, seed), team, seconds, setup, seed))


class Autopilot:
    """Tracker, policy and pilot around a user's `Robot`. Nothing moves before `pilot.take_off()`.

    Call `see` for each image and `tick` 20 times a second, from one thread, on the telemetry's clock.
    """

    def __init__(
        self,
        robot: Robot,
        fence: Sequence[float],
        policy: str | Path | FlightPolicy = "greedy",
        *,
        floor: float | None = None,
        takeoff_height: float = 1.5,
        **limits: float | Sequence[float],
    ) -> None:
        """`fence` is xmin, ymin, zmin, xmax, ymax, zmax. `limits` are the robot node's, such as `speed`."""
        if len(fence) != 6:
            raise InputError(f"The fence must be xmin, ymin, zmin, xmax, ymax, zmax, not {list(fence)}.")
        checked = flight_limits("crazyflie", fence, **limits)  # type: ignore[arg-type]
        # All compiled code is loaded now, or the first people would stall the flight.
        warm_up()
        rehearse()
        rehearse_flight(_team(policy if isinstance(policy, str | Path) else "hover", {_ROBOT: checked}, 0))
        self.pilot = Pilot(robot, checked, takeoff_height)
        self.people = Skeletons.nobody(0.0)
        self.mission: Mission | None = None  # the newest goal; its `failure` says why it was refused
        self._team, self._tracker = _team(policy, {_ROBOT: checked}, 0), Tracker(floor=floor)
        self._view: Observation | None = None
        self._decided = -math.inf

    def see(self, stamp: float, camera: Camera, keypoints: ArrayLike) -> Skeletons:
        """Take one image's (people, 17, 3) keypoints, with the camera where it stood at `stamp`."""
        self._view = Observation(stamp, camera, detections_of(keypoints))
        self._tracker.update([self._view])
        self.people = self._tracker.skeletons()
        self.pilot.filmed()
        self.pilot.see(self.people)
        self.pilot.surroundings.looked(stamp, camera)
        return self.people

    def tick(self, now: float) -> None:
        self.pilot.tick(now)
        if self._view and self.pilot.state is State.FLYING and now - self._decided >= _DECISION_PERIOD:
            self._decided = now
            goals = self._team.next_viewpoints(self.people, {_ROBOT: self._view.camera}, {_ROBOT: self._view})
            self.mission = self.pilot.go_to(goals[_ROBOT])
