"""The life of a goal on any robot: refused, replaced, cancelled, given up or reached."""

import math
from dataclasses import dataclass

import numpy as np

from avp.robots.navigator import Navigator
from avp.robots.rehearsal import rehearse
from avp.robots.surroundings import Surroundings
from avp.viewpoint.flight import Viewpoint

ARRIVED = 0.3  # m from a goal; more than the margins by which the robot may stay short of one
SETTLED_SPEED = 0.08  # m/s
SETTLED_HEADING = 0.05  # rad
PROGRESS = 0.1  # m nearer that a goal must come...
PROGRESS_PATIENCE = 10.0  # s ...within this time


@dataclass(eq=False)
class Mission:
    """One goal, and what became of it."""

    goal: Viewpoint
    done: bool = False
    failure: str = ""  # why it was not reached
    distance_remaining: float = math.inf
    nearest: float = math.inf  # the distance remaining at the last progress
    stalled: float = 0.0  # s since then


class Missions:
    """Runs one goal at a time."""

    def __init__(self, surroundings: Surroundings) -> None:
        rehearse()
        self._surroundings = surroundings
        self._running: tuple[Mission, Navigator] | None = None

    def start(self, goal: Viewpoint, navigator: Navigator, now: float) -> Mission:
        """A goal that is refused comes back done, and leaves the running one alone."""
        if reason := self._surroundings.refusal(goal, now):
            return Mission(goal, done=True, failure=reason)
        self.end("Replaced by a new goal.")
        navigator.go_to(goal.position, goal.look_at)
        self._running = Mission(goal), navigator
        return self._running[0]

    def cancel(self, reason: str = "Cancelled.") -> None:
        """Drop the running goal, and hold position."""
        if self._running is not None:
            self._running[1].hold()
            self.end(reason)

    def end(self, failure: str) -> None:
        """Close the running goal, and leave the navigator as it is."""
        if self._running is not None:
            mission, _ = self._running
            mission.done, mission.failure = True, failure
            self._running = None

    def judge(self, dt: float, position: np.ndarray) -> None:
        """Call after each step of the navigator, with where the robot really is."""
        if self._running is None:
            return
        mission, navigator = self._running
        mission.distance_remaining = navigator.distance_remaining
        mission.stalled += dt
        if mission.distance_remaining < mission.nearest - PROGRESS:
            mission.nearest, mission.stalled = mission.distance_remaining, 0.0
        if math.dist(position, mission.goal.position) < ARRIVED and _settled(navigator, mission.goal):
            self.end("")
        elif mission.stalled > PROGRESS_PATIENCE:
            self.cancel(f"No nearer for {PROGRESS_PATIENCE:g} s: people, robots or obstacles are in the way.")


def _settled(navigator: Navigator, goal: Viewpoint) -> bool:
    setpoint = navigator.setpoint
    return bool(
        math.dist(setpoint.position, goal.position) < ARRIVED
        and math.hypot(*setpoint.velocity) < SETTLED_SPEED
        and setpoint.velocity @ setpoint.acceleration <= 0
        and navigator.heading_error < SETTLED_HEADING
    )
