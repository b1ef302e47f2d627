"""The people in view settle a calibration's unit and up axis, and show where a stated one is wrong."""

import logging
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from avp.errors import InputError
from avp.fusion.observation import Observation
from avp.geometry.transforms import invert, rigid
from avp.perception.detections import Detections
from avp.pipeline.scale_people import People, measure_people
from avp.pipeline.scale_up import find_upright
from avp.pipeline.survey import Survey
from avp.recordings.recording import Recording, in_world
from avp.recordings.sampling import sample
from avp.recordings.world import (
    METRES,
    World,
    as_vector,
    axis_vector,
    check_units_without_people,
    check_up_without_people,
    is_tied_to_a_camera,
    nearest_axis,
)

_log = logging.getLogger(__name__)

# Statures, in m. Units are a factor of ten apart, so a child is never taken for an adult in another.
_WALKING = (0.75, 2.3)  # from a toddler up; an adult in inches that are read as centimetres is below it
_POSSIBLE = (0.4, 3.0)  # where the unit is stated, from a newborn up
_ADULT = (1.35, 2.05)
_TYPICAL = 1.7
_FEWEST_SIGHTINGS = 3
_SOME, _MOST = 0.2, 0.6  # shares of the people in the views, that the calibration explains
_LEAN = np.cos(np.radians(15))  # of people as a whole, as on a treadmill: within this, an axis is up
_LEVEL = np.cos(np.radians(2))  # the same where the axes are a camera's, and level only by chance
_OFF_THE_FLOOR = 0.3  # m; an origin nearer to the floor is taken to be on it
#: Instants and cameras to look at, where the networks take about 0.2 s an image on one core.
_TO_SETTLE, _TO_CONFIRM = (10, 6), (5, 4)

#: Mistakes in writing a calibration, each with the way from the pose as read to the pose as meant.
_MISTAKES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "each translation is taken for the camera's centre. It must be t = -R centre": (
        lambda pose: rigid(pose[:3, :3], invert(pose)[:3, 3])
    ),
    "each camera's pose is inverted. The file mixes up camera-to-world and world-to-camera": invert,
}


def settled(recording: Recording, model: str = "full", device: str = "auto") -> Recording:
    """The recording in the world that its people show, from a few frames that are read for this alone."""
    if recording.simulated and recording.world.units_from == recording.world.up_from == "file":
        return recording  # avp wrote that file itself
    return in_world(recording, settle(recording, _glimpse(recording, model, device)))


