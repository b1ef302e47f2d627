"""Passes a base's own odometry, scan and tf on to its driver."""

import math

import numpy as np
from avp_interfaces.msg import DetectionArray
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import Odometry as OdometryMessage
from rclpy.node import Node
from sensor_msgs.msg import LaserScan

from avp.geometry.transforms import invert
from avp.recordings.messages import from_stamp
from avp.robots.ground.drive import Odometry
from avp.robots.ground.driver import STALE_AFTER, Driver
from avp.robots.ground.scan import Scan
from avp.ros import convert, names, qos
from avp.ros.ground_settings import GroundSettings
from avp.ros.tf import TransformListener, TransformPublisher


class GroundSensors:
    """The base's pose is tf's, as the camera's is. A filter may put it elsewhere than the odometry does."""

    def __init__(self, node: Node, settings: GroundSettings, camera: str, driver: Driver) -> None:
        self.transforms = TransformListener(node)
        self.base_frame = ""
        self._driver = driver
        self._map_frame = settings.map_frame.lstrip("/")
        #: By the driver's name for an input: where to look when it is missing.
        self.hints = {
            "odometry": f"Check {settings.odom_topic}, and that its clock agrees with this machine's.",
            "scan": f"Check {settings.scan_topic}, and that its clock agrees with this machine's.",
            "camera": f"Check the images and camera_info in {camera}, and their frame in tf.",
            "tracker": f"Check {names.SKELETONS}.",
        }
        self._usual_hints = dict(self.hints)
        if self._map_frame != names.WORLD:
            # As a child, map leaves the robot's own tree as it is.
            self._tie = TransformPublisher(node)
            self._tie.send_static(self._map_frame, names.WORLD, np.eye(4))
        self._poses = node.create_publisher(PoseStamped, "pose", qos.RELIABLE)
        node.create_subscription(OdometryMessage, settings.odom_topic, self._on_odometry, qos.SENSOR)
        node.create_subscription(LaserScan, settings.scan_topic, self._on_scan, qos.SENSOR)
        node.create_subscription(DetectionArray, f"{camera}/poses", self._on_view, qos.SENSOR)

    def _on_odometry(self, message: OdometryMessage) -> None:
        stamp, twist = from_stamp(message.header.stamp), message.twist.twist
        self.base_frame = message.child_frame_id
        pose = self._locate("odometry", self.base_frame, stamp)
        if pose is not None and np.isfinite([twist.linear.x, twist.linear.y, twist.angular.z]).all():
            velocity = pose[:2, :2] @ [twist.linear.x, twist.linear.y]
            self._driver.moved(Odometry(stamp, pose, velocity, twist.angular.z))
            self._poses.publish(convert.to_pose_stamped(stamp, pose))

    def _on_scan(self, message: LaserScan) -> None:
        stamp = from_stamp(message.header.stamp)
        if (pose := self._locate("scan", message.header.frame_id, stamp)) is not None:
            ranges = np.array(message.ranges, dtype=float)
            angles = message.angle_min + message.angle_increment * np.arange(len(ranges))
            limits = message.range_min, message.range_max
            self._driver.scanned(Scan.from_ranges(stamp, pose, angles, ranges, limits))

    def _on_view(self, view: DetectionArray) -> None:
        base, camera = (self.transforms.lookup(frame) for frame in (self.base_frame, view.header.frame_id))
        if base is not None and camera is not None:
            x, y = (invert(base) @ camera)[:2, 2]
            self._driver.camera_yaw = math.atan2(y, x)

    def _locate(self, source: str, frame: str, stamp: float) -> np.ndarray | None:
        """At `stamp` or, as a message can overtake tf, at the newest time if that is recent."""
        lookup = self.transforms.lookup
        pose = lookup(frame, stamp)
        if pose is None and lookup(frame, stamp - STALE_AFTER["odometry"] / 2) is not None:
            pose = lookup(frame)
        self.hints[source] = self._usual_hints[source]
        if pose is None:
            self.hints[source] = (
                f"tf has no recent pose of its frame {frame!r} in {self._map_frame!r}. On a robot with no "
                "localisation, set map_frame to the odometry's frame."
            )
        return pose
