"""Turns any policy's wishes into goals that suit a base which cannot move sideways.

Sent to a new place twice a second, such a base would face along its way for ever, and never see anyone. So
it drives one straight leg at a time.
"""

from typing import Literal

import numpy as np

from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons, pelvis
from avp.geometry.transforms import wrap_angle
from avp.viewpoint.flight import FlightPolicy, Viewpoint, bearing, direction, heading

#: tack zigzags forwards and backwards, and keeps people in view. hop looks away, drives, and looks again.
LegStyle = Literal["tack", "hop"]

_SLANTS = np.radians(np.arange(-35, 36, 5))  # of a tack, from the line of sight
_LENGTHS = np.array([-1.5, -1.0, -0.6, 0.6, 1.0, 1.5])  # m; backwards where negative
_LONGEST_HOP = 2.5  # m
_SHORTEST_HOP = 0.8  # m; any less is not worth the blind turns
_LOOK_TIME = 4.0  # s of facing people between hops; the tracker has to find them anew
_FACING = 0.35  # rad; Nav2 stops within 0.25
_AT_END = 0.35  # m; the base stops short, and the camera is not at its centre
_TURNS_TIME = 5.0  # s allowed for a leg's turns, on top of twice its time at full speed
_BODY_RADIUS = 0.4  # m around the pelvis that should stay in the image
# Costs, against 1 for each metre that is left to go around the people.
_RANGE_COST = 0.25  # for each metre nearer or further than wished; a tack must give that up to get around
_UNSEEN_COST = 4.0  # for each radian by which someone is out of the image
_CROWDING_COST = 3.0  # for each metre too near a person or an obstacle
_WORTH_MOVING = 0.1


class Legs:
    def __init__(self, policy: FlightPolicy, style: LegStyle) -> None:
        self._policy, self._style = policy, style
        self._goal: Viewpoint | None = None
        self._deadline = -np.inf  # of the leg under way
        self._looked_away = -np.inf  # when the camera last did not face its target

    def next_viewpoint(self, wish: Viewpoint, people: Skeletons, camera: Camera) -> Viewpoint:
        """The goal to send in place of the policy's `wish`."""
        now, here, goal = people.stamp, camera.position, self._goal
        if abs(wrap_angle(bearing(wish.look_at - here) - heading(camera))) > _FACING or goal is None:
            self._looked_away = now
        arrived = goal is not None and np.linalg.norm((goal.position - here)[:2]) < _AT_END
        if goal is not None and not arrived and now < self._deadline and self._holds(goal, people, camera):
            # People drop out of view on a hop, and the policy's search is then no guide to where they are.
            self._goal = Viewpoint(goal.position, wish.look_at if len(people) else goal.look_at)
            return self._goal

        end = None
        if len(people):
            end = self._tack(wish, people, camera) if self._style == "tack" else self._hop(wish, people, here)
        if end is None:
            self._deadline = -np.inf
            end = goal.position if goal is not None and arrived else self._policy.inside(here)
        else:
            self._deadline = now + _TURNS_TIME + 2 * np.linalg.norm(end - here) / self._policy.limits.speed
        kept = goal is not None and self._style == "hop" and not len(people) and _turning(goal, camera)
        self._goal = Viewpoint(end, goal.look_at if goal is not None and kept else wish.look_at)
        return self._goal

    def _holds(self, goal: Viewpoint, people: Skeletons, camera: Camera) -> bool:
        """Whether the leg under way is still as good as standing, now that people have moved."""
        if not len(people):
            return self._style == "hop"
        ends = np.array([goal.position, camera.position])
        costs = self._crowding(ends, people)
        if self._style == "tack":
            sight = bearing(goal.look_at - camera.position)
            slant = wrap_angle(2 * (bearing(goal.position - camera.position) - sight)) / 2  # either way
            costs += _unseen(ends, sight + np.array([slant, 0.0]), people, camera)
        return bool(costs[0] < costs[1] + 3 * _WORTH_MOVING)

    def _tack(self, wish: Viewpoint, people: Skeletons, camera: Camera) -> np.ndarray | None:
        here, target = camera.position, wish.look_at
        slants, lengths = (np.append(0.0, grid) for grid in np.meshgrid(_SLANTS, _LENGTHS))  # first, to stand
        headings = bearing(target - here) + slants
        ends = here + lengths[:, None] * direction(headings)

        ranges = np.linalg.norm((ends - target)[:, :2], axis=1)
        wished_range = np.linalg.norm((wish.position - target)[:2])
        around = np.abs(wrap_angle(bearing(ends - target) - bearing(wish.position - target)))
        costs = around * wished_range + _RANGE_COST * np.abs(ranges - wished_range)
        costs += self._crowding(ends, people) + _unseen(ends, headings, people, camera)
        costs[1:][(self._policy.inside(ends) != ends)[1:, :2].any(axis=1)] = np.inf
        best = int(np.argmin(costs))
        return ends[best] if costs[best] < costs[0] - _WORTH_MOVING else None

    def _hop(self, wish: Viewpoint, people: Skeletons, here: np.ndarray) -> np.ndarray | None:
        way = np.append((wish.position - here)[:2], 0.0)
        length = float(np.linalg.norm(way))
        rested = people.stamp - self._looked_away > _LOOK_TIME
        if length < _SHORTEST_HOP or not (rested or self._policy.room(here, people) < -_AT_END):
            return None
        self._looked_away = people.stamp
        return self._policy.inside(here + way * min(1.0, _LONGEST_HOP / length))

    def _crowding(self, ends: np.ndarray, people: Skeletons) -> np.ndarray:
        return _CROWDING_COST * np.maximum(-self._policy.room(ends, people), 0.0)


def _turning(goal: Viewpoint, camera: Camera) -> bool:
    return bool(abs(wrap_angle(bearing(goal.look_at - camera.position) - heading(camera))) > _FACING)


def _unseen(ends: np.ndarray, headings: np.ndarray, people: Skeletons, camera: Camera) -> np.ndarray:
    """The cost of the worst framing on the way from the camera to (K, 3) ends, at (K,) headings."""
    places = np.stack(np.broadcast_arrays(camera.position, ends))
    offsets = pelvis(people.joints) - places[:, :, None]
    widths = np.arctan2(_BODY_RADIUS, np.linalg.norm(offsets[..., :2], axis=-1))
    angles = np.abs(wrap_angle(bearing(offsets) - headings[:, None])) + widths
    left, _, right, _ = np.arctan(camera.intrinsics.bounds)
    return _UNSEEN_COST * np.maximum(angles.max(axis=(0, 2)) - min(-left, right), 0.0)
