"""Waiting for all views of a replayed instant."""

from collections.abc import Callable, Mapping
from typing import Any

from avp_interfaces.msg import Instant
from rclpy.node import Node

from avp.ros import names, qos


class Lockstep:
    """Follows the instants that the replay node announces. `on_instant` is called after each."""

    def __init__(self, node: Node, on_instant: Callable[[], None]) -> None:
        self._instant: Instant | None = None
        self._on_instant = on_instant
        node.create_subscription(Instant, names.INSTANT, self._announce, qos.LATCHED)

    def _announce(self, instant: Instant) -> None:
        self._instant = instant
        self._on_instant()

    def complete(self, messages: Mapping[str, Any]) -> list[str]:
        """The instant's cameras, in its order, if `messages` has one with its stamp for each; else none."""
        if self._instant is None:
            return []
        cameras, stamp = list(self._instant.cameras), self._instant.header.stamp
        arrived = all(name in messages and messages[name].header.stamp == stamp for name in cameras)
        return cameras if arrived else []
