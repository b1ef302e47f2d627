"""The world that a recorded flight met: its people, its camera and its detector. No truth is read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from heapq import merge
from itertools import islice, repeat
from pathlib import Path

import numpy as np

from avp.errors import InputError
from avp.fusion.feedback import predicted_keypoints
from avp.fusion.observation import Observation
from avp.geometry.camera import Camera
from avp.geometry.fence import Fence
from avp.geometry.skeleton import pelvis
from avp.geometry.transforms import rigid
from avp.perception.detections import Detections
from avp.perception.estimator import Frame, PoseEstimator
from avp.recordings.bag import open_bag
from avp.recordings.bag_floor import resting_floor
from avp.recordings.bag_reader import BagReader
from avp.recordings.layout import is_bag
from avp.recordings.messages import MARKERS, from_point, from_stamp
from avp.recordings.recording import Content, Stream
from avp.recordings.transform_tree import TransformTree
from avp.sim.captured import Clip, PlayedMotion
from avp.sim.flight.setup import FASTEST_CAMERA, LONGEST_DELAY, Setup
from avp.sim.room import TAKEOFF_SPOTS
from avp.sim.vectors import UP, frame
from avp.training.flight.world import World
from avp.training.flight_bags_errors import measured_errors
from avp.training.flight_bags_motion import FPS, Hindsight, steady_cast

LONGEST_BAG = 3600.0  # s; eight batteries' worth
_FIRST_MESSAGES = 500  # of a topic: enough to show its frames, its delay or the fence
_ROOM_AROUND = 2.5  # m around the people, where the bag shows no fence
_FLATTEST_FENCE = 0.3  # m; a flatter one is a ground robot's


def is_flight_bag(path: Path) -> bool:
    """Whether it is a bag in which a camera moves."""
    with suppress(InputError, OSError):
        if is_bag(path):
            with BagReader(path) as bag:
                return _has_moving_camera(bag)
    return False


def world_from_bag(path: Path, advance: Callable[[float, float], None]) -> World:
    """`advance` is told how many views are done, and of how many. The same bag gives the same world."""
    recording = open_bag(path, None, 1, keypoints_first=True)
    moving = [stream for stream in recording.streams if stream.camera_at]
    if not moving:
        raise InputError(f"{path} is not the bag of a flight: none of its cameras moves.")
    stamps = [stream.index().stamps for stream in recording.streams]
    if (seconds := float(np.ptp(np.concatenate(stamps)))) > LONGEST_BAG:
        raise InputError(
            f"The stamps in {path} span {seconds:.0f} s. Training reads up to {LONGEST_BAG:.0f} s."
        )

    own_stamps = moving[0].index().stamps
    flown = [moving[0].posed(stamp) for stamp in own_stamps]
    floor = resting_floor(moving)
    hindsight, views = Hindsight(floor), []
    for view in _views(recording.streams, PoseEstimator() if recording.has_images else None, hindsight):
        views.append(view)
        hindsight.add(view)
        advance(len(views), sum(map(len, stamps)))
    frames = hindsight.finish()
    if (joints := steady_cast(frames)) is None:
        raise InputError(f"Nobody is in view for long enough in {path}, so it has no motion to train on.")

    # What puts the floor at z = 0. Where the drone did not show it, the people's feet do.
    rise = (Clip(joints, FPS).joints - joints)[0, 0, 0] if floor is None else -floor * UP
    fixed = [_raised(stream.camera, rise) for stream in recording.streams if not stream.camera_at]
    usual = Setup()
    with BagReader(path) as bag:
        delay, fence = _delay(bag, moving[0].camera.name), _recorded_fence(bag, rise)
    setup = Setup(
        limits=replace(usual.limits, fence=fence or _fence_around(flown, joints, usual.limits.fence)),
        starts=TAKEOFF_SPOTS[: len(moving)],
        lens=moving[0].camera.intrinsics,
        mount=rigid(_mounting(flown), usual.mount[:3, 3]),
        frame_rate=float(np.clip(1 / np.median(np.diff(own_stamps)), 1, FASTEST_CAMERA))
        if len(flown) > 1
        else 1,
        delay=usual.delay if delay is None else delay,
        fixed=fixed,
        errors=measured_errors(views, frames, floor),
    )
    return World(
        path.name, PlayedMotion(joints + rise, FPS), (len(joints) - 1) / FPS, setup, recording.simulated
    )


def _has_moving_camera(bag: BagReader) -> bool:
    tree = TransformTree()
    for topic in ("/tf_static", "/tf"):
        if bag.types.get(topic) == "tf2_msgs/msg/TFMessage":
            for record in islice(bag.messages(topic), _FIRST_MESSAGES):
                tree.add(record.message, static=topic == "/tf_static")
    infos = (topic for topic, kind in bag.types.items() if kind == "sensor_msgs/msg/CameraInfo")
    return any(
        tree.moves(record.message.header.frame_id)
        for topic in infos
        for record in islice(bag.messages(topic), 1)
    )


def _views(
    streams: Sequence[Stream], estimator: PoseEstimator | None, known: Hindsight
) -> Iterator[Observation]:
    """All cameras' views in order of stamp. Images go through the networks, as they would have in flight."""

    def lazily(stream: Stream) -> Iterator[tuple[tuple[float, Callable[[], Content]], Stream]]:
        with closing(stream.frames()) as frames:
            yield from zip(frames, repeat(stream))

    for (stamp, read), stream in merge(*map(lazily, streams), key=lambda each: each[0][0]):
        camera, content = stream.posed(stamp), read()
        if not isinstance(content, Detections):
            assert estimator is not None
            predicted = predicted_keypoints(known.tracker.skeletons(), camera, stamp)
            moving = camera if stream.camera_at else None
            content = estimator.estimate([Frame(camera.name, stamp, content, predicted, moving=moving)])[0]
        yield Observation(stamp, camera, content)


