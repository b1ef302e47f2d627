"""A simulated flight's bag, as a `Flight` to score and as a video."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from avp.errors import InputError
from avp.geometry.camera import Camera
from avp.recordings.bag_reader import BagReader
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
from avp.ros.nodes.simulator import CAMERA, ROBOT, TRUE_POSE
from avp.sim.flight_summary import Flight, Moment

IMAGES = f"{CAMERA}/image_raw"
_STATE = f"/{ROBOT}/state"


def read_flight(bag: BagReader) -> Flight:
    poses = {
        from_stamp(record.message.header.stamp): from_pose(record.message.pose)
        for record in bag.messages(TRUE_POSE)
    }
    truths, estimates = (
        sorted(
            (from_skeleton_array(record.message) for record in bag.messages(topic)),
            key=lambda people: people.stamp,
        )
        for topic in (names.TRUE_SKELETONS, names.SKELETONS)
    )
    moments = [Moment(people, {ROBOT: poses[people.stamp]}) for people in truths if people.stamp in poses]
    if not moments:
        raise InputError(
            f"The bag has no {names.TRUE_SKELETONS} and {TRUE_POSE}, so it is not the simulator's."
        )
    states = [(record.received, record.message.data) for record in bag.messages(_STATE)]
    start = next((received for received, state in states if state == "flying"), None)
    if start is None:
        raise InputError("There is nothing to score: the drone never finished taking off.")
    later = (received for received, state in states if received > start and state != "flying")
    return Flight(moments, estimates, start, next(later, moments[-1].people.stamp))


def write_video(bag: BagReader, flight: Flight, path: Path, on_image: Callable[[], None]) -> None:
    """The estimates over the camera's images, beside a 3d view with the drone's trail.

    They are projected through the camera's true pose, so their error in the world shows as it is.
    """
    info = next(bag.messages(f"{CAMERA}/camera_info"), None)
    mounts = [
        from_transform(stamped.transform)
        for record in bag.messages("/tf_static")
        for stamped in record.message.transforms
        if stamped.child_frame_id == names.optical_frame(ROBOT)
    ]
    if info is None or not mounts or not bag.counts.get(IMAGES):
        raise InputError(
            "There is no video to make: the bag lacks the camera's images, calibration or mount."
        )
    intrinsics = from_camera_info(info.message)

    stamps = [moment.people.stamp for moment in flight.moments]
    index_at = {stamp: index for index, stamp in enumerate(stamps)}
    trail = np.array([moment.robots[ROBOT][:3, 3] for moment in flight.moments])
    stage = Stage.around(trail, [moment.people for moment in flight.moments], floor=0.0)
    with OverlayVideo(path, round(1 / float(np.median(np.diff(stamps)))), stage) as video:
        for record in bag.messages(IMAGES):
            on_image()
            index = index_at.get(from_stamp(record.message.header.stamp))
            if index is None or not flight.moments[index].airborne:
                continue
            stamp = stamps[index]
            camera = Camera(ROBOT, intrinsics, flight.moments[index].robots[ROBOT] @ mounts[0])
            view = View(camera, from_image(record.message))
            video.write(
                [view], flight.estimate_at(stamp), caption=_caption(flight, stamp), trail=trail[: index + 1]
            )


def _caption(flight: Flight, stamp: float) -> str:
    if stamp < flight.start:
        return "Simulated: taking off"
    return "Simulated: landing" if stamp > flight.end else f"Simulated: {stamp - flight.start:.1f} s"
