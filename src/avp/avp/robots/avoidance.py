"""The velocity nearest to the wanted one that keeps clear of people and robots over the next seconds."""

import math

import numpy as np

from avp.compiled import helper, kernel
from avp.robots.hazards import BERTH, DANGER, MARGIN, STAMP, VX, VY, WEIGHT, gap, norm, place, slide, wrapped
from avp.robots.smoothing import TIME_CONSTANT

STEP = 0.25  # s
STEPS = 12  # a walker covers 3.6 m in all of them, time enough to step aside
APPROACH_TIME = 0.6  # s; slowing down over this merges the policy's frequent goals into one motion
#: Cost each second for each metre inside a berth, against 1 for each (m/s)^2 off the wanted velocity...
INTRUSION_COST = 40.0
DANGER_COST = 1500.0  # ...and for each square metre by which it comes within
NEAR_DANGER = 0.4  # m of a mover's danger radius
LANE_COST = 40.0  # for each square metre by which a path ends near the danger radius of a walker's...
LANE_TIME = 3.0  # s ...way beyond the last step. Fleeing ahead of someone only leads into a corner
RUSH_COST = 150.0  # for each (m/s)^2 at which an escape heads for a tracked person, and each metre inside...
RUSH_RANGE = 3.2  # m ...this distance. Slipping past in front of someone stakes all on their predicted pace
FADING = 2.0  # s over which these fall to a third, as predictions lose their worth
STEADINESS = 0.3  # cost for each (m/s)^2 off the last choice, so that it keeps to the side it took
COMMITMENT = 0.1  # and the share of its intrusions' cost that each adds, or noisy tracks make it dither
NEGLIGIBLE = 0.05  # cost below which nothing else is tried
GRACE = 0.1  # m of a berth that cost nothing, since following a route cuts its corners
ROOM_BEHIND = 1.0  # m from the fence within which a drone cannot simply back away...
BACKED_UP = 0.45  # m ...so that berths grow by up to this, for each side of the fence, to leave time to dodge
WARY = 0.55  # m outside a danger radius, from which a drone ducks
GLANCING = 0.2  # the share of a move that a wall must leave, for the robot to run along it
TOO_SOON = 0.4  # s; what happens before then is past changing, and no reason to land
SPREAD = 0.18  # m by which a person may stray from their prediction, for each metre that they walk
FORWARD_ARC = math.radians(100)  # from the way it would rather face, beyond which a robot on wheels reverses

_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_CHOICES = np.vstack([np.zeros(2), *(share * _DIRECTIONS for share in (0.2, 0.55, 1.0))])

#: A robot's x, y, vx, vy and yaw.
Motion = tuple[float, float, float, float, float]
#: Its top speed; its turn rate, 0 if it moves sideways; `steer`'s `facing` on its route, and off it; and the
#: seconds for which it can still move.
Agility = tuple[float, float, float, float, float]


@kernel
def steer(vx: float, vy: float, yaw: float, facing: float) -> tuple[float, float]:
    """The forward speed, and the turn left to make, that bring a robot on wheels to a velocity.

    It reverses if that has it face more nearly the heading `facing`, and never if that is NaN.
    """
    speed = norm(vx, vy)
    if speed < 1e-3:
        return 0.0, 0.0
    course = math.atan2(vy, vx)
    if abs(wrapped(course - facing)) > FORWARD_ARC:
        speed, course = -speed, course + math.pi
    turn = wrapped(course - yaw)
    return speed * max(math.cos(turn), 0.0) ** 2, turn


