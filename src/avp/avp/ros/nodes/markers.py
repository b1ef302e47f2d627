"""Publishes /avp/markers: the tracked people, the cameras, their planned views and the fence."""

import posixpath
import time

import numpy as np
from avp_interfaces.msg import SkeletonArray
from geometry_msgs.msg import Point, PoseStamped
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo
from visualization_msgs.msg import Marker, MarkerArray

from avp.errors import InputError
from avp.geometry.fence import Fence
from avp.recordings.messages import from_camera_info, from_pose, from_skeleton_array
from avp.ros import markers, qos
from avp.ros.names import MARKERS, SKELETONS
from avp.ros.parameters import NodeSettings, declare
from avp.ros.run import AvpNode, run
from avp.ros.tf import TransformListener

_PERIOD = 0.1  # s between messages
_STALE = 2.0  # s without skeletons, after which drawing the last ones would mislead


class Settings(NodeSettings):
    cameras: list[str] = []
    """The namespaces of the cameras to draw, such as /drone1/camera. Each has `camera_info`."""
    fence: list[float] = []
    """m: xmin, ymin, zmin, xmax, ymax, zmax. Empty draws none."""

    def check(self) -> None:
        self.box()

    def box(self) -> Fence | None:
        return Fence(np.array(self.fence[:3]), np.array(self.fence[3:])) if self.fence else None


class _CameraDrawing:
    """One camera's frustum, at its pose and at the pose that is planned for it."""

    def __init__(self, node: Node, number: int, namespace: str) -> None:
        self._node = node
        self._number = number
        self._name = namespace.removesuffix("/camera").strip("/")
        self._frame = ""
        self._lines: list[Point] = []
        self._plan: np.ndarray | None = None
        self._info = node.create_subscription(CameraInfo, f"{namespace}/camera_info", self._learn, qos.SENSOR)
        plans = posixpath.join(posixpath.dirname(namespace), "planned_view")
        node.create_subscription(PoseStamped, plans, self._note_plan, qos.LATCHED)

    def markers(self, tf: TransformListener) -> list[Marker]:
        pose = tf.lookup(self._frame) if self._lines else None
        if pose is None:
            return []
        drawn = markers.camera_markers(self._number, self._name, self._lines, pose)
        if self._plan is not None:
            drawn.append(markers.plan_marker(self._number, self._lines, self._plan))
        return drawn

    def _learn(self, info: CameraInfo) -> None:
        try:
            self._lines = markers.frustum(from_camera_info(info))
        except InputError as error:
            self._node.get_logger().warning(f"Not drawing {self._name}: {error}", throttle_duration_sec=10)
            return
        self._frame = info.header.frame_id
        self._node.destroy_subscription(self._info)  # it repeats with every image

    def _note_plan(self, plan: PoseStamped) -> None:
        self._plan = from_pose(plan.pose)


class Markers(AvpNode):
    def __init__(self) -> None:
        super().__init__("markers")
        settings = declare(self, Settings)
        self._fence = [markers.fence_marker(fence)] if (fence := settings.box()) else []
        self._cameras = [_CameraDrawing(self, *numbered) for numbered in enumerate(settings.cameras)]
        self._tf = TransformListener(self)
        self._people = SkeletonArray()
        self._people_heard = time.monotonic()
        self._publisher = self.create_publisher(MarkerArray, MARKERS, qos.RELIABLE)
        self.create_subscription(SkeletonArray, SKELETONS, self._note_people, qos.SENSOR)
        self.create_timer(_PERIOD, self._publish)

    def _note_people(self, people: SkeletonArray) -> None:
        self._people, self._people_heard = people, time.monotonic()

    def _publish(self) -> None:
        if not self._publisher.get_subscription_count():
            return
        drawn = self._fence + [marker for camera in self._cameras for marker in camera.markers(self._tf)]
        if time.monotonic() - self._people_heard < _STALE:
            drawn += markers.people_markers(from_skeleton_array(self._people))
        self._publisher.publish(markers.snapshot(drawn))


def main() -> None:
    run(Markers)
