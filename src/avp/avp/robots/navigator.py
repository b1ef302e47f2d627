"""Smooth setpoints towards a goal, inside the fence and clear of people. It needs no robot and no clock."""

from dataclasses import dataclass

import numpy as np

from avp.geometry.fence import Fence
from avp.geometry.transforms import wrap_angle
from avp.robots.avoidance import AHEAD, safe_velocity
from avp.robots.people import Crowd
from avp.robots.robot import Setpoint
from avp.robots.route import shortest_route
from avp.robots.smoothing import Follower
from avp.robots.surroundings import Surroundings
from avp.viewpoint.flight import FlightLimits

FENCE_MARGIN = 0.1  # m kept from the fence, for errors of estimate and control
PEOPLE_MARGIN = 0.15  # m added to the clearance, for the same
SWERVE_TIME = 0.4  # s of a walker's pace added too: they can turn sooner than the robot can get away
SETTING_OFF_PACE = 1.2  # m/s that anyone counts for at least: who stands may walk before the track shows it
DEVIATIONS = 2.0  # of a track's position, added too; one camera is unsure of depth
ROUTE_MARGIN = 0.15  # m more for routes, since smoothing cuts their corners
PATH_AHEAD = 1.0  # s of each person's path that goals and routes keep clear of
APPROACH_TIME = 0.6  # s; slowing down over this merges the policy's frequent goals into one motion
YAW_RATE = 1.2  # rad/s; more blurs the image
NEAREST_LOOK = 0.2  # m; a point nearer than this, horizontally, gives no heading
DESCENT_SPEED = 0.7  # m/s, whatever the speed limit: a landing must fit in a launcher's shutdown
SIDEWAYS_SHARE = 0.7  # of the speed limit while taking off or landing; the rest is for the height


@dataclass(frozen=True)
class Wheels:
    """A robot that cannot move sideways or climb."""

    radius: float = 0.25  # m, of a circle around it
    turn_rate: float = 1.0  # rad/s


def berths(limits: FlightLimits, crowd: Crowd) -> np.ndarray:
    """The (N,) metres to keep from each person's path, so that the clearance outlasts a surprise."""
    paces = np.maximum(np.hypot(*crowd.velocities.T), SETTING_OFF_PACE)
    return limits.clearance + PEOPLE_MARGIN + SWERVE_TIME * paces + DEVIATIONS * crowd.deviations


class Navigator:
    """Moves a leading point by the rules, and has the robot trail it.

    A new goal only changes the leader's course, so no sequence of goals can make the flight jerky, too fast,
    or leave the fence.
    """

    def __init__(
        self, limits: FlightLimits, position: np.ndarray, yaw: float, wheels: Wheels | None = None
    ) -> None:
        self.cornered = False
        self._limits = limits
        low, high = limits.fence.low, limits.fence.high
        margin = np.minimum(FENCE_MARGIN, (high - low) / 4)
        self._fence = Fence(low + margin, high - margin)
        self._plan = Follower(position[:2])
        self._height = Follower(position[2])
        self._yaw = Follower(np.array(yaw))
        self._velocity = np.zeros(2)
        self._target = np.array(position, dtype=float)
        self._look_at: np.ndarray | None = None
        self._descending = False
        self.distance_remaining = 0.0  # m along the route, as of the last step

    @property
    def setpoint(self) -> Setpoint:
        plan, height = self._plan, self._height
        return Setpoint(
            np.append(plan.value, height.value),
            np.append(plan.rate, height.rate),
            np.append(plan.acceleration, height.acceleration),
            float(wrap_angle(self._yaw.value)),
            float(self._yaw.rate),
        )

    @property
    def heading_error(self) -> float:
        """How far the setpoint still has to turn, in radians."""
        return abs(float(self._yaw.leader - self._yaw.value + self._turn_left()))

    def go_to(self, position: np.ndarray, look_at: np.ndarray | None = None) -> None:
        """With no `look_at`, it goes on facing what it did."""
        self._target, self._descending = self._fence.clip(position), False
        if look_at is not None:
            self._look_at = look_at

    def hold(self) -> None:
        """Stop. It still gives way to people, and comes back afterwards."""
        self.go_to(np.append(self._plan.leader, self._height.leader))

    def descend(self, height: float) -> None:
        """Come down to a height, which may be below the fence, giving way to people on the way."""
        self._target = np.append(self._plan.leader, min(height, float(self._height.leader)))
        self._descending = True

    def moved_to(self, position: np.ndarray, yaw: float) -> None:
        """Where a robot on wheels really is."""

    def step(self, dt: float, now: float, surroundings: Surroundings) -> Setpoint:
        crowd = surroundings.crowd(now)
        speed, here = self._limits.speed, self._plan.leader
        radii = berths(self._limits, crowd)
        rise = self._target[2] - float(self._height.leader)

        centres = np.vstack([crowd.positions, crowd.heading_for(PATH_AHEAD)])
        route = shortest_route(here, self._target[:2], centres, np.tile(radii, 2) + ROUTE_MARGIN, self._fence)
        if route is None:  # get as near as avoidance allows, until a way opens
            route = np.array([here, self._target[:2]])
        along = np.append(0.0, np.cumsum(np.linalg.norm(np.diff(route, axis=0), axis=1)))
        distance = max(float(np.hypot(along[-1], rise)), 1e-9)
        pace = min(speed, distance / APPROACH_TIME) / distance  # share of the way, each second
        passed = pace * along[-1] * np.append(dt, AHEAD)
        places = np.column_stack([np.interp(passed, along, axis) for axis in route.T])

        if self._descending or self._height.leader < self._limits.fence.low[2]:
            speed *= SIDEWAYS_SHARE
        wanted = _at_most((places[0] - here) / dt, speed)
        self._velocity = safe_velocity(
            self._plan, places[1:], wanted, self._velocity, crowd, radii, self._fence, speed
        )
        there = np.clip(here + dt * self._velocity, self._fence.low[:2], self._fence.high[:2])
        move = _at_most(there - here, speed * dt)  # a robot that starts in the margin must not jump out of it
        self._plan.step(dt, here + move)

        # Giving way comes before climbing.
        spare = np.sqrt(max((self._limits.speed * dt) ** 2 - move @ move, 0.0))
        climb = (
            max(rise, -DESCENT_SPEED * dt) if self._descending else np.clip(pace * rise * dt, -spare, spare)
        )
        self._height.step(dt, self._height.leader + climb)
        self._yaw.step(dt, self._yaw.leader + np.clip(self._turn_left(), -YAW_RATE * dt, YAW_RATE * dt))

        setpoint = self.setpoint
        trailing = np.linalg.norm(here - setpoint.position[:2])
        self.distance_remaining = float(
            np.hypot(along[-1] + trailing, self._target[2] - setpoint.position[2])
        )
        return setpoint

    def _turn_left(self) -> float:
        """From the leader's yaw to its bearing. Yaw and position trail alike, so the robot faces it too."""
        if self._look_at is None:
            return 0.0
        x, y = self._look_at[:2] - self._plan.leader
        return (
            float(wrap_angle(np.arctan2(y, x) - self._yaw.leader)) if np.hypot(x, y) > NEAREST_LOOK else 0.0
        )


def _at_most(vector: np.ndarray, length: float) -> np.ndarray:
    return vector * length / max(float(np.linalg.norm(vector)), length)
