"""What a robot keeps clear of, as rows of numbers for compiled code. All on the floor plan."""

import math

import numpy as np

from avp.compiled import helper, kernel

#: A mover is a person, a guess at one, or a robot. It was at X, Y at STAMP, and goes straight on UNTIL then.
#: The robot prefers to stay outside BERTH, and lands sooner than come within DANGER. WEIGHT is 1 for certain.
X, Y, VX, VY, STAMP, UNTIL, BERTH, DANGER, WEIGHT = range(9)
NO_MOVERS = np.zeros((0, 9))

#: A wall is a box, xmin, ymin, xmax, ymax, that may be a point. The robot never moves into its MARGIN.
MARGIN = 4

_ROUNDING = 1e-9  # m


def posts(points: np.ndarray, margin: float) -> np.ndarray:
    """Walls that are (N, 2) points."""
    return np.column_stack([points, points, np.full(len(points), margin)])


@helper
def norm(x: float, y: float) -> float:
    return math.sqrt(x * x + y * y)


@helper
def wrapped(angle: float) -> float:
    return (angle + math.pi) % math.tau - math.pi


@helper
def place(movers: np.ndarray, row: int, time: float) -> tuple[float, float]:
    moved = max(min(time, movers[row, UNTIL]) - movers[row, STAMP], 0.0)
    return movers[row, X] + moved * movers[row, VX], movers[row, Y] + moved * movers[row, VY]


@helper
def away_from(walls: np.ndarray, row: int, x: float, y: float) -> tuple[float, float]:
    """From a wall's nearest point to (x, y)."""
    return x - min(max(x, walls[row, 0]), walls[row, 2]), y - min(max(y, walls[row, 1]), walls[row, 3])


@helper
def gap(walls: np.ndarray, row: int, x: float, y: float) -> float:
    dx, dy = away_from(walls, row, x, y)
    return norm(dx, dy)


@kernel
def slide(
    x: float, y: float, dx: float, dy: float, walls: np.ndarray, fence: np.ndarray
) -> tuple[float, float]:
    """What is left of a move along walls and the fence. From within a margin, it may go no deeper."""
    for row in range(len(walls)):
        out_x, out_y = away_from(walls, row, x, y)
        distance = norm(out_x, out_y)
        if distance > 0:
            excess = -(dx * out_x + dy * out_y) / distance - max(distance - walls[row, MARGIN], 0.0)
            if excess > 0:
                dx, dy = dx + excess * out_x / distance, dy + excess * out_y / distance
    dx = min(max(dx, min(fence[0] - x, 0.0)), max(fence[2] - x, 0.0))
    dy = min(max(dy, min(fence[1] - y, 0.0)), max(fence[3] - y, 0.0))
    for row in range(len(walls)):  # sliding along one may have led into another
        if gap(walls, row, x + dx, y + dy) < min(walls[row, MARGIN], gap(walls, row, x, y)) - _ROUNDING:
            return 0.0, 0.0
    return dx, dy
