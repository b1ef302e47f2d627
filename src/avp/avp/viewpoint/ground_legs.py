"""Turns any policy's wishes into goals that suit a base which cannot move sideways.

Sent to a new place twice a second, such a base would face along its way for ever, and never see anyone. So
it drives one straight leg at a time.
"""

from collections import deque
from typing import Literal

import numpy as np

from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons, pelvis
from avp.geometry.transforms import wrap_angle
from avp.viewpoint.flight import FlightPolicy, Viewpoint, bearing, direction, heading

#: tack zigzags forwards and backwards, and loses nobody. hop looks away, drives, and looks again.
LegStyle = Literal["tack", "hop"]

_SLANTS = np.radians(np.arange(-60, 61, 7.5))  # of a tack, from the line of sight
_LENGTHS = np.array([-1.5, -1.1, -0.8, -0.6, 0.6, 0.8, 1.1, 1.5])  # m; backwards where negative
_LONGEST_HOP = 2.5  # m
_SHORTEST_HOP = 0.8  # m; any less is not worth the blind turns
_LOOK_TIME = {"tack": 0.4, "hop": 4.0}  # s of facing people between legs; after a hop they are tracked anew
_FACING = {"tack": 0.2, "hop": 0.35}  # rad; Nav2 stops within 0.25
_AT_END = 0.35  # m; the base stops short, and the camera is not at its centre
_TURNS_TIME = 5.0  # s allowed for a leg's turns, on top of twice its time at full speed
_TURN_RATE = 1.0  # rad/s, of a usual base
_BODY_RADIUS = 0.3  # m around the pelvis that should stay in the image
_LONGEST_UNSEEN = 2.4  # s; the tracker gives someone up after 3
_TRODDEN = 60  # people's last places; 15 s of two. A base is too slow to get clear if they come back.
# Costs, against 1 for each metre that is left to go around the people.
_RANGE_COST = 0.25  # for each metre nearer or further than wished; a tack must give that up to get around
_UNSEEN_COST = 0.08  # for each second that someone is out of the image...
_STRAYING_COST = 0.7  # ...and for each metre that they walk meanwhile
_LOSS_COST = 2.0
_CROWDING_COST = 3.0  # for each metre too near a person or an obstacle
_WORTH_MOVING = 0.05
_WORTH_GIVING_UP = 0.6


