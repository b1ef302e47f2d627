"""Setpoints towards a goal that keep every rule of safety. It needs no robot and no clock."""

import math
from itertools import pairwise

import numpy as np

from avp.geometry.fence import Fence
from avp.robots.avoidance import APPROACH_TIME, safe_velocity
from avp.robots.bodies import Flying, Rolling, Scene, Wheels
from avp.robots.heights import Heights
from avp.robots.robot import Setpoint
from avp.robots.route import length_of, shortest_route
from avp.robots.surroundings import Surroundings
from avp.viewpoint.limits import FlightLimits

FENCE_MARGIN = 0.15  # m kept from the fence, for errors of estimate and control
REPLAN_AFTER = 0.25  # s
PASSED = 0.15  # m from a waypoint, at which the next one is aimed for
UNSEEN_SPEED = 0.6  # m/s at most where no camera has lately looked
LOOK_AHEAD = (0.75, 1.5)  # m along the route, where a camera must have looked
LONG_WAY = 2.0  # m; with nobody to film, a drone faces along a longer route
NEAREST_LOOK = 0.2  # m; a point nearer than this, horizontally, gives no heading
EASING = 0.15  # s over which the velocity changes, so that the camera is not thrown about...
URGENT = 5.0  # ...unless the route's cost is above this
PRESSED = 60.0  # a cost of the route that shows someone who does not heed the drone...
WARY_FOR = 20.0  # s ...after which it keeps low for this long
ACCEPTED_RISK = 0.3  # the chance of someone's coming within their danger radius
CORNERED_AFTER = 0.14  # s of such risk, before a drone lands; a track's velocity can be wrong for an image
STOPPING_TIME = 1.0  # s for which a robot on wheels must stay out of danger, or stop
PARKED, UNPARKED = 0.1, 0.2  # m from its target at which such a robot stops, and sets off again


