"""Scenes in a prepared room: simulated people and cameras, and modelled detections."""

import numpy as np

from avp.errors import InputError
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import Skeletons, neck
from avp.geometry.transforms import look_at
from avp.recordings.prepared.piece import PreparedFrame
from avp.recordings.prepared.room import Room
from avp.recordings.prepared.scene import FRAMES_A_PIECE, Description, Scene
from avp.sim.measured_errors import BLAZEPOSE
from avp.sim.modelled_detector import ModelledDetector
from avp.sim.residents import residents
from avp.training.simulated import FPS, IMAGE_SIDE, MOST_PEOPLE

_TIMES = np.arange(FRAMES_A_PIECE) / FPS
_CAMERA_COUNTS = (8, 20)
_FEWEST_CAMERAS = 4  # with fewer there is nothing to choose
_TRIES = 10  # to find a place for people with cameras around it
_PLACES_DRAWN = 1500  # for a scene's cameras; in a flat most are in a wall or out of doors
_HEIGHTS = (0.8, 2.5)  # m
_RANGES = (1.5, 5.0)  # m across the floor, to the person whom a camera is meant for
_FIELDS_OF_VIEW = (1.1, 1.6)  # rad; indoor lenses are wide
_WALL_GAP = 0.15  # m
_PERSON_GAP = 0.6  # m from any joint, at any time
_CAMERA_GAP = 0.4  # m
_AIM_HEIGHT, _AIM_SCATTER = 1.0, (0.3, 0.3, 0.1)  # m
_AROUND = _WALL_GAP * (np.argwhere(np.ones((3, 3, 3))) - 1)


def scenes_in(room: Room, count: int, seed: int) -> list[Scene]:
    """Scene n has 1 + n % 6 people, or as many as fit, and depends only on the room, the seed and n."""
    return [_scene(room, number, seed) for number in range(count)]


def _scene(room: Room, number: int, seed: int) -> Scene:
    random = np.random.default_rng([seed, number])
    for _ in range(_TRIES):
        joints = residents(room, 1 + number % MOST_PEOPLE, _TIMES, random)
        if joints.size and len(cameras := _cameras(room, joints, random)) >= _FEWEST_CAMERAS:
            break
    else:
        raise InputError(f"The room {room.name} has too little free space for cameras around a person.")
    detector = ModelledDetector(int(random.integers(2**31)), BLAZEPOSE, room)
    truths = [Skeletons.exact(float(time), people) for time, people in zip(_TIMES, joints, strict=True)]
    frames = [PreparedFrame(truth.stamp, detector.observe(cameras, truth), truth) for truth in truths]
    name = f"{room.name}-{seed}-{number:04d}"
    # Of the training split, or they would crowd the recordings beside them out of validation and the report.
    description = Description(
        name=name, model=None, fps=FPS, frames=len(frames), simulated=True, split="train"
    )
    return Scene.of(description, frames)


def _cameras(room: Room, joints: np.ndarray, random: np.random.Generator) -> list[Camera]:
    """Each is put where it sees one person's neck at some time, for each person in turn."""
    wanted, people = random.integers(*_CAMERA_COUNTS, endpoint=True), joints.shape[1]
    angles, ranges = random.uniform(-np.pi, np.pi, _PLACES_DRAWN), random.uniform(*_RANGES, _PLACES_DRAWN)
    necks = neck(joints)[random.integers(len(joints), size=_PLACES_DRAWN)]  # (draw, person, 3)
    offsets = ranges[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    heights = random.uniform(*_HEIGHTS, _PLACES_DRAWN)
    places = np.dstack([necks[..., :2] + offsets[:, None], np.repeat(heights[:, None], people, axis=1)])
    free = room.is_free(places[..., None, :] + _AROUND).min(axis=-1)

    cameras: list[Camera] = []
    for draw in range(_PLACES_DRAWN):
        person = len(cameras) % people
        place, target = places[draw, person], necks[draw, person]
        if (
            free[draw, person]
            and room.in_sight(place, target)
            and np.linalg.norm(joints - place, axis=-1).min() > _PERSON_GAP
            and all(np.linalg.norm(camera.position - place) > _CAMERA_GAP for camera in cameras)
        ):
            aim = random.normal([*target[:2], _AIM_HEIGHT], _AIM_SCATTER)
            lens = Intrinsics.from_field_of_view(
                IMAGE_SIDE, IMAGE_SIDE * 3 // 4, random.uniform(*_FIELDS_OF_VIEW)
            )
            cameras.append(Camera(f"00_{len(cameras):02d}", lens, look_at(place, aim)))
            if len(cameras) == wanted:
                break
    return cameras
