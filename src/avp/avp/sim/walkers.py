"""People who ignore the robots: they cross the whole floor, and start, stop and turn without warning."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from avp.geometry.skeleton import JOINT_COUNT, Skeletons
from avp.sim.body import Body
from avp.sim.gait import Gait
from avp.sim.routes import TICK, TOP_SPEED
from avp.sim.script import Script

ACCELERATION = 2.5  # m/s^2: full pace within a step, and an about-turn in a second
SLOWEST = 0.6  # m/s
FULL_PACE_SHARE = 0.5  # of walks, which are at the top speed
LONGEST_WALK = 8.0  # s; one that has not arrived by a random share of this turns for somewhere else
PAUSE_SHARE = 0.5  # of walks, which end in standing
LONGEST_PAUSE = 3.0  # s
ARRIVED = 0.3  # m; about the way that it takes to stop
ELBOW_ROOM = 0.8  # m from another, within which a walker veers away
_TURN_BLUR = 0.2  # s


class Walkers:
    """A `Motion` in a square around the origin. After `seconds`, everyone stays where they are."""

    def __init__(self, starts: np.ndarray, half_width: float, seconds: float, seed: int, wait: float) -> None:
        """Each stands at their own of (N, 2) `starts` for at least `wait` seconds."""
        random = np.random.default_rng([seed, 7])
        places = _walk(starts, half_width, round(seconds / TICK) + 1, wait, random)
        self._scripts = [Script(np.column_stack([own, _headings(own)]), []) for own in places]
        self._gaits = [Gait(Body.draw(seed, row + 1).joints, random.random()) for row in range(len(starts))]

    def at(self, time: float) -> Skeletons:
        joints, velocity = np.empty((len(self._gaits), JOINT_COUNT, 3)), np.empty((len(self._gaits), 3))
        for row, (gait, script) in enumerate(zip(self._gaits, self._scripts, strict=True)):
            joints[row], velocity[row] = gait.pose(script, time)
        return Skeletons.exact(time, joints, velocity)


def _walk(
    starts: np.ndarray, half_width: float, ticks: int, wait: float, random: np.random.Generator
) -> np.ndarray:
    """(N, ticks, 2) places. Points on the floor are complex numbers here."""
    count, reach = len(starts), half_width - ARRIVED
    here = (starts @ [1, 1j]).tolist()
    goals, velocities, paces = list(here), [0j] * count, [0.0] * count
    until = (wait + random.uniform(0, LONGEST_PAUSE, count)).tolist()
    places = np.empty((count, ticks), complex)
    for tick in range(ticks):
        places[:, tick], now = here, tick * TICK
        for row in range(count):
            walking = paces[row] > 0
            if now >= until[row] or (walking and abs(goals[row] - here[row]) < ARRIVED):
                if walking and random.random() < PAUSE_SHARE:
                    paces[row], until[row] = 0.0, now + random.uniform(0, LONGEST_PAUSE)
                else:
                    goals[row] = complex(*random.uniform(-reach, reach, 2))
                    brisk = random.random() < FULL_PACE_SHARE
                    paces[row] = TOP_SPEED if brisk else random.uniform(SLOWEST, TOP_SPEED)
                    until[row] = now + random.uniform(0.1, 1.0) * LONGEST_WALK
            course = _unit(goals[row] - here[row])
            for other in here:
                if 0 < abs(here[row] - other) < ELBOW_ROOM:
                    course += _unit(here[row] - other) * (1 + 0.5j)  # both keep to one side
            change = paces[row] * _unit(course) - velocities[row]
            velocities[row] += _unit(change) * min(abs(change), ACCELERATION * TICK)
            here[row] += TICK * velocities[row]
    return np.stack([places.real, places.imag], axis=-1)


def _unit(vector: complex) -> complex:
    return vector / max(abs(vector), 1e-9)


def _headings(places: np.ndarray) -> np.ndarray:
    """Along the walk. Someone who stands faces as they last did, or as they first will."""
    steps = np.gradient(places, axis=0)
    moving = np.linalg.norm(steps, axis=1) > 0.2 * TICK
    latest = np.maximum.accumulate(np.where(moving, np.arange(len(places)), moving.argmax()))
    headings = np.unwrap(np.arctan2(steps[latest, 1], steps[latest, 0]))
    return gaussian_filter1d(headings, _TURN_BLUR / TICK, mode="nearest")
