"""Publishes /avp/markers: the tracked people, the cameras, their planned views, the fence and obstacles."""

import time
from itertools import zip_longest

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
from avp.ros.clock import wall_timer
from avp.ros.names import MARKERS, SKELETONS
from avp.ros.parameters import NodeSettings, declare
from avp.ros.run import AvpNode, run
from avp.ros.tf import TransformListener

_PERIOD = 0.1  # s between messages
_STALE = 2.0  # s without skeletons or a plan, after which drawing the last would mislead


class Settings(NodeSettings):
    cameras: list[str] = []
    """The namespaces of the cameras to draw, such as /drone1/camera. Each has `camera_info`."""
    robots: list[str] = []
    """Those of the robots that carry the first of these cameras. Each has `planned_view`."""
    fence: list[float] = []
    """m: xmin, ymin, zmin, xmax, ymax, zmax. Empty draws none."""
    obstacles: list[float] = []
    """The same six numbers for each box."""

    def check(self) -> None:
        if len(self.robots) > len(self.cameras):
            raise InputError(f"cameras needs one for each of the robots {self.robots}.")
        self.boxes()

    def boxes(self) -> list[Marker]:
        starts = range(0, len(self.obstacles), 6)
        drawn = [markers.obstacle_marker(at // 6, _box(self.obstacles[at : at + 6])) for at in starts]
        return [markers.fence_marker(_box(self.fence)), *drawn] if self.fence else drawn


def _box(corners: list[float]) -> Fence:
    return Fence(np.array(corners[:3]), np.array(corners[3:]))


class _CameraDrawing:
    """One camera's frustum, at its pose and at the pose that is planned for it."""

    def __init__(self, node: Node, number: int, namespace: str, robot: str | None) -> None:
        self._node = node
        self._number = number
        self._name = namespace.removesuffix("/camera").strip("/")
        self._frame = ""
        self._lines: list[Point] = []
        self._plan: np.ndarray | None = None
        self._info = node.create_subscription(CameraInfo, f"{namespace}/camera_info", self._learn, qos.SENSOR)
        self._plan_heard = 0.0
        if robot:
            node.create_subscription(PoseStamped, f"{robot}/planned_view", self._note_plan, qos.LATCHED)

    def markers(self, tf: TransformListener) -> list[Marker]:
        pose = tf.lookup(self._frame) if self._lines else None
        if pose is None:
            return []
        drawn = markers.camera_markers(self._number, self._name, self._lines, pose)
        if self._plan is not None and time.monotonic() - self._plan_heard < _STALE:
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
        self._plan, self._plan_heard = from_pose(plan.pose), time.monotonic()


class Markers(AvpNode):
    def __init__(self) -> None:
        super().__init__("markers")
        settings = declare(self, Settings)
        self._boxes = settings.boxes()
        carried = zip_longest(settings.cameras, settings.robots)
        self._cameras = [_CameraDrawing(self, number, *pair) for number, pair in enumerate(carried)]
        self._tf = TransformListener(self)
        self._people = SkeletonArray()
        self._people_heard = time.monotonic()
        self._publisher = self.create_publisher(MarkerArray, MARKERS, qos.RELIABLE)
        self.create_subscription(SkeletonArray, SKELETONS, self._note_people, qos.SENSOR)
        wall_timer(self, _PERIOD, self._publish)

    def _note_people(self, people: SkeletonArray) -> None:
        self._people, self._people_heard = people, time.monotonic()

    def _publish(self) -> None:
        if not self._publisher.get_subscription_count():
            return
        drawn = self._boxes + [marker for camera in self._cameras for marker in camera.markers(self._tf)]
        if time.monotonic() - self._people_heard < _STALE:
            drawn += markers.people_markers(from_skeleton_array(self._people))
        self._publisher.publish(markers.snapshot(drawn))


def main() -> None:
    run(Markers)
