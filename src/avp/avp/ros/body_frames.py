"""Publishes people on /tf, as REP-155 names them."""

import math

import numpy as np
from geometry_msgs.msg import Quaternion, Transform, TransformStamped
from rclpy.node import Node
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage

from avp.geometry.skeleton import Skeletons
from avp.geometry.transforms import invert
from avp.recordings.body_frames import LINKS, link_poses
from avp.ros import convert, names
from avp.ros.tf import MOVING

_EARLY = 0.9  # of the period; or stamps that jitter around it would halve the rate
_RESTART = 1.0  # s by which stamps go back when a bag loops; a late view is less behind


class BodyFrames:
    """Everyone in one message, at most `rate` times a second of their stamps, and never if that is 0."""

    def __init__(self, node: Node, rate: float) -> None:
        self._publisher = node.create_publisher(TFMessage, "/tf", MOVING) if rate else None
        self._rate, self._last = rate, -math.inf

    def publish(self, people: Skeletons) -> None:
        if self._publisher is None or not len(people):
            return
        if not -_RESTART < people.stamp - self._last < _EARLY / self._rate:
            self._last = people.stamp
            self._publisher.publish(to_body_frames(people))


def to_body_frames(people: Skeletons) -> TFMessage:
    """Someone whose joints do not define every frame is left out."""
    transforms = []
    for track, poses in zip(people.ids.tolist(), link_poses(people.joints), strict=True):
        if not np.isfinite(poses).all():
            continue
        poses[1:] = invert(poses[0]) @ poses[1:]
        world, body = (convert.to_header(people.stamp, frame) for frame in (names.WORLD, f"body_{track}"))
        turns = Rotation.from_matrix(poses[:, :3, :3]).as_quat().tolist()
        for link, place, (x, y, z, w) in zip(LINKS, poses[:, :3, 3].tolist(), turns, strict=True):
            pose = Transform(translation=convert.to_vector(place), rotation=Quaternion(x=x, y=y, z=z, w=w))
            header = world if link == "body" else body
            transforms.append(
                TransformStamped(header=header, child_frame_id=f"{link}_{track}", transform=pose)
            )
    return TFMessage(transforms=transforms)
