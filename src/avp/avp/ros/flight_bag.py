"""A simulated flight's bag, as a `Flight` to score and as a video."""

from collections.abc import Callable, Iterable
from itertools import groupby
from pathlib import Path

import numpy as np

from avp.errors import InputError
from avp.geometry.camera import Camera
from avp.recordings.bag_reader import BagReader, Record
from avp.recordings.messages import (
    from_camera_info,
    from_image,
    from_pose,
    from_skeleton_array,
    from_stamp,
    from_transform,
)
from avp.recordings.overlay import OverlayVideo, View
from avp.recordings.scene_view import Stage
from avp.ros import names
from avp.sim.flight_summary import Flight, Moment

_IMAGES = "/camera/image_raw"
_GAP = np.full((1, 3), np.nan)  # between two robots' trails, where no line is drawn


def read_flight(bag: BagReader) -> Flight:
    """It lasts from when the first drone has taken off until the last begins to land."""
    owners = {topic.split("/")[-2] for topic in bag.counts}
    poses = {
        robot: {_stamp(record): from_pose(record.message.pose) for record in bag.messages(topic)}
        for robot in sorted(owners)
        if bag.counts.get(topic := names.true_pose(robot))
    }
    truths, estimates = (
        sorted(
            (from_skeleton_array(record.message) for record in bag.messages(topic)),
            key=lambda people: people.stamp,
        )
        for topic in (names.TRUE_SKELETONS, names.SKELETONS)
    )
    moments = [
        Moment(people, {robot: known[people.stamp] for robot, known in poses.items()})
        for people in truths
        if poses and all(people.stamp in known for known in poses.values())
    ]
    if not moments:
        raise InputError(
            f"The bag has no {names.TRUE_SKELETONS} and {names.true_pose('drone1')}, so it is not the "
            "simulator's."
        )
    spans = [span for robot in poses if (span := _time_flown(bag, robot, moments))]
    if not spans:
        raise InputError("There is nothing to score: no drone finished taking off.")
    return Flight(moments, estimates, min(start for start, _ in spans), max(end for _, end in spans))


def _time_flown(bag: BagReader, robot: str, moments: list[Moment]) -> tuple[float, float] | None:
    states = [(record.received, record.message.data) for record in bag.messages(f"/{robot}/state")]
    start = next((received for received, state in states if state == "flying"), None)
    if start is None:
        return None
    later = (received for received, state in states if received > start and state != "flying")
    # A robot whose node died never said that it was landing.
    aloft = max((moment.people.stamp for moment in moments if robot in moment.airborne), default=start)
    return start, next(later, aloft)


def image_topics(bag: BagReader) -> dict[str, str]:
    """The topics that hold images, each with the name of the drone or the fixed camera that took them."""
    topics = sorted(topic for topic, count in bag.counts.items() if count and topic.endswith(_IMAGES))
    return {topic: topic.removesuffix(_IMAGES).lstrip("/") for topic in topics}


def write_video(bag: BagReader, flight: Flight, path: Path, on_image: Callable[[], None]) -> None:
    """The estimates over each camera's images, beside a 3d view with the drones' trails.

    They are projected through the cameras' true poses, so their error in the world shows as it is.
    """
    owners = image_topics(bag)
    mounted = _mounted_cameras(bag, owners.values())
    stamps = np.array([moment.people.stamp for moment in flight.moments])
    trails = np.array([[pose[:3, 3] for pose in moment.robots.values()] for moment in flight.moments])
    fixed = [camera.position for camera in mounted if camera.name not in flight.moments[0].robots]
    stage = Stage.around(np.vstack([*trails, *fixed]), [each.people for each in flight.moments], floor=0.0)

    def moment_of(record: Record) -> int:
        on_image()
        return min(int(np.searchsorted(stamps, _stamp(record))), len(stamps) - 1)

    written = -1
    with OverlayVideo(path, round(1 / float(np.median(np.diff(stamps)))), stage) as video:
        for index, records in groupby(bag.messages(*owners), moment_of):
            moment = flight.moments[index]
            if index <= written or not moment.airborne:
                continue
            images = {owners[record.topic]: from_image(record.message) for record in records}
            views = [View(_placed(camera, moment), images.get(camera.name)) for camera in mounted]
            trail = np.vstack([part for one in trails[: index + 1].swapaxes(0, 1) for part in (one, _GAP)])
            written, stamp = index, moment.people.stamp
            video.write(views, flight.estimate_at(stamp), caption=_caption(flight, stamp), trail=trail)


def _mounted_cameras(bag: BagReader, owners: Iterable[str]) -> list[Camera]:
    """Each with its pose on its drone, or in the world."""
    mounts = {
        stamped.child_frame_id: from_transform(stamped.transform)
        for record in bag.messages("/tf_static")
        for stamped in record.message.transforms
    }
    cameras = [
        Camera(owner, from_camera_info(info.message), mounts[frame])
        for owner in owners
        if (info := next(bag.messages(f"/{owner}/camera/camera_info"), None))
        and (frame := names.optical_frame(owner)) in mounts
    ]
    if not cameras:
        raise InputError(
            "There is no video to make: the bag lacks the camera's images, calibration or mount."
        )
    return cameras


def _placed(camera: Camera, moment: Moment) -> Camera:
    T_world_parent = moment.robots.get(camera.name, np.eye(4))
    return Camera(camera.name, camera.intrinsics, T_world_parent @ camera.T_world_camera)


def _stamp(record: Record) -> float:
    return from_stamp(record.message.header.stamp)


def _caption(flight: Flight, stamp: float) -> str:
    if stamp < flight.start:
        return "Simulated: taking off"
    return "Simulated: landing" if stamp > flight.end else f"Simulated: {stamp - flight.start:.1f} s"
