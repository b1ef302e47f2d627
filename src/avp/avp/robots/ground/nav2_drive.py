"""Lets Nav2 move a base, and cancels its goal when it is about to break a rule that it does not know."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from avp.geometry.transforms import wrap_angle
from avp.robots.ground.drive import GAP, Odometry, scan_limit, stopping_distance
from avp.robots.ground.scan import Scan
from avp.robots.missions import Mission, Missions
from avp.robots.navigator import Navigator
from avp.robots.surroundings import PATH_AHEAD, Surroundings
from avp.viewpoint.flight import Viewpoint, bearing

NEAREST_LOOK = 0.2  # m; a point nearer than this gives no heading
SAME_PLACE = 0.1  # m; a goal this near to Nav2's own, and...
SAME_HEADING = 0.1  # rad ...turned no more than this, does not make it plan anew
CREEPING = 0.03  # m/s; odometry's noise, below which a speed has no direction
SPEED_NOISE = 0.05  # m/s by which odometry may read over a limit
SPEEDING_PATIENCE = 0.2  # s; one wild reading is no speeding
CANCEL_TIME = 0.3  # s that a cancellation takes to reach the wheels, through Nav2's tree and its smoother
CANCEL_PERIOD = 0.25  # s between requests; one misses a goal that Nav2 has not yet accepted
SILENCE = 3.0  # s without a word from Nav2, which sends feedback many times a second
COOL_OFF = 2.0  # s without goals after a cancellation; a policy would resend its own, and inch onwards
FIRST_STRETCH = 0.3  # m towards a goal that must keep the rules, for the same reason


@dataclass(eq=False)
class Errand:
    """One goal of Nav2's, and what has been heard of it."""

    place: np.ndarray  # (2,)
    yaw: float
    heard: float  # when it was sent, or last answered
    distance_remaining: float = math.inf
    done: bool = False
    failure: str = ""
    unwanted: bool = False


class Nav2(Protocol):
    @property
    def ready(self) -> bool: ...

    def send(self, errand: Errand) -> None:
        """Start it in place of the last, and keep it up to date."""

    def cancel_all(self) -> None: ...


class Nav2Drive:
    _navigator: Navigator  # from `engage` on. Missions hand it their goals, but Nav2 steers in its place.

    def __init__(self, surroundings: Surroundings, radius: float, nav2: Nav2) -> None:
        self.hindrance = ""
        self._surroundings, self._radius, self._nav2 = surroundings, radius, nav2
        self._missions = Missions(surroundings)
        self._mission: Mission | None = None
        self._errands: list[Errand] = []  # the open ones; Nav2 follows the last
        self._cancelled_at = self._overruled_at = -math.inf
        self._speeding = 0.0  # s

    @property
    def problem(self) -> str:
        return "" if self._nav2.ready else "Nav2's NavigateToPose action is not there."

    def engage(self, odometry: Odometry) -> None:
        self._navigator = Navigator(self._surroundings.limits, odometry.position, odometry.yaw)
        self._errands, self._speeding, self.hindrance = [], 0.0, ""

    def go_to(self, goal: Viewpoint, odometry: Odometry, now: float) -> Mission:
        here = odometry.position[:2]
        reason = self._surroundings.refusal(goal, now)
        if not reason and 0 <= now - self._overruled_at < COOL_OFF:
            reason = self.hindrance
        if not reason and (length := math.dist(here, goal.position[:2])) > FIRST_STRETCH:
            reason = self._breach(here, here + (goal.position[:2] - here) * FIRST_STRETCH / length, now)
        if reason:
            return Mission(goal, done=True, failure=reason)
        self._mission, self.hindrance = self._missions.start(goal, self._navigator, now), ""
        return self._mission

    def cancel(self, reason: str) -> None:
        self._missions.end(reason)
        for errand in self._errands:
            errand.unwanted = True

    def step(self, dt: float, now: float, odometry: Odometry, scan: Scan) -> str:
        limit = self._surroundings.limits.speed
        self._speeding = self._speeding + dt if odometry.speed > limit + SPEED_NOISE else 0.0
        if self._speeding > SPEEDING_PATIENCE:
            return (
                f"Nav2 drove at {odometry.speed:.2f} m/s, and speed is {limit:g}. Lower its controller's "
                "top speed, or raise ours."
            )
        if self._errands and not self._errands[-1].done and now - self._errands[-1].heard > SILENCE:
            return f"Nav2 has not answered for {SILENCE:g} s."
        if self._errands and (reason := self._danger(now, odometry, scan)):
            self._overruled_at, self.hindrance = now, f"Nav2 was stopped. {reason}"
            self.cancel(self.hindrance)
        if self._finish_cancelling(now) and self._mission is not None and not self._mission.done:
            self._pursue(self._mission, now, odometry)
        return ""

    def halt(self, now: float, reason: str) -> bool:
        self.cancel(reason)
        self._cancel_all(now)  # also with no goal of ours open: someone else's would move the base too
        return self._finish_cancelling(now)

    def _cancel_all(self, now: float) -> None:
        if abs(now - self._cancelled_at) >= CANCEL_PERIOD:
            self._cancelled_at = now
            self._nav2.cancel_all()

    def _finish_cancelling(self, now: float) -> bool:
        """Whether Nav2 has let go of every unwanted goal. Until then, a new one would be cancelled too."""
        self._errands = [errand for errand in self._errands if not (errand.done and errand.unwanted)]
        pending = any(errand.unwanted for errand in self._errands)
        if pending:
            self._cancel_all(now)
        return not pending

    def _pursue(self, mission: Mission, now: float, odometry: Odometry) -> None:
        place, sight = mission.goal.position[:2], (mission.goal.look_at - mission.goal.position)[:2]
        last = self._errands[-1] if self._errands else None
        yaw = (
            float(bearing(sight)) if math.hypot(*sight) > NEAREST_LOOK else last.yaw if last else odometry.yaw
        )
        if (
            last is None
            or math.dist(last.place, place) > SAME_PLACE
            or abs(wrap_angle(last.yaw - yaw)) > SAME_HEADING
        ):
            self._errands = [
                *(errand for errand in self._errands if not errand.done),
                Errand(place, yaw, now),
            ]
            self._nav2.send(self._errands[-1])
        elif last.done:
            # A goal that Nav2 turns down leaves it on the one before, which nobody wants any more.
            self.cancel(last.failure)
        else:
            mission.distance_remaining = last.distance_remaining

    def _danger(self, now: float, odometry: Odometry, scan: Scan) -> str:
        speed, here = odometry.speed, odometry.position[:2]
        if speed < CREEPING:
            return ""
        direction = odometry.velocity / speed
        limit, cause = scan_limit(scan, here, direction, self._radius)
        if speed > limit + (SPEED_NOISE if limit else 0.0):
            return cause
        return self._breach(
            here, here + direction * (speed * CANCEL_TIME + stopping_distance(speed) + GAP), now
        )

    def _breach(self, here: np.ndarray, there: np.ndarray, now: float) -> str:
        """The rule that this move breaks. One that is broken already must not get worse."""
        limits, ends = self._surroundings.limits, np.array([here, there])
        spare = {
            "leave the fence": np.hstack([ends - limits.fence.low[:2], limits.fence.high[:2] - ends]),
            "run into a declared obstacle": limits.obstacle_distances(ends) - self._radius,
            "come within the clearance of a person": (
                self._surroundings.crowd(now).distances(ends, PATH_AHEAD) - limits.clearance
            ),
        }
        broken = (rule for rule, (before, after) in spare.items() if np.any(after < np.minimum(before, 0.0)))
        return next((f"The base would {rule}." for rule in broken), "")
