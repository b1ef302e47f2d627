"""Bags as `record:=` and other recorders leave them, written without ROS."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from rosbags import rosbag1
from rosbags.rosbag2 import CompressionFormat, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from avp.geometry.transforms import quaternion

_TYPES = get_typestore(Stores.ROS2_JAZZY)
for _name in ("Skeleton", "SkeletonArray", "Detection", "DetectionArray"):
    _text = (Path(__file__).parents[2] / f"src/avp_interfaces/msg/{_name}.msg").read_text()
    _TYPES.register(get_types_from_msg(_text, f"avp_interfaces/msg/{_name}"))


ROS1 = "ros1"  # in place of a storage plugin


@cache
def _ros1_types():
    types = get_typestore(Stores.ROS1_NOETIC)
    types.register(
        get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage")
    )
    return types


def _new(kind, *values):
    return _TYPES.types[kind.replace("/", "/msg/")](*values)


def _header(stamp, frame):
    return _new("std_msgs/Header", _new("builtin_interfaces/Time", *divmod(round(stamp * 1e9), 10**9)), frame)


def _transform(pose, kind="Transform", shift="Vector3"):
    turn = _new("geometry_msgs/Quaternion", *quaternion(pose))
    return _new(f"geometry_msgs/{kind}", _new(f"geometry_msgs/{shift}", *pose[:3, 3]), turn)


def _info(stamp, camera):
    lens, region = camera.intrinsics, _new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    matrices = lens.distortion, lens.K.ravel(), np.eye(3).ravel(), np.zeros(12)
    head = _header(stamp, camera.name), lens.height, lens.width
    model = "equidistant" if lens.fisheye else "plumb_bob"
    return _new("sensor_msgs/CameraInfo", *head, model, *matrices, 0, 0, region)


class Bag:
    """A context manager. A camera's name is its namespace and its frame."""

    def __init__(self, path, storage=StoragePlugin.MCAP, compression=None):
        """`edit`, if set, may change each message, and returns its topic."""
        self._topics, self._clock, self._ros1, self.edit = {}, 0, storage == ROS1, None
        self._writer = rosbag1.Writer(path) if self._ros1 else Writer(path, version=8, storage_plugin=storage)
        if compression:
            self._writer.set_compression(compression, *[] if self._ros1 else [CompressionFormat.ZSTD])
        if self._ros1:
            self._writer.chunk_threshold = 20_000

    def __enter__(self):
        self._writer.open()
        return self

    def __exit__(self, *_):
        self._writer.close()

    def place(self, camera, stamp=None):
        """For good, or at one stamp."""
        self.link("map", camera.name, camera.T_world_camera, stamp)

    def link(self, parent, child, pose, stamp=None):
        stamped = _new("geometry_msgs/TransformStamped", _header(stamp or 0, parent), child, _transform(pose))
        self._write("/tf_static" if stamp is None else "/tf", _new("tf2_msgs/TFMessage", [stamped]))

    def pose(self, topic, stamp, pose, parent="map", child=None):
        """With a `child`, as odometry."""
        header, pose = _header(stamp, parent), _transform(pose, "Pose", "Point")
        if child is None:
            return self._write(topic, _new("geometry_msgs/PoseStamped", header, pose))
        still = _new("geometry_msgs/Twist", *[_new("geometry_msgs/Vector3", 0.0, 0.0, 0.0)] * 2)
        pose = _new("geometry_msgs/PoseWithCovariance", pose, np.zeros(36))
        twist = _new("geometry_msgs/TwistWithCovariance", still, np.zeros(36))
        return self._write(topic, _new("nav_msgs/Odometry", header, child, pose, twist))

    def image(self, stamp, camera, image, compressed=False, info=True):
        header, (height, width, _) = _header(stamp, camera.name), image.shape
        if info:
            self._write(f"/{camera.name}/camera_info", _info(stamp, camera))
        if compressed:
            data = cv2.imencode(".png", image[..., ::-1])[1].ravel()
            message = _new("sensor_msgs/CompressedImage", header, "png", data)
        else:
            message = _new("sensor_msgs/Image", header, height, width, "rgb8", 0, 3 * width, image.ravel())
        self._write(f"/{camera.name}/image_raw" + "/compressed" * compressed, message)

    def poses(self, stamp, camera, joints):
        """Exact detections of people with these (N, 17, 3) joints."""
        nothing, sigma = np.zeros(0, "f4"), np.full(17, 2, "f4")
        people = [
            _new("avp_interfaces/Detection", pixels.astype("f4").ravel(), sigma, 0.9, *[nothing] * 3)
            for pixels in camera.project(joints)
        ]
        info = _info(stamp, camera)
        self._write(f"/{camera.name}/camera_info", info)
        found = _new("avp_interfaces/DetectionArray", info.header, info, people, np.zeros(0, "i8"), nothing)
        self._write(f"/{camera.name}/poses", found)

    def truth(self, stamp, joints):
        rest = np.zeros(153), _new("geometry_msgs/Vector3", 0.0, 0.0, 0.0)
        people = [
            _new("avp_interfaces/Skeleton", number, [_new("geometry_msgs/Point", *j) for j in person], *rest)
            for number, person in enumerate(joints, 1)
        ]
        self._write("/sim/skeletons", _new("avp_interfaces/SkeletonArray", _header(stamp, "map"), people))

    def _write(self, topic, message):
        kind, types = message.__msgtype__, _ros1_types() if self._ros1 else _TYPES
        topic = self.edit(topic, message) if self.edit else topic
        if topic not in self._topics:
            self._topics[topic] = self._writer.add_connection(topic, kind, typestore=types)
        self._clock += 1000  # unrelated to the stamps, as in a replay
        data = _TYPES.serialize_cdr(message, kind)
        data = _TYPES.cdr_to_ros1(data, kind) if self._ros1 else data
        self._writer.write(self._topics[topic], self._clock, data)
