"""Bags as `record:=` leaves them, written without ROS."""

from pathlib import Path

import cv2
import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from avp.geometry.transforms import quaternion

_TYPES = get_typestore(Stores.ROS2_JAZZY)
for _name in ("Skeleton", "SkeletonArray", "Detection", "DetectionArray"):
    _text = (Path(__file__).parents[2] / f"src/avp_interfaces/msg/{_name}.msg").read_text()
    _TYPES.register(get_types_from_msg(_text, f"avp_interfaces/msg/{_name}"))


def _new(kind, *values):
    return _TYPES.types[kind.replace("/", "/msg/")](*values)


def _header(stamp, frame):
    return _new("std_msgs/Header", _new("builtin_interfaces/Time", *divmod(round(stamp * 1e9), 10**9)), frame)


def _info(stamp, camera):
    lens, region = camera.intrinsics, _new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    matrices = lens.distortion, lens.K.ravel(), np.eye(3).ravel(), np.zeros(12)
    head = _header(stamp, camera.name), lens.height, lens.width
    return _new("sensor_msgs/CameraInfo", *head, "plumb_bob", *matrices, 0, 0, region)


class Bag:
    """A context manager. A camera's name is its namespace and its frame."""

    def __init__(self, folder, storage=StoragePlugin.MCAP):
        self._writer, self._topics, self._clock = Writer(folder, version=8, storage_plugin=storage), {}, 0

    def __enter__(self):
        self._writer.open()
        return self

    def __exit__(self, *_):
        self._writer.close()

    def place(self, camera, stamp=None):
        """For good, or at one stamp."""
        shift = _new("geometry_msgs/Vector3", *camera.position)
        turn = _new("geometry_msgs/Quaternion", *quaternion(camera.T_world_camera))
        pose = _new("geometry_msgs/Transform", shift, turn)
        stamped = _new("geometry_msgs/TransformStamped", _header(stamp or 0, "map"), camera.name, pose)
        self._write("/tf_static" if stamp is None else "/tf", _new("tf2_msgs/TFMessage", [stamped]))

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
        kind = message.__msgtype__
        if topic not in self._topics:
            self._topics[topic] = self._writer.add_connection(topic, kind, typestore=_TYPES)
        self._clock += 1000  # unrelated to the stamps, as in a replay
        self._writer.write(self._topics[topic], self._clock, _TYPES.serialize_cdr(message, kind))
