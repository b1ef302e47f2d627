"""A node's line on /diagnostics."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from avp.ros import qos
from avp.ros.clock import wall_timer

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


@dataclass(frozen=True)
class Status:
    message: str
    values: Mapping[str, object] = field(default_factory=dict)
    level: bytes = OK


class Diagnostics:
    """Publishes what `report` returns, once a second, under the node's name."""

    def __init__(self, node: Node, report: Callable[[], Status]) -> None:
        self._node = node
        self._report = report
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", qos.RELIABLE)
        wall_timer(node, 1.0, self.publish)

    def publish(self) -> None:
        status = self._report()
        values = [
            KeyValue(key=key, value=f"{value:.2f}" if isinstance(value, float) else str(value))
            for key, value in status.values.items()
        ]
        name = self._node.get_fully_qualified_name()
        message = DiagnosticArray(
            status=[DiagnosticStatus(level=status.level, name=name, message=status.message, values=values)]
        )
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)


class Meter:
    """The rate and latency of some event, since they were last read."""

    def __init__(self) -> None:
        self._since = time.monotonic()
        self._latencies: list[float | None] = []

    def count(self, latency: float | None = None) -> None:
        """One event, `latency` seconds after its cause."""
        self._latencies.append(latency)

    def read(self) -> dict[str, float]:
        events, self._latencies = self._latencies, []
        since, self._since = self._since, time.monotonic()
        values = {"rate_hz": len(events) / (self._since - since)}
        if latencies := [1000 * latency for latency in events if latency is not None]:
            values["latency_ms"] = float(np.mean(latencies))
            values["latency_p95_ms"] = float(np.percentile(latencies, 95))
        return values