def _glimpse(recording: Recording, model: str, device: str) -> Survey:
    """By seeking, so that it takes no longer for a long recording or a dome."""
    streams = [stream for stream in recording.streams if not stream.camera.position_sigma]
    instant_count, camera_count = _TO_SETTLE if recording.world.guessed else _TO_CONFIRM
    streams = streams[:: -(-len(streams) // camera_count) or 1]
    cameras = [stream.camera for stream in streams]
    if len(streams) < 2:
        return Survey(cameras, [], recording.fps)
    indices = [stream.index() for stream in streams]
    times = [index.stamps for index in indices]
    rate = instant_count / (max(each[-1] - each[0] for each in times) + 1 / recording.fps)
    stamps, rows = sample(replace(recording, streams=streams), times, rate)
    from avp.perception.estimator import PoseEstimator  # slow to import

    estimator = PoseEstimator(model, device) if recording.has_images else None
    instants: list[list[Observation]] = [[] for _ in stamps]
    for camera, index, column in zip(cameras, indices, rows.T, strict=True):
        present = np.flatnonzero(column >= 0)
        contents = index.excerpt(column[present].tolist())() if len(present) else ()
        for number, content in zip(present, contents, strict=True):
            if estimator and isinstance(content, np.ndarray):
                (content,) = estimator.estimate_apart([content])
            if isinstance(content, Detections):
                instants[number].append(Observation(stamps[number], camera, content))
    return Survey(cameras, [[views] for views in instants], recording.fps)


def settle(recording: Recording, survey: Survey) -> World:
    """What the people make of `recording.world`. An InputError asks for what they cannot settle."""
    old = recording.world
    fixed = [camera for camera in survey.cameras if not camera.position_sigma]
    survey = survey.with_cameras(fixed)
    people = measure_people(survey)
    if people.explained < _MOST:
        _check_conventions(survey, old, people)
    if len(people.statures) < _FEWEST_SIGHTINGS or people.explained < _SOME:
        check_units_without_people(recording.cameras, old)
        world = old
    else:
        world = _with_up(_with_units(old, float(np.median(people.statures))), old, people, survey)
    check_up_without_people([world.moved(camera, old) for camera in recording.cameras], world)
    if world.guessed:
        sources = {"--units": world.units_from, "--up": world.up_from}
        options = " and ".join(option for option, source in sources.items() if source == "guess")
        _log.warning("%s. The people in view cannot confirm that: give %s.", world.describe(), options)
    return world


def _check_conventions(survey: Survey, world: World, people: People) -> None:
    as_read = [World().moved(camera, world) for camera in survey.cameras]
    for cause, undo in _MISTAKES.items():
        meant = [replace(camera, T_world_camera=undo(camera.T_world_camera)) for camera in as_read]
        other = measure_people(survey.with_cameras(meant))
        if len(other.statures) >= _FEWEST_SIGHTINGS and other.explained > max(_MOST, 2 * people.explained):
            raise InputError(
                f"{world.path or 'tf'}: the cameras agree on the people in view only if {cause}."
            )


def _with_units(world: World, stature: float) -> World:
    size = stature / world.scale  # in the calibration's own units
    fitting = next((name for name in METRES if _WALKING[0] <= size * METRES[name] <= _WALKING[1]), None)
    if world.units_from == "guess" and fitting:
        world = replace(world, scale=METRES[fitting], units_from="people")
    elif world.units_from == "guess" or not _POSSIBLE[0] <= stature <= _POSSIBLE[1]:
        advice = (
            f"It seems to be in {fitting}: give --units {fitting}."
            if fitting
            else "Neither m, cm nor mm fits. Was the calibration board's size wrong? Give the metres in one "
            f"unit: --units {_TYPICAL / size:.3g} would make them {_TYPICAL} m tall."
        )
        raise InputError(
            f"{world.path or 'tf'}: with units of {world.scale:g} m, the people in view are {stature:.3g} m "
            f"tall. {advice}"
        )
    stature = size * world.scale
    if not _ADULT[0] <= stature <= _ADULT[1]:
        _log.warning(
            "The people in view are about %.2f m tall. If they are not, the scale of %s is wrong: "
            "--units %.3g would make them %g m tall.",
            *(stature, world.path or "tf", _TYPICAL / size, _TYPICAL),
        )
    return replace(world, stature=stature)


def _with_up(world: World, old: World, people: People, survey: Survey) -> World:
    """`world` has the right unit; the people and the survey are still in `old`."""
    growth = world.scale / old.scale
    cameras = [world.moved(camera, old) for camera in survey.cameras]
    grown = replace(people, joints=growth * people.joints, statures=growth * people.statures)
    upright = find_upright(grown, cameras)
    if upright is None:
        return world
    direction = upright.direction @ world.rotation
    axis, tied = axis_vector(nearest_axis(direction)), is_tied_to_a_camera(cameras, world)
    up = axis if direction @ axis > (_LEVEL if tied else _LEAN) else as_vector(direction)
    found = replace(world, up=up, up_from="people")
    if world.up_from == "guess":
        floor = float(np.median(upright.feet @ world.rotation @ up))
        return replace(found, lift=-floor) if (tied or up != axis) and abs(floor) > _OFF_THE_FLOOR else found
    if direction @ world.up < _LEAN:
        _log.warning(
            "%s is taken to be up, but the people stand along %s. If they are upright, give --up=%s.",
            *(world.up_name, found.up_name, found.up_name),
        )
    return world
