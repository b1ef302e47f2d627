"""One person's part in an act: where they are, which way they face, and what they do while standing."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.ndimage import find_objects, gaussian_filter1d, label

from avp.sim.gestures import SOLO_GESTURES, Gesture, talk
from avp.sim.routes import TICK, Routes
from avp.sim.vectors import smoothstep

_TALKING_DISTANCE = 1.6  # m
_TURN_BLUR = 0.42  # s; an about-turn then takes three or four steps
_TURN_LEAD = round(0.5 / TICK)  # ticks by which people turn before they set off
_LONGEST_GESTURE = 5.0  # s
_SHORTEST_GESTURE = 1.8  # s
_GESTURE_EASE = 0.9  # s to get into a gesture, and out of it


@dataclass(frozen=True)
class Cue:
    start: float
    end: float
    gesture: Gesture
    mirrored: bool

    def strength(self, time: float) -> float:
        return smoothstep(min(time - self.start, self.end - time) / _GESTURE_EASE)


@dataclass(frozen=True, eq=False)
class Script:
    track: np.ndarray  # (ticks, 3): x, y and an unwrapped heading
    cues: list[Cue]

    def cue(self, time: float) -> Cue | None:
        return next((cue for cue in self.cues if cue.start <= time < cue.end), None)


def _home_heading(home: np.ndarray) -> float:
    """At home, people face roughly the middle of the room."""
    return float(np.arctan2(-home[1], -home[0]) + 0.5)


def write_script(routes: Routes, person: int, random: np.random.Generator) -> Script:
    positions = routes.positions[person]
    steps = np.gradient(positions, axis=0)
    heading = np.arctan2(steps[:, 1], steps[:, 0])
    # A walk's first and last ticks hardly move, so they give no direction.
    standing = ~routes.walking[person] | (np.linalg.norm(steps, axis=-1) < 1e-5)
    cues: list[Cue] = []
    for (rest,) in find_objects(label(standing)[0]):
        middle = (rest.start + rest.stop) // 2
        partner = _partner(routes, person, middle)
        if rest.start == 0 or rest.stop == len(positions):
            heading[rest] = _home_heading(positions[0])
        elif partner is not None:
            heading[rest] = np.arctan2(*(partner - positions[middle])[::-1])
        else:
            heading[rest] = heading[rest.start - 1] + random.uniform(-1.0, 1.0)
        if rest.stop < len(positions):
            heading[max(rest.start + 1, rest.stop - _TURN_LEAD) : rest.stop] = heading[rest.stop]
        cues += _fill(rest.start * TICK, (rest.stop - 1) * TICK, partner is not None, random)
    heading = gaussian_filter1d(np.unwrap(heading), _TURN_BLUR / TICK, mode="nearest", truncate=3.0)
    return Script(np.column_stack([positions, heading]), cues)


def _partner(routes: Routes, person: int, tick: int) -> np.ndarray | None:
    """Where the nearest other person stands, if near enough to talk to."""
    places = routes.positions[:, tick]
    distances = np.where(routes.walking[:, tick], np.inf, np.linalg.norm(places - places[person], axis=-1))
    distances[person] = np.inf
    return places[distances.argmin()] if distances.min() < _TALKING_DISTANCE else None


def _fill(start: float, end: float, in_company: bool, random: np.random.Generator) -> list[Cue]:
    """Gestures for a spell of standing."""
    if end - start < _SHORTEST_GESTURE:
        return []
    edges = np.linspace(start, end, int(np.ceil((end - start) / _LONGEST_GESTURE)) + 1)
    cues = []
    for first, last in pairwise(edges):
        solo = SOLO_GESTURES[random.integers(len(SOLO_GESTURES))]
        gesture = talk if in_company and random.random() < 0.7 else solo
        cues.append(Cue(first, last, gesture, mirrored=random.random() < 0.35))
    return cues
