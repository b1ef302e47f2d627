"""tf's two topics, without tf2_ros, which has no build on PyPI."""

from collections.abc import Callable

import numpy as np
from geometry_msgs.msg import TransformStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

from avp.geometry.pose_history import PoseHistory
from avp.geometry.transforms import invert
from avp.ros import convert, qos
from avp.ros.names import WORLD

# As in tf2_ros.
_MOVING = QoSProfile(depth=100)
_STATIC = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class TransformPublisher:
    def __init__(self, node: Node) -> None:
        self._moving = node.create_publisher(TFMessage, "/tf", _MOVING)
        self._static = node.create_publisher(TFMessage, "/tf_static", qos.LATCHED)
        self._static_transforms: dict[str, TransformStamped] = {}

    def send(self, stamp: float, parent: str, child: str, T_parent_child: np.ndarray) -> None:
        self._moving.publish(TFMessage(transforms=[_stamped(stamp, parent, child, T_parent_child)]))

    def send_static(self, parent: str, child: str, T_parent_child: np.ndarray) -> None:
        # A late listener gets only the last message, so each holds all of them.
        self._static_transforms[child] = _stamped(0.0, parent, child, T_parent_child)
        self._static.publish(TFMessage(transforms=list(self._static_transforms.values())))


def _stamped(stamp: float, parent: str, child: str, transform: np.ndarray) -> TransformStamped:
    return TransformStamped(
        header=convert.to_header(stamp, parent),
        child_frame_id=child,
        transform=convert.to_transform(transform),
    )


class TransformListener:
    """Where frames are in the world, now and over the last few seconds. `on_change` follows each message."""

    def __init__(self, node: Node, on_change: Callable[[], None] = lambda: None) -> None:
        self._on_change = on_change
        self._logger = node.get_logger()
        self._links: dict[str, tuple[str, np.ndarray | PoseHistory]] = {}  # child: (parent, pose in it)
        node.create_subscription(TFMessage, "/tf", lambda message: self._add(message, False), _MOVING)
        node.create_subscription(TFMessage, "/tf_static", lambda message: self._add(message, True), _STATIC)

    def lookup(self, frame: str, stamp: float | None = None) -> np.ndarray | None:
        """`T_world_frame` at `stamp`, or the newest. None if tf does not have it; it never extrapolates."""
        branches = self._branches(frame)
        if branches is None:
            return None
        T_root_world, T_root_frame = (_compose(branch, stamp) for branch in branches)
        return None if T_root_world is None or T_root_frame is None else invert(T_root_world) @ T_root_frame

    def moves(self, frame: str) -> bool:
        """Whether any transform between the world and `frame` is not static."""
        links = (link for branch in self._branches(frame) or () for link in branch)
        return any(isinstance(link, PoseHistory) for link in links)

    def _branches(self, frame: str) -> list[list[np.ndarray | PoseHistory]] | None:
        """The links from the world, and from `frame`, up to their nearest common ancestor."""
        lineages = self._lineage(WORLD), self._lineage(frame.lstrip("/"))
        root = next((name for name in lineages[0] if name in lineages[1]), None)
        if root is None:
            return None
        return [[self._links[name][1] for name in names[: names.index(root)]] for names in lineages]

    def _lineage(self, frame: str) -> list[str]:
        names = [frame]
        while names[-1] in self._links and (parent := self._links[names[-1]][0]) not in names:
            names.append(parent)
        return names

    def _add(self, message: TFMessage, static: bool) -> None:
        for stamped in message.transforms:
            parent, child = stamped.header.frame_id.lstrip("/"), stamped.child_frame_id.lstrip("/")
            pose = _valid_pose(stamped)
            if pose is None:
                self._logger.warning(f"Ignoring an invalid transform to {child}.", throttle_duration_sec=5)
            elif static:
                self._links[child] = parent, pose
            else:
                known_parent, history = self._links.get(child, (None, None))
                if known_parent != parent or not isinstance(history, PoseHistory):
                    history = PoseHistory()
                    self._links[child] = parent, history
                history.add(convert.from_stamp(stamped.header.stamp), pose)
        self._on_change()


def _valid_pose(stamped: TransformStamped) -> np.ndarray | None:
    try:
        pose = convert.from_transform(stamped.transform)
    except ValueError:  # a quaternion of length zero
        return None
    return pose if np.isfinite(pose).all() else None


def _compose(links: list[np.ndarray | PoseHistory], stamp: float | None) -> np.ndarray | None:
    transform = np.eye(4)
    for link in links:
        if isinstance(link, PoseHistory):
            pose = link.at(link.newest_stamp if stamp is None else stamp)
            if pose is None:
                return None
            transform = pose @ transform
        else:
            transform = link @ transform
    return transform
