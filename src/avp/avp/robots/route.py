"""The way across the floor plan that stays in the fence and goes around walls, people and robots."""

import heapq
import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from avp.compiled import helper, kernel
from avp.robots.hazards import BERTH, MARGIN, WEIGHT, away_from, gap, norm, place
from avp.robots.surroundings import DOUBTFUL, PATH_AHEAD

SLACK = 0.05  # m added to every margin, so that following a route breaks none
REACH = 8.0  # m that the search extends from the start; a longer way is found on the way
CELLS = 56  # along the longer side of the search's grid
FINEST = 0.1  # m, of a cell, and between the points at which a straight line is tried
KEEP_RIGHT = 1.15  # what a step costs left of the straight way; or two robots that meet mirror each other
LOYALTY = 1.25  # times as long as a new route, up to which the last one is kept; or the robot wavers
PUSHES = 4  # to get a goal out of margins that overlap


def shortest_route(
    start: tuple[float, float],
    goal: tuple[float, float],
    movers: np.ndarray,
    now: float,
    walls: np.ndarray,
    fence: np.ndarray,
    previous: Sequence[tuple[float, float]] = (),
) -> list[tuple[float, float]]:
    """The waypoints after `start`. They end as near to `goal` as the margins allow and a way leads.

    From within a margin a route may lead out or along, but no deeper in. It is not made to back out first:
    a walker could then herd the robot across the room.
    """
    walls, x, y = _prepare(*start, *goal, movers, now, walls, fence)
    if _is_clear(*start, x, y, walls):
        return [(x, y)]
    path = [(px, py) for px, py in _search(*start, x, y, walls, fence).tolist()]
    if _is_clear(*path[-1], x, y, walls):
        path.append((x, y))
    route = _taut([start, *path[1:]], walls)
    old = _taut([start, *previous[:-1], route[-1]], walls)
    walls[:, MARGIN] -= SLACK
    if length_of(old) < LOYALTY * length_of(route) and all(
        _is_clear(*a, *b, walls) for a, b in pairwise(old)
    ):
        route = old
    return route[1:]


def length_of(route: Sequence[tuple[float, float]]) -> float:
    return sum(math.dist(*leg) for leg in pairwise(route))


def _taut(path: list[tuple[float, float]], walls: np.ndarray) -> list[tuple[float, float]]:
    """Without the points that a straight line can skip."""
    route = path[:1]
    for last, point in pairwise(path[1:]):
        if not _is_clear(*route[-1], *point, walls):
            route.append(last)
    return [*route, path[-1]]


@kernel
def _prepare(
    start_x: float,
    start_y: float,
    x: float,
    y: float,
    movers: np.ndarray,
    now: float,
    walls: np.ndarray,
    fence: np.ndarray,
) -> tuple[np.ndarray, float, float]:
    """Everything as walls whose margins leave the start outside, and the goal moved out of the margins."""
    around, count = np.empty((len(walls) + 2 * len(movers), 5)), len(walls)
    for row in range(count):
        for column in range(5):
            around[row, column] = walls[row, column]
    for row in range(len(movers)):
        if movers[row, WEIGHT] >= DOUBTFUL:
            for ahead in (0.0, PATH_AHEAD):
                around[count, 0], around[count, 1] = place(movers, row, now + ahead)
                around[count, 2], around[count, 3] = around[count, 0], around[count, 1]
                around[count, MARGIN], count = movers[row, BERTH], count + 1
    for _ in range(PUSHES):
        for row in range(count):
            dx, dy = away_from(around, row, x, y)
            distance = norm(dx, dy)
            if 0 < distance < around[row, MARGIN] + SLACK:
                push = (around[row, MARGIN] + SLACK) / distance - 1
                x, y = (
                    min(max(x + push * dx, fence[0]), fence[2]),
                    min(max(y + push * dy, fence[1]), fence[3]),
                )
    for row in range(count):
        around[row, MARGIN] = min(around[row, MARGIN] + SLACK, gap(around, row, start_x, start_y)) - 1e-3
    return around[:count], x, y


@helper
def _is_free(x: float, y: float, walls: np.ndarray) -> bool:
    for row in range(len(walls)):  # noqa: SIM110, Numba has no generators
        if gap(walls, row, x, y) < walls[row, MARGIN]:
            return False
    return True


@kernel
def _is_clear(x: float, y: float, end_x: float, end_y: float, walls: np.ndarray) -> bool:
    length = max(norm(end_x - x, end_y - y), 1e-9)
    dx, dy = (end_x - x) / length, (end_y - y) / length
    for row in range(len(walls)):
        along = 0.0
        while True:
            room = gap(walls, row, x + along * dx, y + along * dy) - walls[row, MARGIN]
            if room < 0:
                return False
            if not along < length:
                break
            along = min(along + max(room, FINEST), length)
    return True


@kernel
def _search(
    x: float, y: float, goal_x: float, goal_y: float, walls: np.ndarray, fence: np.ndarray
) -> np.ndarray:
    """A* on a grid through the start: the (N, 2) cells from there to the one nearest to the goal."""
    left, right = min(max(x - fence[0], 0.0), REACH), min(max(fence[2] - x, 0.0), REACH)
    below, above = min(max(y - fence[1], 0.0), REACH), min(max(fence[3] - y, 0.0), REACH)
    cell = max(max(left + right, below + above) / CELLS, FINEST)
    first_column, first_row = int(left / cell), int(below / cell)
    columns, rows = first_column + int(right / cell) + 1, first_row + int(above / cell) + 1
    ahead_x, ahead_y = goal_x - x, goal_y - y
    x, y = x - first_column * cell, y - first_row * cell

    start = best = first_row * columns + first_column
    cost, parent = np.empty(rows * columns), np.empty(rows * columns, np.int64)
    cost[:] = np.inf  # and -1 once a cell is done with, or found blocked
    cost[start], nearest, waiting = 0.0, np.inf, [(0.0, start)]
    while waiting and nearest > 0.75 * cell:
        here = heapq.heappop(waiting)[1]
        so_far, cost[here] = cost[here], -1.0
        if so_far < 0:
            continue
        row, column = here // columns, here % columns
        distance = norm(x + column * cell - goal_x, y + row * cell - goal_y)
        if distance < nearest:
            best, nearest = here, distance
        for next_row in range(max(row - 1, 0), min(row + 2, rows)):
            for next_column in range(max(column - 1, 0), min(column + 2, columns)):
                there = next_row * columns + next_column
                there_x, there_y = x + next_column * cell, y + next_row * cell
                if cost[there] == np.inf and not _is_free(there_x, there_y, walls):
                    cost[there] = -1.0
                step = cell * (1.0 if next_row == row or next_column == column else math.sqrt(2))
                is_left = ahead_x * (there_y - goal_y) > ahead_y * (there_x - goal_x)
                via = so_far + step * (KEEP_RIGHT if is_left else 1.0)
                if via < cost[there]:
                    cost[there], parent[there] = via, here
                    heapq.heappush(waiting, (via + norm(there_x - goal_x, there_y - goal_y), there))

    cells = [best]
    while cells[-1] != start:
        cells.append(parent[cells[-1]])
    path = np.empty((len(cells), 2))
    for index in range(len(cells)):
        here = cells[len(cells) - 1 - index]
        path[index, 0], path[index, 1] = x + here % columns * cell, y + here // columns * cell
    return path
