"""Tells a robot's safety layer what the rest of the graph knows."""

import posixpath
from collections.abc import Callable
from functools import partial

import numpy as np
from avp_interfaces.msg import DetectionArray, SkeletonArray
from geometry_msgs.msg import PoseStamped
from rclpy.node import Node

from avp.errors import InputError
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.recordings.messages import from_camera_info, from_point, from_skeleton_array, from_stamp
from avp.robots.surroundings import Surroundings
from avp.ros import names, qos
from avp.ros.robot_settings import RobotSettings
from avp.ros.tf import TransformListener


class SurroundingsFeed:
    """Passes on the people, where each camera of the team has looked, and where the other robots are."""

    def __init__(
        self,
        node: Node,
        settings: RobotSettings,
        surroundings: Surroundings,
        on_skeletons: Callable[[Skeletons], None],
        on_own_view: Callable[[], None],
        transforms: TransformListener | None = None,
    ) -> None:
        """`on_skeletons` must hand them to `surroundings`. A node that listens to tf passes its listener.

        `on_own_view` follows each image of the robot's own camera that has been searched for people.
        Skeletons alone do not show that this camera works, because the others keep them coming.
        """
        self._surroundings, self._on_own_view = surroundings, on_own_view
        self._transforms = transforms or TransformListener(node)
        self._logger = node.get_logger()
        self._own_camera = settings.camera or posixpath.join(node.get_namespace(), "camera")
        node.create_subscription(
            SkeletonArray, names.SKELETONS, lambda seen: on_skeletons(from_skeleton_array(seen)), qos.SENSOR
        )
        for camera in (self._own_camera, *settings.team_cameras):
            node.create_subscription(
                DetectionArray, f"{camera}/poses", partial(self._look, camera), qos.SENSOR
            )
        for robot in settings.teammates:
            node.create_subscription(PoseStamped, f"{robot}/pose", partial(self._locate, robot), qos.SENSOR)

    def _look(self, camera: str, view: DetectionArray) -> None:
        stamp, frame = from_stamp(view.header.stamp), view.header.frame_id
        pose = self._transforms.lookup(frame, stamp)
        # An image can overtake the pose at its stamp. It then shows that the camera works, but not where.
        if camera == self._own_camera and (pose is not None or self._transforms.lookup(frame) is not None):
            self._on_own_view()
        if pose is None:
            return
        try:
            self._surroundings.looked(stamp, Camera(camera, from_camera_info(view.camera_info), pose))
        except InputError as error:  # no other node's message may end a flight
            self._logger.warning(f"Ignoring a view of {camera}: {error}", throttle_duration_sec=10)

    def _locate(self, robot: str, message: PoseStamped) -> None:
        position = from_point(message.pose.position)
        if np.isfinite(position).all():
            self._surroundings.robot_at(robot, from_stamp(message.header.stamp), position)