@kernel
def safe_velocity(
    motion: Motion,
    agility: Agility,
    route: np.ndarray,
    pace: float,
    wanted: tuple[float, float],
    previous: tuple[float, float],
    movers: np.ndarray,
    now: float,
    walls: np.ndarray,
    fence: np.ndarray,
    exposed_for: float,
) -> tuple[float, float, float, tuple[float, float]]:
    """A velocity; the cost of keeping to the route instead, if it does not; and the risks that remain.

    `wanted` stands for following the (N, 2) `route` at `pace`. If that is not clear, it competes with
    straight lines. Where nothing is clear, the least intrusion wins. The risks are the weights of the movers
    that then come within their danger radius in the next `exposed_for` seconds, and within `WARY` of it.
    """
    x, y, speed = motion[0], motion[1], agility[0]
    ahead, near = _predict(movers, now, x, y, speed), _walls_near(walls, x, y, speed)
    path = np.empty((STEPS, 3))
    _roll_out(motion, agility, route, pace, 0.0, 0.0, near, fence, path)
    on_route, risk = _judge(path, ahead, exposed_for, np.inf)
    if on_route < NEGLIGIBLE:
        return wanted[0], wanted[1], 0.0, risk
    best_x, best_y, urgency = wanted[0], wanted[1], 0.0
    change = norm(best_x - previous[0], best_y - previous[1]) ** 2
    on_route += _rush(x, y, best_x, best_y, ahead) * min(on_route / RUSH_COST, 1.0)
    least = on_route * (1 + COMMITMENT * change) + STEADINESS * change
    for choice in range(len(_CHOICES)):
        vx, vy = speed * _CHOICES[choice, 0], speed * _CHOICES[choice, 1]
        change = norm(vx - previous[0], vy - previous[1]) ** 2
        cost = norm(vx - wanted[0], vy - wanted[1]) ** 2 + STEADINESS * change
        cost += _rush(x, y, vx, vy, ahead)
        if cost < least:
            _roll_out(motion, agility, route, 0.0, vx, vy, near, fence, path)
            intrusion, its_risk = _judge(path, ahead, exposed_for, least - cost)
            cost += intrusion * (1 + COMMITMENT * change)
            if cost < least:
                least, best_x, best_y, urgency, risk = cost, vx, vy, on_route, its_risk
    return best_x, best_y, urgency, risk


@helper
def _predict(movers: np.ndarray, now: float, x: float, y: float, speed: float) -> np.ndarray:
    """For each mover that the robot could meet, and each step: x, y, berth, danger radius and weight.

    One more step holds the end of its lane.
    """
    ahead, count = np.empty((len(movers), STEPS + 1, 5)), 0
    for row in range(len(movers)):
        matters, pace = False, norm(movers[row, VX], movers[row, VY])
        for step in range(STEPS):
            later, then = (step + 1) * STEP, ahead[count, step]
            then[0], then[1] = place(movers, row, now + later)
            spread = SPREAD * pace * min(now + later - movers[row, STAMP], STEPS * STEP)
            then[2] = movers[row, BERTH] - GRACE + spread * (movers[row, DANGER] > 0)
            then[3] = movers[row, DANGER] + spread if movers[row, DANGER] > 0 else -np.inf
            then[4] = movers[row, WEIGHT]
            matters |= norm(then[0] - x, then[1] - y) < then[2] + 2 * BACKED_UP + speed * later
        ahead[count, STEPS, 0] = ahead[count, STEPS - 1, 0] + LANE_TIME * movers[row, VX]
        ahead[count, STEPS, 1] = ahead[count, STEPS - 1, 1] + LANE_TIME * movers[row, VY]
        count += matters
    return ahead[:count]


@helper
def _rush(x: float, y: float, vx: float, vy: float, ahead: np.ndarray) -> float:
    cost = 0.0
    for row in range(len(ahead)):
        if ahead[row, 0, 4] == 1 and ahead[row, 0, 3] > 0:
            to_x, to_y = ahead[row, 0, 0] - x, ahead[row, 0, 1] - y
            distance = max(norm(to_x, to_y), 1e-9)
            cost += max((vx * to_x + vy * to_y) / distance, 0.0) ** 2 * max(RUSH_RANGE - distance, 0.0)
    return RUSH_COST * cost


@helper
def _walls_near(walls: np.ndarray, x: float, y: float, speed: float) -> np.ndarray:
    near, count = np.empty((len(walls), 5)), 0
    for row in range(len(walls)):
        for column in range(5):
            near[count, column] = walls[row, column]
        count += gap(walls, row, x, y) < walls[row, MARGIN] + speed * STEPS * STEP
    return near[:count]


