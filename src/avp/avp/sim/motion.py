"""How the simulated people move: pure functions of time and a seed."""

from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np

from avp.errors import InputError, unknown_name
from avp.geometry.skeleton import JOINT_COUNT, Skeletons
from avp.sim.body import Body
from avp.sim.bvh import read_bvh
from avp.sim.captured import CapturedMotion, Clip
from avp.sim.crowd import Crowd
from avp.sim.gait import Gait
from avp.sim.routes import ACT, TAKEOFF_TIME, Stage, homes, plan_routes
from avp.sim.script import Script, write_script

MOST_PEOPLE = 10
_FROZEN_AT = 1.0  # s into the built-in motion: everyone is still at home, and in the middle of a gesture
_REACH = 0.4  # m by which a captured person's limbs may reach over the stage's edge
_SAMPLE_RATE = 20  # a second; between samples, a swinging foot is then off by under a centimetre


class Motion(Protocol):
    def at(self, time: float) -> Skeletons:
        """The people, with ids from 1, on a floor at z = 0, `time` seconds from the start."""


def check_cast(people: int, seed: int) -> None:
    if not 0 <= people <= MOST_PEOPLE:
        raise InputError(f"The room holds 0 to {MOST_PEOPLE} people, not {people}.")
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")


def open_motion(name: str = "builtin", people: int = 2, seed: int = 0) -> Motion:
    """`still`, `builtin`, or the path of a BVH file, which holds one person whatever `people` says."""
    check_cast(people, seed)
    if name == "builtin":
        return BuiltinMotion(people, seed)
    if name == "still":
        return frozen(BuiltinMotion(people, seed))
    if not name.lower().endswith((".bvh", ".bvh.gz")):
        raise unknown_name("motion", name, ["still", "builtin", "a .bvh file"])
    joints, fps = read_bvh(Path(name).expanduser())
    return CapturedMotion(joints[:, None], fps)


def flight_motion(clips: Mapping[str, Clip], people: int, seconds: float, seed: int) -> Motion:
    """For a flight of `seconds`: cuts from the clips, looped on the stage. With none, built-in people."""
    check_cast(people, seed)
    if not clips:
        return BuiltinMotion(people, seed)
    radius = Stage.for_flight(people).radius + _REACH
    return Crowd(clips, people, seconds + 2 * TAKEOFF_TIME, radius, seed, takeoff=True)


def frozen(motion: Motion) -> Motion:
    return StillMotion(motion.at(_FROZEN_AT).joints)


class StillMotion:
    def __init__(self, joints: np.ndarray) -> None:
        self._joints = joints

    def at(self, time: float) -> Skeletons:
        return Skeletons.exact(time, self._joints.copy())


class Sampled:
    """Remembers a motion at regular instants, and is linear between them. Flights can share one."""

    def __init__(self, motion: Motion) -> None:
        self._motion = motion
        self._samples: dict[int, Skeletons] = {}

    def at(self, time: float) -> Skeletons:
        position = time * _SAMPLE_RATE
        if abs(position - round(position)) < 1e-6:
            return self._sample(round(position))
        before, after = self._sample(int(position)), self._sample(int(position) + 1)
        joints = before.joints + position % 1 * (after.joints - before.joints)
        return Skeletons(time, before.ids, joints, before.covariance, before.velocity)

    def _sample(self, index: int) -> Skeletons:
        if index not in self._samples:
            self._samples[index] = self._motion.at(index / _SAMPLE_RATE)
        return self._samples[index]


class BuiltinMotion:
    """People who walk about the middle of the room, turn, gesture, crouch and talk, for ever."""

    def __init__(self, people: int, seed: int, stage: Stage | None = None) -> None:
        self._seed = seed
        self._stage = stage or Stage.for_flight(people)
        self._homes = homes(people, seed, self._stage)
        phases = np.random.default_rng(seed).random(people)
        self._gaits = [Gait(Body.draw(seed, index + 1).joints, phase) for index, phase in enumerate(phases)]
        self._scripts = lru_cache(maxsize=2)(self._write_scripts)

    def __reduce__(self) -> tuple[type, tuple[int, int, Stage]]:
        """Another process builds its own, since the cache cannot be sent."""
        return BuiltinMotion, (len(self._homes), self._seed, self._stage)

    def at(self, time: float) -> Skeletons:
        act, into_act = divmod(max(time, 0.0), ACT)
        joints = np.empty((len(self._gaits), JOINT_COUNT, 3))
        velocity = np.empty((len(self._gaits), 3))
        for person, script in enumerate(self._scripts(int(act))):
            joints[person], velocity[person] = self._gaits[person].pose(script, into_act)
        return Skeletons.exact(time, joints, velocity)

    def _write_scripts(self, act: int) -> list[Script]:
        random = np.random.default_rng([self._seed, act, len(self._homes)])
        routes = plan_routes(self._homes, random, self._stage)
        return [write_script(routes, person, random) for person in range(len(self._homes))]
