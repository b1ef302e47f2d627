"""Records topics as an MCAP rosbag2, without decoding their messages."""

from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from rclpy.topic_endpoint_info import TopicEndpointInfo

from avp.errors import InputError
from avp.recordings.bag_writer import BagWriter, require_room_for_bag
from avp.ros.clock import wall_timer
from avp.ros.losses import Losses
from avp.ros.parameters import NodeSettings, declare
from avp.ros.run import AvpNode, run

_DISCOVERY_PERIOD = 0.1  # s between looks for the publishers of topics that have none yet
_FLUSH_PERIOD = 0.5  # s of messages that a kill can cost
# Messages that wait while the disk or the processor is busy.
_QUEUE = 200
_IMAGE_QUEUE = 15


class Settings(NodeSettings):
    directory: str = ""
    """Where the bag goes: a new or empty folder."""
    topics: list[str] = []
    """The topics' full names. Each is recorded from when it has a publisher."""

    def check(self) -> None:
        if not self.directory:
            raise InputError("The recorder needs the parameter `directory`.")
        if not self.topics or not all(topic.startswith("/") for topic in self.topics):
            raise InputError(f"The recorder needs `topics` that start with a slash, not {self.topics}.")
        require_room_for_bag(Path(self.directory).expanduser())


class Recorder(AvpNode):
    def __init__(self) -> None:
        super().__init__("recorder")
        self._settings = declare(self, Settings)
        self._bag = BagWriter(Path(self._settings.directory).expanduser(), message_definition)
        self._awaited = set(self._settings.topics)
        self._discovery = wall_timer(self, _DISCOVERY_PERIOD, self._discover)
        self._losses: dict[str, Losses] = {}
        self._losses_told = ""
        wall_timer(self, _FLUSH_PERIOD, self._flush)
        self.get_logger().info(f"Recording to {self._settings.directory}")

    def close(self) -> None:
        if losses := self._lost():
            self.get_logger().warning(f"In all, the bag lacks {losses}.")
        self._bag.close()

    def _flush(self) -> None:
        self._bag.flush()
        if (losses := self._lost()) != self._losses_told:
            message = f"Dropped {losses} so far: the disk, the processor or the network is too slow."
            if self.get_logger().warning(message, throttle_duration_sec=5):
                self._losses_told = losses

    def _lost(self) -> str:
        return ", ".join(
            f"{lost.count} messages of {name}" for name, lost in self._losses.items() if lost.count
        )

    def _discover(self) -> None:
        for topic, _types in self.get_topic_names_and_types():
            if topic in self._awaited and (publishers := self.get_publishers_info_by_topic(topic)):
                self._awaited.remove(topic)
                self._record(topic, publishers)
        if not self._awaited:
            self._discovery.cancel()

    def _record(self, topic: str, publishers: list[TopicEndpointInfo]) -> None:
        message_type = publishers[0].topic_type
        package, _, name = message_type.split("/")
        try:
            message_class = getattr(import_module(f"{package}.msg"), name)
        except (ImportError, AttributeError):
            self.get_logger().error(f"Not recording {topic}: its type {message_type} is not installed.")
            return
        # A subscriber that asks for more than a publisher offers hears nothing from it.
        offers = [publisher.qos_profile for publisher in publishers]
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        quality = QoSProfile(
            depth=_IMAGE_QUEUE if name == "Image" else _QUEUE,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )

        def write(data: bytes) -> None:
            self._bag.write(topic, self.get_clock().now().nanoseconds, data)

        def count_and_write(data: bytes, info: dict) -> None:
            if number := info.get("publication_sequence_number"):  # not every middleware has them
                self._losses[topic].note(number)
            write(data)

        self._bag.add_topic(topic, message_type, latched)
        self._losses[topic] = Losses(partial(self.count_publishers, topic))
        numbered = hasattr(Subscription, "CallbackType")  # Humble gives a callback nothing but the message
        callback: Any = count_and_write if numbered else write
        self.create_subscription(message_class, topic, callback, quality, raw=True)


def message_definition(message_type: str) -> str:
    """The .msg file, from the prefix that the type's Python module is in. It needs no ament index."""
    module = Path(str(import_module(message_type.split("/")[0]).__file__))
    candidates = (prefix / "share" / f"{message_type}.msg" for prefix in module.parents)
    return next(path for path in candidates if path.is_file()).read_text(encoding="utf-8")


def main() -> None:
    run(Recorder)
