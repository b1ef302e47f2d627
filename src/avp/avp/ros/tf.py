"""tf's two topics, without tf2_ros, which has no build on PyPI."""

from collections.abc import Callable

import numpy as np
from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.serialization import deserialize_message
from tf2_msgs.msg import TFMessage

from avp.recordings.body_frames import holds_people
from avp.recordings.transform_tree import TransformTree
from avp.ros import convert, qos
from avp.ros.clock import on_restart

# As in tf2_ros.
MOVING = QoSProfile(depth=100)
_STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class TransformPublisher:
    def __init__(self, node: Node) -> None:
        self._moving = node.create_publisher(TFMessage, "/tf", MOVING)
        self._static = node.create_publisher(TFMessage, "/tf_static", qos.LATCHED)
        self._static_transforms: dict[str, TransformStamped] = {}

    def send(self, stamp: float, parent: str, child: str, T_parent_child: np.ndarray) -> None:
        self._moving.publish(
            TFMessage(transforms=[to_transform_stamped(stamp, parent, child, T_parent_child)])
        )

    def send_static(self, parent: str, child: str, T_parent_child: np.ndarray) -> None:
        # A late listener gets only the last message, so each holds all of them.
        self._static_transforms[child] = to_transform_stamped(0.0, parent, child, T_parent_child)
        self._static.publish(TFMessage(transforms=list(self._static_transforms.values())))


def to_transform_stamped(stamp: float, parent: str, child: str, transform: np.ndarray) -> TransformStamped:
    return TransformStamped(
        header=convert.to_header(stamp, parent),
        child_frame_id=child,
        transform=convert.to_transform(transform),
    )


class TransformListener(TransformTree):
    """The tree that the node hears, without people's frames. `on_change` follows each message."""

    def __init__(self, node: Node, on_change: Callable[[], None] = lambda: None) -> None:
        super().__init__()
        self._on_change = on_change
        self._logger = node.get_logger()
        self._restarts = on_restart(node, self.forget_motion)
        node.create_subscription(TFMessage, "/tf", self._hear_moving, MOVING, raw=True)
        node.create_subscription(TFMessage, "/tf_static", lambda message: self._hear(message, True), _STATIC)

    def _hear_moving(self, serialized: bytes) -> None:
        if not holds_people(serialized):  # no node reads them, and a robot's has no time to spare
            self._hear(deserialize_message(serialized, TFMessage), False)

    def _hear(self, message: TFMessage, static: bool) -> None:
        for child in self.add(message, static):
            self._logger.warning(f"Ignoring an invalid transform to {child}.", throttle_duration_sec=5)
        self._on_change()
