"""All that one robot knows of what is around it, and the goals that it therefore refuses."""

import math

import numpy as np

from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.robots.hazards import NO_MOVERS, posts
from avp.robots.people import LONGEST_PREDICTION, Crowd, PeopleMemory
from avp.robots.sight import Sight, was_seen
from avp.robots.teammates import Teammates
from avp.robots.unseen import Unseen
from avp.viewpoint.flight import Viewpoint
from avp.viewpoint.limits import OBSTACLE_MARGIN, FlightLimits

PATH_AHEAD = 1.0  # s of each person's path that goals and routes keep clear of
DANGER_SHARE = 2 / 3  # of the clearance; a drone lands sooner than let anyone come nearer...
DANGER_MARGIN = 0.15  # m ...with this much to spare, and one deviation of their position
DOUBTFUL = 0.3  # the weight of where a lost person was heading, and of anyone's staying where they were
SETTING_OFF = 0.35  # m/s above which a track moves in earnest. Its speed lags, so they may be at...
BRISK = 1.2  # m/s ...this already...
HURRYING = 0.25  # ...with this weight
TAKEOFF_AHEAD = 2.5  # s of each person's path that a take-off keeps clear of; it cannot dodge at first
SEEN_FOR = 5.0  # s for which a place that a camera has shown counts as known
SCAN_CELL = 0.05  # m; one return of a scan is kept in each such square
FARTHEST_RETURN = 1e6  # m from the origin


class Surroundings:
    """Stamps are on the clock that the navigator is stepped by."""

    def __init__(self, limits: FlightLimits) -> None:
        self.limits = limits
        self._danger = DANGER_SHARE * limits.clearance + DANGER_MARGIN
        self._people, self._sight = PeopleMemory(), Sight()
        self._unseen = Unseen(limits, self._danger)
        self._teammates = Teammates(limits.separation)
        self._movers = NO_MOVERS  # the known people first, then the guesses
        self._known_rows = 0
        self._places = self._scan = np.zeros((0, 2))
        self._walls: dict[float, np.ndarray] = {}  # by margin

    @property
    def anyone_tracked(self) -> bool:
        return bool(self._people.tracked)

    def see(self, skeletons: Skeletons) -> None:
        """Take the tracker's latest."""
        people, rows = self._people, []
        people.add(skeletons)
        self._unseen.update(float(skeletons.stamp), people, self._sight)
        for person, (stamp, x, y, _, vx, vy, deviation) in people.known.items():
            berth = self.limits.berths(deviation)
            danger, weight = (self._danger + deviation, 1.0) if person in people.tracked else (0.0, DOUBTFUL)
            rows.append((x, y, vx, vy, stamp, stamp + LONGEST_PREDICTION, berth, danger, weight))
            rows.append((x, y, 0.0, 0.0, stamp, stamp, berth, 0.0, DOUBTFUL))
            if danger and SETTING_OFF < (pace := math.hypot(vx, vy)) < BRISK:
                vx, vy, berth = vx * BRISK / pace, vy * BRISK / pace, self.limits.clearance
                rows.append((x, y, vx, vy, stamp, stamp + LONGEST_PREDICTION, berth, danger, HURRYING))
        self._movers = np.concatenate([rows or NO_MOVERS, *self._unseen.movers])
        self._known_rows, self._places = len(rows), people.places

    def looked(self, stamp: float, camera: Camera) -> None:
        """An image from any camera of the team has been searched for people."""
        self._sight.add(stamp, camera)

    def robot_at(self, name: str, stamp: float, position: np.ndarray) -> None:
        """Where another robot is, in the air or not."""
        self._teammates.add(name, stamp, position)

    def scanned(self, points: np.ndarray) -> None:
        """The (N, 2) returns of a laser scan, in the world. They stand until the next."""
        points = points[(np.abs(points) < FARTHEST_RETURN).all(axis=1)]
        _, kept = np.unique(np.round(points / SCAN_CELL) @ [1, 1j], return_index=True)
        self._scan, self._walls = points[kept], {}

    def crowd(self, now: float) -> Crowd:
        return self._people.crowd(now)

    def hazards(self, now: float, margin: float, guesses: bool) -> tuple[np.ndarray, np.ndarray]:
        """The movers and the walls, for a robot that keeps `margin` from what stands still."""
        if margin not in self._walls:
            boxes = np.insert(self.limits.footprints, 4, margin, axis=1)
            self._walls[margin] = np.concatenate([boxes, posts(self._scan, margin)])
        people = self._movers if guesses else self._movers[: self._known_rows]
        if not self._teammates:
            return people, self._walls[margin]
        movers, walls = self._teammates.hazards(now)
        return np.concatenate([people, movers]), np.concatenate([self._walls[margin], walls])

    def has_seen(self, x: float, y: float, z: float, now: float) -> bool:
        return was_seen(x, y, z, now - SEEN_FOR, self._sight.looks, self._places, self.limits.footprints)

    def take_off_refusal(self, position: np.ndarray, height: float, now: float) -> str:
        """Why a climb from `position` to `height` is unsafe, or nothing."""
        above = np.append(position[:2], height)
        return self.refusal(Viewpoint(above, above), now, TAKEOFF_AHEAD)

    def refusal(self, goal: Viewpoint, now: float, ahead: float = PATH_AHEAD) -> str:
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
        if limits.obstacles and limits.obstacle_distances(goal.position) < OBSTACLE_MARGIN:
            return f"The position is in, over, under or within {OBSTACLE_MARGIN:g} m of an obstacle."
        nearest = self.crowd(now).distances(goal.position[:2], ahead).min(initial=np.inf)
        if nearest < limits.clearance:
            return (
                f"The position is {nearest:.2f} m from a person or their path, and the clearance is "
                f"{limits.clearance:g} m."
            )
        nearest, name = self._teammates.nearest(goal.position)
        if nearest < limits.separation:
            return (
                f"The position is {nearest:.2f} m from {name}, and the separation is {limits.separation:g} m."
            )
        return ""
