"""An offline flight, written as the bag that `record:=` would leave of it."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.serialization import serialize_message
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from avp.files import atomic_folder
from avp.fusion.observation import Observation
from avp.geometry.skeleton import Skeletons
from avp.recordings.bag_writer import BagWriter, require_room_for_bag
from avp.robots.robot import Telemetry
from avp.ros import convert, markers, names
from avp.ros.images import to_image
from avp.ros.nodes.recorder import message_definition
from avp.ros.tf import to_transform_stamped
from avp.sim.flight.loop import Simulation, team_for
from avp.sim.flight.setup import Setup
from avp.sim.flight_summary import Flight, Moment
from avp.sim.motion import Motion


def record_flight(
    folder: Path,
    motion: Motion,
    policy: str,
    seconds: float,
    setup: Setup,
    seed: int = 0,
    advance: Callable[[float], None] = lambda seconds: None,
    images: bool = True,
) -> Flight:
    """From take-off to landing. `folder` must be new or empty, and appears whole or not at all."""
    require_room_for_bag(folder)
    team = team_for(policy, setup, seed)
    with atomic_folder(folder) as partial:
        inner = partial / "flight"  # the bag's file is named after its folder, and must not be hidden
        with (
            closing(BagWriter(inner, message_definition)) as bag,
            Simulation(motion, setup, seed, _Topics(bag, setup, images)) as simulation,
        ):
            for _ in range(round(seconds / setup.period)):
                simulation.follow(team, setup.period)
                advance(setup.period)
            simulation.land()
        for file in list(inner.iterdir()):
            file.rename(partial / file.name)
        inner.rmdir()
    return simulation.flight()


class _Topics:
    """A `Listener` that publishes into a bag."""

    def __init__(self, bag: BagWriter, setup: Setup, images: bool) -> None:
        self._bag, self._images = bag, images
        self._topics: set[str] = set()
        self._states: dict[str, str] = {}
        placed = [(names.body_frame(robot), robot, setup.mount) for robot in setup.robots]
        placed += [(names.WORLD, _owner(camera.name), camera.T_world_camera) for camera in setup.fixed]
        mounts = [
            to_transform_stamped(0.0, parent, names.optical_frame(owner), pose)
            for parent, owner, pose in placed
        ]
        self._write(0.0, "/tf_static", TFMessage(transforms=mounts), latched=True)
        boxes = [markers.obstacle_marker(*numbered) for numbered in enumerate(setup.limits.obstacles)]
        self._write(0.0, names.MARKERS, markers.snapshot([markers.fence_marker(setup.limits.fence), *boxes]))

    def reported(self, now: float, robot: str, telemetry: Telemetry) -> None:
        stamp, pose = telemetry.stamp, telemetry.pose
        moved = to_transform_stamped(stamp, names.WORLD, names.body_frame(robot), pose)
        self._write(now, f"/{robot}/pose", convert.to_pose_stamped(stamp, pose))
        self._write(now, "/tf", TFMessage(transforms=[moved]))

    def noted(self, now: float, moment: Moment) -> None:
        self._write(now, names.TRUE_SKELETONS, convert.to_skeleton_array(moment.people))
        for robot, pose in moment.robots.items():
            self._write(now, names.true_pose(robot), convert.to_pose_stamped(moment.people.stamp, pose))
            if (state := moment.states[robot]) != self._states.get(robot):
                self._states[robot] = state
                self._write(now, f"/{robot}/state", String(data=state), latched=True)

    def fused(self, now: float, view: Observation, image: np.ndarray | None, skeletons: Skeletons) -> None:
        owner = _owner(view.camera.name)
        header = convert.to_header(view.stamp, names.optical_frame(owner))
        info = convert.to_camera_info(header, view.camera.intrinsics)
        self._write(now, f"/{owner}/camera/camera_info", info, latched=True)
        if image is not None and self._images:
            self._write(now, f"/{owner}/camera/image_raw", to_image(header, image))
        self._write(now, f"/{owner}/camera/poses", convert.to_detection_array(header, info, view.detections))
        self._write(now, names.SKELETONS, convert.to_skeleton_array(skeletons))

    def _write(self, now: float, topic: str, message: Any, latched: bool = False) -> None:
        if topic not in self._topics:
            self._topics.add(topic)
            package = type(message).__module__.split(".")[0]
            self._bag.add_topic(topic, f"{package}/msg/{type(message).__name__}", latched)
        # Fast DDS leaves room for the alignment of an empty array, which it does not send.
        self._bag.write(topic, round(now * 1e9), self._bag.trimmed(topic, serialize_message(message)))


def _owner(camera: str) -> str:
    return camera.removesuffix("/camera").strip("/")
