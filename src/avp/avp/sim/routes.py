"""Where the built-in people walk.

Time is cut into acts. Every act starts with everyone at home, plans walks for its first half, and retraces
them in its second. Walks that keep people apart do so backwards too, so an act ends at home, and depends only
on the seed and its own number: any instant costs the same, in the same memory.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from avp.errors import InputError
from avp.sim.room import TAKEOFF_SPOT

ACT = 100.0  # s
TICK = 0.05  # s between a route's samples
TOP_SPEED = 1.2  # m/s
PERSONAL_SPACE = 1.0  # m between two people's routes, so that a gesture hits nobody
TAKEOFF_CLEARANCE = 2.1  # m; 2 m, and room to sway
TAKEOFF_TIME = 15.0  # s for which the spot stays clear, so that a drone has time to leave it

_TICKS = round(ACT / TICK) + 1
_HALF = _TICKS // 2 + 1
_TAKEOFF_TICKS = round(TAKEOFF_TIME / TICK)
_SPEED_UP = 0.9  # s from standing to walking speed
_SHORTEST_WALK = 1.2  # m
_SHORTEST_STOPPED_WALK = 0.5  # m, of one that ends at furniture
_TRIES = 12  # walks drawn before a hemmed-in person waits instead
_PLACES_DRAWN = 2000  # before a crowd that has left no gap starts afresh
_FRESH_STARTS = 20
_MEETING_SHARE = 0.3  # of walks head for another person
_AT_EASE = round(2.0 / TICK)  # ticks of standing at both ends of a half act, to turn round in


@dataclass(frozen=True, eq=False)
class Routes:
    """One act, sampled every `TICK`."""

    positions: np.ndarray  # (people, ticks, 2) m
    walking: np.ndarray  # (people, ticks) bool


@dataclass(frozen=True)
class Stage:
    """The disc, around the middle of the room, on which people walk."""

    radius: float  # m
    takeoff_clearance: float = 0.0  # m
    #: Which of (N, 2) places are clear of furniture; None where there is none.
    is_open: Callable[[np.ndarray], np.ndarray] | None = None

    @staticmethod
    def for_flight(people: int) -> "Stage":
        """A crowd needs more room."""
        return Stage(1.8 + 0.1 * people, TAKEOFF_CLEARANCE)


def homes(people: int, seed: int, stage: Stage) -> np.ndarray:
    """(people, 2) places to start from, apart from each other and from the take-off spot."""
    random = np.random.default_rng(seed)
    for _ in range(_FRESH_STARTS):
        places = np.zeros((0, 2))
        for _ in range(_PLACES_DRAWN):
            if len(places) == people:
                return places
            place = anywhere(random, stage.radius)
            apart = (np.linalg.norm(places - place, axis=-1) >= PERSONAL_SPACE).all()
            if apart and np.linalg.norm(place - TAKEOFF_SPOT) >= stage.takeoff_clearance:
                places = np.vstack([places, place])
    raise InputError(
        f"{people} people do not fit {PERSONAL_SPACE:g} m apart on a stage {2 * stage.radius:.1f} m across."
    )


def plan_routes(starts: np.ndarray, random: np.random.Generator, stage: Stage) -> Routes:
    """Whoever is free first plans next, around all that the others have planned so far."""
    positions = np.repeat(starts[:, None], _HALF, axis=1)
    walking = np.zeros(positions.shape[:2], bool)
    free_at = _AT_EASE + random.integers(0, round(2.5 / TICK), len(starts))
    while len(starts) and free_at.min() < _HALF - _AT_EASE:
        person = int(free_at.argmin())
        tick = free_at[person]
        others = np.delete(positions, person, axis=0)[:, tick:]
        for _ in range(_TRIES):
            walk = _draw_walk(positions[person, tick], others[:, -1], random, stage)
            end = tick + len(walk)
            if len(walk) and end <= _HALF - _AT_EASE:
                route = np.pad(walk, [(0, _HALF - end), (0, 0)], mode="edge")
                if _is_clear(route, others, tick, stage):
                    positions[person, tick:] = route
                    walking[person, tick:end] = True
                    free_at[person] = end + round(random.uniform(2.0, 5.5) / TICK)
                    break
        else:
            free_at[person] += round(1.0 / TICK)
    return Routes(np.hstack([positions, positions[:, -2::-1]]), np.hstack([walking, walking[:, -2::-1]]))


def anywhere(random: np.random.Generator, radius: float) -> np.ndarray:
    """A point on a disc around the origin."""
    angle = random.uniform(-np.pi, np.pi)
    return radius * np.sqrt(random.random()) * np.array([np.cos(angle), np.sin(angle)])


def _draw_walk(
    start: np.ndarray, others: np.ndarray, random: np.random.Generator, stage: Stage
) -> np.ndarray:
    """A curve to a random goal, a point for each tick; empty if the goal is too near or out of reach."""
    goal = anywhere(random, stage.radius)
    if len(others) and random.random() < _MEETING_SHARE:
        goal = random.choice(others) + 1.15 * PERSONAL_SPACE * goal / np.linalg.norm(goal)
    x, y = goal - start
    bend = (start + goal) / 2 + random.uniform(-0.45, 0.45) * np.array([-y, x])
    share = np.linspace(0, 1, 128)[:, None]
    curve = (1 - share) ** 2 * start + 2 * share * (1 - share) * bend + share**2 * goal
    if np.hypot(x, y) < _SHORTEST_WALK or np.linalg.norm(curve, axis=-1).max() > stage.radius:
        return np.zeros((0, 2))
    if stage.is_open:
        curve = curve[np.logical_and.accumulate(stage.is_open(curve))]
        if not len(curve) or np.linalg.norm(curve[-1] - start) < _SHORTEST_STOPPED_WALK:
            return np.zeros((0, 2))

    along = np.append(0, np.linalg.norm(np.diff(curve, axis=0), axis=-1).cumsum())
    speed = random.uniform(0.6, 1.0) * TOP_SPEED
    times = np.arange(int(np.ceil((along[-1] / speed + _SPEED_UP) / TICK)) + 2) * TICK
    ramp = np.clip(np.minimum(times, times[-1] - times) / _SPEED_UP, 0, 1)
    covered = np.cumsum(1 - np.cos(np.pi * ramp))
    covered *= along[-1] / covered[-1]
    return np.stack([np.interp(covered, along, axis) for axis in curve.T], axis=-1)


def _is_clear(route: np.ndarray, others: np.ndarray, tick: int, stage: Stage) -> bool:
    early = route[: max(0, _TAKEOFF_TICKS - tick)]
    return bool(
        (np.linalg.norm(others - route, axis=-1) >= PERSONAL_SPACE).all()
        and (np.linalg.norm(early - TAKEOFF_SPOT, axis=-1) >= stage.takeoff_clearance).all()
    )
