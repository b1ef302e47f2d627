"""How a chosen velocity becomes a setpoint: for a drone, and for a robot on wheels."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from avp.robots.avoidance import GLANCING, Agility, Motion, steer
from avp.robots.gaze import watchful_heading
from avp.robots.hazards import slide
from avp.robots.robot import Setpoint
from avp.robots.smoothing import ACCELERATION, LEADER, RATE, VALUE, at_rest, follow

FLYING_MARGIN = 0.4  # m from obstacles: a drone's size, its errors, and the corners that smoothing cuts
YAW_RATE = 1.2  # rad/s; more blurs the image...
GLANCE_RATE = 3.0  # rad/s ...but a look at someone who may be coming cannot wait

ROLLING_MARGIN = 0.15  # m between a robot on wheels and obstacles
TURN_TIME = 0.35  # s over which it closes an error of heading
BRAKING_TIME = 0.6  # s of its speed that must be free ahead of it
GRAZING = 0.03  # the share of a move that may point into a margin; a heading is never exact
SHORT_LEG = 2.0  # m; it drives a longer way forwards


@dataclass(frozen=True)
class Wheels:
    """A robot that cannot move sideways or climb."""

    radius: float = 0.25  # m, of a circle around it
    turn_rate: float = 1.0  # rad/s


class Scene(NamedTuple):
    """The hazards at one step."""

    now: float
    movers: np.ndarray
    walls: np.ndarray
    fence: np.ndarray  # xmin, ymin, xmax, ymax


class Flying:
    """A leading point moves by the rules, and the setpoint trails it smoothly."""

    margin = FLYING_MARGIN

    def __init__(self, position: np.ndarray, yaw: float) -> None:
        self.giving_way = False
        self._state = at_rest(np.append(position, yaw))

    @property
    def leader(self) -> list[float]:
        """x, y, z and yaw of what the rules move."""
        return self._state[LEADER].tolist()

    @property
    def motion(self) -> Motion:
        (x, y, _, yaw), (vx, vy, _, _) = self._state[VALUE : RATE + 1].tolist()
        return x, y, vx, vy, yaw

    @property
    def setpoint(self) -> Setpoint:
        state = self._state.copy()
        yaw, yaw_rate = state[VALUE : RATE + 1, 3].tolist()
        yaw = math.remainder(yaw, math.tau)
        return Setpoint(state[VALUE, :3], state[RATE, :3], state[ACCELERATION, :3], yaw, yaw_rate)

    def agility(self, speed: float, bearing: float, distance: float, lasts: float) -> Agility:
        return speed, 0.0, math.nan, math.nan, lasts

    def move(self, dt: float, vx: float, vy: float, climb: float, bearing: float, scene: Scene) -> None:
        x, y, _, yaw = self.leader
        dx, dy = slide(x, y, dt * vx, dt * vy, scene.walls, scene.fence)
        whole, left = dt * math.hypot(vx, vy), math.hypot(dx, dy)
        if self.giving_way and GLANCING * whole < left < whole - 1e-9:  # a wall must not slow an escape
            dx, dy = slide(x, y, dx * whole / left, dy * whole / left, scene.walls, scene.fence)
        heading = watchful_heading(x, y, dx / dt, dy / dt, yaw, bearing, scene.movers, scene.now)
        most = dt * (YAW_RATE if heading == bearing else GLANCE_RATE)
        turn = min(max(math.remainder(heading - yaw, math.tau), -most), most)
        follow(self._state, dt, (dx, dy, climb, turn))


class Rolling:
    """The rules start from where the robot really is, and the setpoint's rates are its command."""

    def __init__(self, wheels: Wheels, position: np.ndarray, yaw: float) -> None:
        self.margin = wheels.radius + ROLLING_MARGIN
        self.giving_way = False
        self._turn_rate = float(wheels.turn_rate)
        self._forward = self._yaw_rate = 0.0
        self._facing = math.nan  # on its route
        self.moved_to(position, yaw, may_reverse=False)

    def moved_to(self, position: np.ndarray, yaw: float, may_reverse: bool) -> None:
        self.leader = [*map(float, position), float(yaw)]
        self._may_reverse = may_reverse

    @property
    def motion(self) -> Motion:
        x, y, _, yaw = self.leader
        return x, y, self._forward * math.cos(yaw), self._forward * math.sin(yaw), yaw

    @property
    def setpoint(self) -> Setpoint:
        _, _, vx, vy, yaw = self.motion
        return Setpoint(np.array(self.leader[:3]), np.array([vx, vy, 0.0]), np.zeros(3), yaw, self._yaw_rate)

    def agility(self, speed: float, bearing: float, distance: float, lasts: float) -> Agility:
        """For a route of `distance` that ends facing `bearing`."""
        self._facing = bearing if self._may_reverse and distance < SHORT_LEG else math.nan
        return speed, self._turn_rate, self._facing, self._facing_off_route, lasts

    def move(self, dt: float, vx: float, vy: float, climb: float, bearing: float, scene: Scene) -> None:
        x, y, _, yaw = self.leader
        forward, turn = steer(vx, vy, yaw, self._facing_off_route if self.giving_way else self._facing)
        if vx == vy == 0:
            turn = math.remainder(bearing - yaw, math.tau)
        self._yaw_rate = min(max(turn / max(TURN_TIME, dt), -self._turn_rate), self._turn_rate)
        for self._forward in (forward, forward / 2, forward / 4, 0.0):
            reach = self._forward * BRAKING_TIME
            dx, dy = reach * math.cos(yaw), reach * math.sin(yaw)
            if math.dist((dx, dy), slide(x, y, dx, dy, scene.walls, scene.fence)) <= GRAZING * abs(reach):
                break

    @property
    def _facing_off_route(self) -> float:
        return self.leader[3] if self._may_reverse else math.nan
