"""Which way a drone faces: where it was told to, unless someone may be coming from elsewhere."""

import math

import numpy as np

from avp.compiled import kernel
from avp.robots.hazards import BERTH, DANGER, WEIGHT, norm, place, wrapped

HALF_VIEW = 0.5  # rad to either side within which a person is well in view; an AI-deck's lens has 0.7
VIEW_EDGE = 0.25  # rad more, over which they leave it
AHEAD = (0.0, 0.75, 1.5)  # s at which a mover's distance is judged
ALERT = 1.0  # m inside their berth at which someone has the drone's whole attention
GUESS_ALERT = 0.8  # m outside a berth from which guesses count: finding someone takes a turn and some images
GUESS_WORTH = 2.0  # a look at a guess tells more than one at a track
ASIDE_COST = 0.12  # for each radian from where it was told to face, against 1 for someone in full alert
TURN_COST = 0.08  # for each radian that it has to turn, times 1 + all alert: or it wavers between two people
HEADINGS = 32


@kernel
def watchful_heading(
    x: float, y: float, vx: float, vy: float, yaw: float, wanted: float, movers: np.ndarray, now: float
) -> float:
    """The heading that best trades the `wanted` one against keeping in view whoever may come near."""
    threats, count, alert = np.empty((len(movers), 2)), 0, 1.0
    for row in range(len(movers)):
        if movers[row, DANGER] > 0:
            nearest = np.inf
            for later in AHEAD:
                there_x, there_y = place(movers, row, now + later)
                nearest = min(nearest, norm(there_x - x - later * vx, there_y - y - later * vy))
            is_guess = movers[row, WEIGHT] < 1
            depth = movers[row, BERTH] + (GUESS_ALERT if is_guess else 0.0) - nearest
            if depth > 0:
                there_x, there_y = place(movers, row, now + 0.3)  # about when the turn is made
                threats[count, 0] = math.atan2(there_y - y, there_x - x)
                threats[count, 1] = depth / ALERT * (GUESS_WORTH * movers[row, WEIGHT] if is_guess else 1.0)
                alert, count = alert + threats[count, 1], count + 1
    best, least = wanted, np.inf
    for choice in range(HEADINGS if count else 0):
        heading = wanted + 2 * math.pi * choice / HEADINGS
        cost = ASIDE_COST * abs(wrapped(heading - wanted)) + alert * TURN_COST * abs(wrapped(heading - yaw))
        for row in range(count):
            outside = (abs(wrapped(heading - threats[row, 0])) - HALF_VIEW) / VIEW_EDGE
            cost += threats[row, 1] * min(max(outside, 0.0), 1.0)
        if cost < least:
            best, least = heading, cost
    return best