class Navigator:
    """A new goal only changes its course, so no sequence of goals can break a rule.

    Make it where the robot stands, before take-off.
    """

    def __init__(
        self, limits: FlightLimits, position: np.ndarray, yaw: float, wheels: Wheels | None = None
    ) -> None:
        self.distance_remaining = 0.0  # m along the route, as of the last step
        self.cornered = False  # then a drone must land, and a robot on wheels has stopped
        self._speed = float(limits.speed)
        low, high = limits.fence.low, limits.fence.high
        margin = np.minimum(FENCE_MARGIN, (high - low) / 4)
        self._fence = Fence(low + margin, high - margin)
        self._area = np.concatenate([self._fence.low[:2], self._fence.high[:2]])
        self._body = Flying(position, yaw) if wheels is None else Rolling(wheels, position, yaw)
        self._heights = Heights(float(position[2]), float(low[2]), float(self._fence.low[2]), self._speed)
        self._target = float(position[0]), float(position[1])
        self._look_at: list[float] | None = None
        self._route: list[tuple[float, float]] = []
        self._planned_for = 0.0  # s more for which the route stands
        self._threatened_for = self._wary_for = 0.0
        self._seen = self._parked = False
        self._velocity = 0.0, 0.0

    @property
    def setpoint(self) -> Setpoint:
        return self._body.setpoint

    @property
    def heading_error(self) -> float:
        """How far the setpoint still has to turn, in radians."""
        return abs(math.remainder(self._bearing() - self._body.motion[4], math.tau))

    def go_to(self, position: np.ndarray, look_at: np.ndarray | None = None) -> None:
        """With no `look_at`, it goes on facing what it did."""
        x, y, z = self._fence.clip(position).tolist()
        self._target, self._planned_for = (x, y), 0.0
        self._heights.go_to(z)
        if look_at is not None:
            self._look_at = look_at[:2].tolist()

    def hold(self) -> None:
        """Stop. It still gives way to people, and comes back afterwards."""
        self.go_to(np.array(self._body.leader[:3]))

    def descend(self, height: float) -> None:
        """Come down to a height at the floor, moving clear of people, lost ones too, on the way."""
        x, y, z, _ = self._body.leader
        self._target, self._planned_for = (x, y), 0.0
        self._heights.descend(min(float(height), z))

    def moved_to(self, position: np.ndarray, yaw: float, may_reverse: bool = True) -> None:
        """Tell where a robot on wheels really is, before each step."""
        assert isinstance(self._body, Rolling), "A drone follows its setpoints."
        self._body.moved_to(position, yaw, may_reverse)

    def step(self, dt: float, now: float, surroundings: Surroundings) -> Setpoint:
        dt, body, heights = float(dt), self._body, self._heights
        # A robot on wheels cannot glance aside to rule a guess out, and its scan shows who is there.
        hazards = surroundings.hazards(now, body.margin, guesses=isinstance(body, Flying))
        scene = Scene(float(now), *hazards, self._area)
        x, y, z, _ = body.leader
        route = self._plan(dt, scene, surroundings)
        length = length_of([(x, y), *route])
        rise = heights.target - z if isinstance(body, Flying) else 0.0
        top = self._speed if self._seen else min(self._speed, UNSEEN_SPEED)
        speed = self._speed * heights.sideways_share(z) if isinstance(body, Flying) else self._speed
        pace = min(top, speed, length / APPROACH_TIME, speed * length / max(math.hypot(length, rise), 1e-9))
        if isinstance(body, Rolling):
            self._parked = length < (UNPARKED if self._parked else PARKED)
            pace *= not self._parked
        scale = pace / max(math.dist((x, y), route[0]), 1e-9)
        wanted = scale * (route[0][0] - x), scale * (route[0][1] - y)

        bearing = self._bearing()
        vx, vy, urgency, (risk, near_risk) = safe_velocity(
            body.motion,
            body.agility(self._speed, bearing, length, heights.moves_for(z)),
            np.array(route),
            0.0 if self._parked else top,
            wanted,
            self._velocity,
            scene.movers,
            scene.now,
            scene.walls,
            scene.fence,
            heights.landing_time(z) if isinstance(body, Flying) else STOPPING_TIME,
        )
        threatened, body.giving_way, climb = risk > ACCEPTED_RISK, urgency > 0, 0.0
        if isinstance(body, Rolling):
            self.cornered = threatened
            self._velocity = (0.0, 0.0) if threatened else (vx, vy)
        else:
            self._velocity = self._eased(dt if urgency < URGENT else math.inf, vx, vy, speed)
            self._threatened_for = self._threatened_for + dt if threatened else 0.0
            self.cornered = self._threatened_for > CORNERED_AFTER and heights.is_lowest(z)
            self._wary_for = WARY_FOR if urgency > PRESSED else self._wary_for - dt
            keep_low = self._wary_for > 0 and self._look_at is not None  # not while taking off
            climb = heights.climb(dt, z, math.hypot(*self._velocity), near_risk > ACCEPTED_RISK, keep_low)
            if length > LONG_WAY and not surroundings.anyone_tracked:
                bearing = math.atan2(route[0][1] - y, route[0][0] - x)
        body.move(dt, *self._velocity, climb, bearing, scene)

        trailing = math.dist((x, y), body.motion[:2])
        self.distance_remaining = math.hypot(trailing + length + math.dist(route[-1], self._target), rise)
        return body.setpoint

    def _plan(self, dt: float, scene: Scene, surroundings: Surroundings) -> list[tuple[float, float]]:
        x, y, z, _ = self._body.leader
        self._planned_for -= dt
        if self._planned_for <= 1e-6:
            self._route = shortest_route(
                (x, y), self._target, scene.movers, scene.now, scene.walls, scene.fence, self._route
            )
            self._planned_for = REPLAN_AFTER
            ahead = (_along([(x, y), *self._route], distance) for distance in LOOK_AHEAD)
            self._seen = all(surroundings.has_seen(*point, z, scene.now) for point in ahead)
        while len(self._route) > 1 and math.dist((x, y), self._route[0]) < PASSED:
            del self._route[0]
        return self._route

    def _eased(self, dt: float, vx: float, vy: float, speed: float) -> tuple[float, float]:
        kept = math.exp(-dt / EASING)
        vx, vy = vx + kept * (self._velocity[0] - vx), vy + kept * (self._velocity[1] - vy)
        share = min(speed / max(math.hypot(vx, vy), 1e-9), 1.0)
        return share * vx, share * vy

    def _bearing(self) -> float:
        """From the leader to `look_at`. Yaw and position trail alike, so the robot faces it too."""
        x, y, _, yaw = self._body.leader
        if self._look_at is None or math.dist((x, y), self._look_at) < NEAREST_LOOK:
            return yaw
        return math.atan2(self._look_at[1] - y, self._look_at[0] - x)


def _along(route: list[tuple[float, float]], distance: float) -> tuple[float, float]:
    """The point that far along a route, or its end."""
    for (x, y), (next_x, next_y) in pairwise(route):
        length = math.hypot(next_x - x, next_y - y)
        if distance < length:
            return x + (next_x - x) * distance / length, y + (next_y - y) * distance / length
        distance -= length
    return route[-1]
