"""What every simulator node has: people, the cameras that film them, and the truth to score against."""

import math
from dataclasses import replace
from typing import Annotated

import numpy as np
from avp_interfaces.msg import SkeletonArray
from geometry_msgs.msg import PoseStamped
from pydantic import Field
from rclpy.publisher import Publisher

from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import Skeletons
from avp.ros import convert, names, qos
from avp.ros.camera_publisher import CameraPublisher
from avp.ros.parameters import NodeSettings
from avp.ros.run import AvpNode
from avp.ros.tf import TransformPublisher
from avp.sim.motion import MOST_PEOPLE, open_motion
from avp.sim.renderer import LARGEST_SIDE, Renderer


class SceneSettings(NodeSettings):
    real_time = "the simulator runs in real time"

    people: Annotated[int, Field(ge=0, le=MOST_PEOPLE)] = 2
    """How many people are in the room, from 0 to 10. A BVH file always holds one."""
    motion: str = "builtin"
    """still, builtin, or the path of a BVH file."""
    seed: Annotated[int, Field(ge=0)] = 0
    """Settles how the people look and move, and the noise in each robot's pose estimate."""
    width: Annotated[int, Field(ge=16, le=LARGEST_SIDE)] = 640
    """Pixels."""
    height: Annotated[int, Field(ge=16, le=LARGEST_SIDE)] = 480
    """Pixels."""
    field_of_view: Annotated[float, Field(ge=0.1, le=2.6)] = 1.4
    """Radians from the image's left edge to its right."""
    camera_pitch: Annotated[float, Field(ge=-math.pi / 2, le=math.pi / 2)] = 0.175
    """Radians by which a robot's camera looks down."""
    frame_rate: Annotated[float, Field(ge=0.1, le=120)] = 15.0
    """Images a second."""
    image_noise: Annotated[float, Field(ge=0, le=50)] = 2.0
    """The sensor noise's standard deviation, in grey levels."""

    def check(self) -> None:
        open_motion(self.motion, self.people, self.seed)


class SimulatedScene:
    """Cameras go by their owner's name: that of `drone1` publishes under /drone1/camera."""

    def __init__(self, node: AvpNode, settings: SceneSettings) -> None:
        self.intrinsics = Intrinsics.from_field_of_view(
            settings.width, settings.height, settings.field_of_view
        )
        self.transforms = TransformPublisher(node)
        self._node = node
        self._motion = open_motion(settings.motion, settings.people, settings.seed)
        self._true_people = node.create_publisher(SkeletonArray, names.TRUE_SKELETONS, qos.RELIABLE)
        self._true_poses: dict[str, Publisher] = {}
        self._cameras: dict[str, CameraPublisher] = {}
        self.renderer = Renderer(settings.seed, settings.image_noise)
        self._start = node.now()

    def add_robot(self, name: str) -> None:
        self._true_poses[name] = self._node.create_publisher(PoseStamped, names.true_pose(name), qos.RELIABLE)

    def add_camera(self, owner: str, parent_frame: str, T_parent_camera: np.ndarray) -> None:
        frame = names.optical_frame(owner)
        self._cameras[owner] = CameraPublisher(self._node, f"/{owner}/camera", frame)
        self.transforms.send_static(parent_frame, frame, T_parent_camera)

    def people(self, stamp: float) -> Skeletons:
        return replace(self._motion.at(stamp - self._start), stamp=stamp)

    def publish_truth(self, people: Skeletons, robots: dict[str, np.ndarray]) -> None:
        """`robots` has each one's T_world_body at the people's stamp."""
        for name, T_world_body in robots.items():
            self._true_poses[name].publish(convert.to_pose_stamped(people.stamp, T_world_body))
        self._true_people.publish(convert.to_skeleton_array(people))

    def film(self, owner: str, T_world_camera: np.ndarray, people: Skeletons) -> None:
        image = self.renderer.render(Camera(owner, self.intrinsics, T_world_camera), people)
        self._cameras[owner].publish(people.stamp, self.intrinsics, image)

    def close(self) -> None:
        self.renderer.close()