class Legs:
    def __init__(self, policy: FlightPolicy, style: LegStyle) -> None:
        self._policy, self._style = policy, style
        self._goal: Viewpoint | None = None
        self._trodden: deque[np.ndarray] = deque(maxlen=_TRODDEN)
        self._deadline = -np.inf  # of the leg under way
        self._looked_away = -np.inf  # when the camera last did not face its target

    def next_viewpoint(self, wish: Viewpoint, people: Skeletons, camera: Camera) -> Viewpoint:
        """The goal to send in place of the policy's `wish`."""
        now, here = people.stamp, camera.position
        self._trodden.extend(pelvis(people.joints)[:, :2])
        goal = self._goal or Viewpoint(self._policy.inside(here), wish.look_at)
        turned_away = abs(wrap_angle(bearing(goal.look_at - here) - heading(camera))) > _FACING[self._style]
        if turned_away or self._goal is None:
            self._looked_away = now
        arrived = np.linalg.norm((goal.position - here)[:2]) < _AT_END
        end = goal.position
        if arrived or now > self._deadline or not self._holds(goal, people, camera):
            leg = self._next_leg(wish, people, camera)
            if leg is None:
                self._deadline, end = -np.inf, end if arrived else self._policy.inside(here)
            else:
                self._deadline = (
                    now + _TURNS_TIME + 2 * np.linalg.norm(leg - here) / self._policy.limits.speed
                )
                self._looked_away, end = now, leg
        # People drop out of view on a hop. The policy's search must wait until the camera has turned back.
        returning = not len(people) and self._style == "hop" and (turned_away or now < self._deadline)
        self._goal = Viewpoint(end, goal.look_at if returning else wish.look_at)
        return self._goal

    def _next_leg(self, wish: Viewpoint, people: Skeletons, camera: Camera) -> np.ndarray | None:
        if not len(people):
            return None
        rested = people.stamp - self._looked_away > _LOOK_TIME[self._style]
        if not (rested or self._policy.room(camera.position, people) < -_AT_END):
            return None
        return self._tack(wish, people, camera) if self._style == "tack" else self._hop(wish, camera.position)

    def _holds(self, goal: Viewpoint, people: Skeletons, camera: Camera) -> bool:
        """Whether the leg under way is still nearly as good as standing, now that people have moved."""
        if not len(people):
            return self._style == "hop"
        ends = np.array([goal.position, camera.position])
        costs = self._crowding(ends, people)
        if self._style == "tack":
            sight = bearing(goal.look_at - camera.position)
            slant = wrap_angle(2 * (bearing(goal.position - camera.position) - sight)) / 2  # either way
            costs += self._unseen(ends, sight + np.array([slant, 0.0]), people, camera)
        return bool(costs[0] < costs[1] + _WORTH_GIVING_UP)

    def _tack(self, wish: Viewpoint, people: Skeletons, camera: Camera) -> np.ndarray | None:
        here, target = camera.position, wish.look_at
        slants, lengths = (np.append(0.0, grid) for grid in np.meshgrid(_SLANTS, _LENGTHS))  # first, to stand
        headings = bearing(target - here) + slants
        ends = here + lengths[:, None] * direction(headings)

        ranges = np.linalg.norm((ends - target)[:, :2], axis=1)
        wished_range = np.linalg.norm((wish.position - target)[:2])
        around = np.abs(wrap_angle(bearing(ends - target) - bearing(wish.position - target)))
        costs = around * wished_range + _RANGE_COST * np.abs(ranges - wished_range)
        costs += self._crowding(ends, people) + self._unseen(ends, headings, people, camera)
        costs[1:][(self._policy.inside(ends) != ends)[1:, :2].any(axis=1)] = np.inf
        best = int(np.argmin(costs))
        return ends[best] if costs[best] < costs[0] - _WORTH_MOVING else None

    def _hop(self, wish: Viewpoint, here: np.ndarray) -> np.ndarray | None:
        way = np.append((wish.position - here)[:2], 0.0)
        length = float(np.linalg.norm(way))
        return (
            None
            if length < _SHORTEST_HOP
            else self._policy.inside(here + way * min(1, _LONGEST_HOP / length))
        )

    def _crowding(self, ends: np.ndarray, people: Skeletons) -> np.ndarray:
        from_trodden = np.linalg.norm(ends[:, None, :2] - np.array(self._trodden), axis=-1).min(axis=1)
        room = np.minimum(
            self._policy.room(ends, people), from_trodden - self._policy.limits.berths(np.zeros(1))
        )
        return _CROWDING_COST * np.maximum(-room, 0.0)

    def _unseen(
        self, ends: np.ndarray, headings: np.ndarray, people: Skeletons, camera: Camera
    ) -> np.ndarray:
        """The cost of who is out of view on the way from the camera to (K, 3) ends, at (K,) headings."""
        ways = np.multiply.outer(np.linspace(0, 1, 5), ends - camera.position)
        offsets = pelvis(people.joints) - (camera.position + ways)[:, :, None]
        widths = np.arctan2(_BODY_RADIUS, np.linalg.norm(offsets[..., :2], axis=-1))
        angles = np.abs(wrap_angle(bearing(offsets) - headings[:, None])) + widths
        left, _, right, _ = np.arctan(camera.intrinsics.bounds)
        outside = np.maximum(angles - min(-left, right), 0.0)  # (place, K, person)
        driving = np.linalg.norm(ways[-1], axis=1, keepdims=True) / self._policy.limits.speed
        seconds = driving * (outside > 0).mean(axis=0) + (outside[0] + outside[-1]) / _TURN_RATE
        paces = np.linalg.norm(people.velocity[:, :2], axis=1)
        costs = seconds * (_UNSEEN_COST + _STRAYING_COST * paces) + _LOSS_COST * (seconds > _LONGEST_UNSEEN)
        return costs.max(axis=1)