def _mounting(flown: Sequence[Camera]) -> np.ndarray:
    """`R_body_camera`. A drone tilts every way in turn, so the camera's usual attitude is its mount's."""
    up = np.median([UP @ camera.rotation for camera in flown], axis=0)
    return frame(up, np.cross(up, [0.0, 0.0, 1.0])).T


def _raised(camera: Camera, rise: np.ndarray) -> Camera:
    return replace(camera, T_world_camera=rigid(camera.rotation, camera.position + rise))


def _delay(bag: BagReader, camera: str) -> float | None:
    """From exposure until the poses were recorded. None if the recorder had another clock."""
    records = islice(bag.messages(f"/{camera}/poses"), _FIRST_MESSAGES)
    delays = [record.received - from_stamp(record.message.header.stamp) for record in records]
    return round(float(np.median(delays)), 3) if delays and 0 <= np.median(delays) <= LONGEST_DELAY else None


def _recorded_fence(bag: BagReader, rise: np.ndarray) -> Fence | None:
    """As it was drawn."""
    if bag.types.get(MARKERS) != "visualization_msgs/msg/MarkerArray":
        return None
    for record in islice(bag.messages(MARKERS), _FIRST_MESSAGES):
        for marker in record.message.markers:
            if marker.ns == "fence" and marker.points:
                corners = np.array([from_point(point) for point in marker.points]) + rise
                usable = np.ptp(corners, axis=0).min() > _FLATTEST_FENCE
                return Fence(corners.min(axis=0), corners.max(axis=0)) if usable else None
    return None


def _fence_around(flown: Sequence[Camera], joints: np.ndarray, usual: Fence) -> Fence:
    people = pelvis(joints)[..., :2].reshape(-1, 2)
    places = np.vstack(
        [[camera.position[:2] for camera in flown], people - _ROOM_AROUND, people + _ROOM_AROUND]
    )
    return Fence(np.append(places.min(axis=0), usual.low[2]), np.append(places.max(axis=0), usual.high[2]))
