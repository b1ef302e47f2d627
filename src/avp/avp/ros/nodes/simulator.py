"""The simulated world: a Crazyflie to connect to, what its camera sees, and the truth to score against."""

import math
import warnings
from contextlib import ExitStack
from dataclasses import replace
from typing import Annotated

from avp_interfaces.msg import SkeletonArray
from geometry_msgs.msg import PoseStamped
from pydantic import Field

from avp.errors import InputError
from avp.geometry.camera import Camera, Intrinsics
from avp.ros import convert, names, qos
from avp.ros.camera_publisher import CameraPublisher
from avp.ros.diagnostics import Diagnostics, Meter, Status
from avp.ros.parameters import NodeSettings, declare
from avp.ros.run import AvpNode, run
from avp.ros.tf import TransformPublisher
from avp.sim.motion import MOST_PEOPLE, open_motion
from avp.sim.mount import camera_mount
from avp.sim.renderer import LARGEST_SIDE, Renderer

ROBOT = "drone1"
CAMERA = f"/{ROBOT}/camera"
TRUE_POSE = f"/sim/{ROBOT}/pose"


class Settings(NodeSettings):
    people: Annotated[int, Field(ge=0, le=MOST_PEOPLE)] = 2
    """How many people are in the room, from 0 to 10. A BVH file always holds one."""
    motion: str = "builtin"
    """still, builtin, or the path of a BVH file."""
    seed: Annotated[int, Field(ge=0)] = 0
    """Settles how the people look and move, and the noise in the drone's pose estimate."""
    port: Annotated[int, Field(ge=0, le=65535)] = 0
    """The simulated Crazyflie's UDP port on 127.0.0.1; 0 takes a free one."""
    width: Annotated[int, Field(ge=16, le=LARGEST_SIDE)] = 640
    """Pixels."""
    height: Annotated[int, Field(ge=16, le=LARGEST_SIDE)] = 480
    """Pixels."""
    field_of_view: Annotated[float, Field(ge=0.1, le=2.6)] = 1.4
    """Radians from the image's left edge to its right."""
    camera_pitch: Annotated[float, Field(ge=-math.pi / 2, le=math.pi / 2)] = 0.175
    """Radians by which the camera looks down."""
    frame_rate: Annotated[float, Field(ge=0.1, le=120)] = 15.0
    """Images a second."""
    image_noise: Annotated[float, Field(ge=0, le=50)] = 2.0
    """The sensor noise's standard deviation, in grey levels."""

    def check(self) -> None:
        open_motion(self.motion, self.people, self.seed)


class Simulator(AvpNode):
    publishes_images = True

    def __init__(self) -> None:
        with warnings.catch_warnings():  # importing cflib turns on every library's DeprecationWarning
            import cflib  # noqa: F401
        from avp.sim.crazyflie.server import SimulatedCrazyflie  # slow, and checking Settings needs none

        super().__init__("simulator")
        settings = declare(self, Settings)
        if self.get_parameter("use_sim_time").value:
            raise InputError("The simulator runs in real time, so it cannot follow use_sim_time.")
        self._motion = open_motion(settings.motion, settings.people, settings.seed)
        self._intrinsics = Intrinsics.from_field_of_view(
            settings.width, settings.height, settings.field_of_view
        )
        self._T_body_camera = camera_mount(settings.camera_pitch)
        with ExitStack() as opened:
            self._renderer = opened.enter_context(Renderer(settings.seed, settings.image_noise))
            self._drone = opened.enter_context(SimulatedCrazyflie(settings.port, settings.seed))
            self._opened = opened.pop_all()
        self.get_logger().info(f"The simulated Crazyflie is at {self._drone.uri}.")

        self._camera = CameraPublisher(self, CAMERA, names.optical_frame(ROBOT))
        self._true_people = self.create_publisher(SkeletonArray, names.TRUE_SKELETONS, qos.RELIABLE)
        self._true_poses = self.create_publisher(PoseStamped, TRUE_POSE, qos.RELIABLE)
        self._tf = TransformPublisher(self)
        self._tf.send_static(names.body_frame(ROBOT), names.optical_frame(ROBOT), self._T_body_camera)
        self._meter = Meter()
        Diagnostics(self, lambda: Status("Rendering", self._meter.read()))
        self._start = self.now()
        self.create_timer(1 / settings.frame_rate, self._expose)

    def close(self) -> None:
        self._opened.close()

    def _expose(self) -> None:
        stamp = self.now()
        T_world_body = self._drone.true_pose(stamp)
        people = replace(self._motion.at(stamp - self._start), stamp=stamp)
        image = self._renderer.render(
            Camera(CAMERA, self._intrinsics, T_world_body @ self._T_body_camera), people
        )

        self._true_poses.publish(convert.to_pose_stamped(stamp, T_world_body))
        self._true_people.publish(convert.to_skeleton_array(people))
        self._camera.publish(stamp, self._intrinsics, image)
        self._meter.count(self.now() - stamp)


def main() -> None:
    run(Simulator)
