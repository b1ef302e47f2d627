"""Built-in people in a prepared room: they walk and gesture where its walls and furniture let them."""

from dataclasses import replace

import numpy as np

from avp.errors import InputError
from avp.geometry.skeleton import BONES, JOINT_COUNT
from avp.recordings.prepared.room import PERSON_RADIUS, SHOE_HEIGHT, Room
from avp.sim.body import Body
from avp.sim.gait import Gait
from avp.sim.routes import ACT, PERSONAL_SPACE, TICK, Routes, Stage, plan_routes
from avp.sim.script import write_script

_STAGE_RADIUS = 2.8  # m, as in the largest dome
_STAGES_TRIED = 20  # before fewer people will do
_WINDOWS_TRIED = 3  # of time; the one with the most walking is played, since furniture makes people wait
_SCRIPTS_TRIED = 3  # before someone keeps their arms down
_ALONG_BONES = np.linspace(0, 1, 9)[:, None, None, None]  # about a cell apart


def residents(room: Room, people: int, times: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(times, N, 17, 3) for as many of `people` as fit. `times` rise from 0 to a minute at most."""
    middle, homes = _homes(room, people, random)
    stage = Stage(_STAGE_RADIUS, is_open=lambda places: room.clearance(places + middle) >= PERSON_RADIUS)
    routes = plan_routes(homes - middle, random, stage)
    starts = random.uniform(0, ACT - times[-1], _WINDOWS_TRIED)
    start = max(starts, key=lambda start: routes.walking[:, ((start + times) / TICK).astype(int)].sum())
    played = (_play(room, middle, routes, person, start + times, random) for person in range(len(homes)))
    fitting = [joints for joints in played if joints is not None]
    return np.reshape(fitting, (-1, len(times), JOINT_COUNT, 3)).swapaxes(0, 1)


def _homes(room: Room, people: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A stage's middle, and places on it that are well apart."""
    places = room.standing_places(PERSON_RADIUS)
    if not len(places):
        raise InputError(f"The room {room.name} has no free floor that is wide enough for a person.")
    stages = []
    for _ in range(_STAGES_TRIED):
        middle = random.choice(places)
        homes: list[np.ndarray] = []
        left = places[np.linalg.norm(places - middle, axis=-1) < _STAGE_RADIUS]
        while len(left) and len(homes) < people:
            homes.append(random.choice(left))
            left = left[np.linalg.norm(left - homes[-1], axis=-1) > PERSONAL_SPACE]
        stages.append((middle, np.array(homes)))
        if len(homes) == people:
            break
    return max(stages, key=lambda stage: len(stage[1]))


def _play(
    room: Room,
    middle: np.ndarray,
    routes: Routes,
    person: int,
    times: np.ndarray,
    random: np.random.Generator,
) -> np.ndarray | None:
    """One person's joints, with gestures that hit nothing; None if even their walk does."""
    gait = Gait(Body.draw(int(random.integers(2**31)), person + 1).joints, random.random())
    for attempt in range(_SCRIPTS_TRIED + 1):
        script = write_script(routes, person, random)
        if attempt == _SCRIPTS_TRIED:
            script = replace(script, cues=[])
        joints = np.array([gait.pose(script, time)[0] for time in times]) + np.append(middle, 0.0)
        first, second = joints[:, np.transpose(BONES)].swapaxes(0, 1)
        bones = first + _ALONG_BONES * (second - first)
        if room.is_free(bones[bones[..., 2] >= SHOE_HEIGHT]).all():
            return joints
    return None
