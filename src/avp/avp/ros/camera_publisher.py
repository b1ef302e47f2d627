"""A camera's two topics."""

import numpy as np
from rclpy.node import Node
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CameraInfo, Image

from avp.geometry.camera import Intrinsics
from avp.ros import convert, qos
from avp.ros.images import to_image


class CameraPublisher:
    def __init__(self, node: Node, namespace: str, frame: str, quality: QoSProfile = qos.SENSOR) -> None:
        self._frame = frame
        self._infos = node.create_publisher(CameraInfo, f"{namespace}/camera_info", qos.LATCHED)
        self._images = node.create_publisher(Image, f"{namespace}/image_raw", quality)

    def publish_info(self, stamp: float, intrinsics: Intrinsics) -> CameraInfo:
        info = convert.to_camera_info(convert.to_header(stamp, self._frame), intrinsics)
        self._infos.publish(info)
        return info

    def publish(self, stamp: float, intrinsics: Intrinsics, image: np.ndarray) -> None:
        self._images.publish(to_image(self.publish_info(stamp, intrinsics).header, image))