@kernel
def _roll_out(
    motion: Motion,
    agility: Agility,
    route: np.ndarray,
    pace: float,
    aim_x: float,
    aim_y: float,
    walls: np.ndarray,
    fence: np.ndarray,
    path: np.ndarray,
) -> None:
    """Fill `path` with where the robot would be, and by how much berths grow there.

    It follows the route if it has a `pace`, and else aims for a velocity.
    """
    x, y, vx, vy, yaw = motion
    turn_rate, waypoint, last = agility[1], 0, len(route) - 1
    response = 1 - math.exp(-STEP / (2 * TIME_CONSTANT))
    for step in range(STEPS):
        if pace > 0:
            while waypoint < last and norm(route[waypoint, 0] - x, route[waypoint, 1] - y) < 2 * pace * STEP:
                waypoint += 1
            to_x, to_y = route[waypoint, 0] - x, route[waypoint, 1] - y
            time = max(
                norm(to_x, to_y) / pace, APPROACH_TIME + 2 * TIME_CONSTANT if waypoint == last else STEP
            )
            aim_x, aim_y = to_x / time, to_y / time
        want_x, want_y = (aim_x, aim_y) if (step + 1) * STEP < agility[4] else (0.0, 0.0)
        if turn_rate > 0:
            forward, turn = steer(aim_x, aim_y, yaw, agility[2] if pace > 0 else agility[3])
            want_x, want_y = forward * math.cos(yaw), forward * math.sin(yaw)
            yaw += min(max(turn, -turn_rate * STEP), turn_rate * STEP)
        gain_x, gain_y = response * (want_x - vx), response * (want_y - vy)
        whole_x, whole_y = STEP * (vx + gain_x / 2), STEP * (vy + gain_y / 2)
        dx, dy = slide(x, y, whole_x, whole_y, walls, fence)
        x, y, vx, vy = x + dx, y + dy, vx + gain_x, vy + gain_y
        if dx != whole_x or dy != whole_y:
            vx, vy = dx / STEP, dy / STEP
            # Next time it would choose to run along what stopped it, at its whole speed.
            along = norm(dx, dy)
            if pace == 0 and along > GLANCING * norm(whole_x, whole_y):
                scale = norm(aim_x, aim_y) / along
                aim_x, aim_y = scale * dx, scale * dy
        room_x, room_y = min(x - fence[0], fence[2] - x), min(y - fence[1], fence[3] - y)
        backed_up = max(1 - room_x / ROOM_BEHIND, 0.0) + max(1 - room_y / ROOM_BEHIND, 0.0)
        path[step, 0], path[step, 1], path[step, 2] = x, y, BACKED_UP * backed_up * (turn_rate == 0)


_FADE = STEP * np.exp(-STEP * np.arange(1, STEPS + 1) / FADING)


@helper
def _judge(
    path: np.ndarray, ahead: np.ndarray, exposed_for: float, enough: float
) -> tuple[float, tuple[float, float]]:
    """A path's cost, counted no further than `enough`, and its risks."""
    cost = risk = near_risk = 0.0
    for row in range(len(ahead)):
        own, least_room, weight = 0.0, np.inf, ahead[row, 0, 4]
        for step in range(STEPS):
            squared = (path[step, 0] - ahead[row, step, 0]) ** 2 + (path[step, 1] - ahead[row, step, 1]) ** 2
            berth, danger = ahead[row, step, 2], ahead[row, step, 3]
            if danger > 0:  # someone who may yet come at the robot
                berth += path[step, 2]
            if squared < berth**2:
                distance = math.sqrt(squared)
                depth = berth - distance
                own += _FADE[step] * INTRUSION_COST * (depth + depth**2)
                # What comes later, it can still escape by landing.
                exposed = min(max(exposed_for / STEP - step, 0.0), 1.0)
                own += exposed * _FADE[step] * DANGER_COST * max(danger + NEAR_DANGER - distance, 0.0) ** 2
                if TOO_SOON <= (step + 1) * STEP <= exposed_for:
                    least_room = min(least_room, distance - danger)
        if weight == 1:
            own += LANE_COST * max(ahead[row, 0, 3] + NEAR_DANGER - _from_lane(path, ahead, row), 0.0) ** 2
        cost += weight * own
        risk, near_risk = risk + weight * (least_room < 0), near_risk + weight * (least_room < WARY)
        if cost >= enough:
            break
    return cost, (risk, near_risk)


@helper
def _from_lane(path: np.ndarray, ahead: np.ndarray, row: int) -> float:
    """From a path's end to a mover's lane."""
    start_x, start_y = ahead[row, STEPS - 1, 0], ahead[row, STEPS - 1, 1]
    x, y = path[-1, 0] - start_x, path[-1, 1] - start_y
    lane_x, lane_y = ahead[row, STEPS, 0] - start_x, ahead[row, STEPS, 1] - start_y
    share = min(max((x * lane_x + y * lane_y) / (lane_x**2 + lane_y**2 + 1e-9), 0.0), 1.0)
    return norm(x - share * lane_x, y - share * lane_y)
