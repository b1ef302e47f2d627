"""Records topics as an MCAP rosbag2, without decoding their messages."""

from importlib import import_module
from pathlib import Path

from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.topic_endpoint_info import TopicEndpointInfo

from avp.errors import InputError
from avp.recordings.bag_writer import BagWriter, require_room_for_bag
from avp.ros.parameters import NodeSettings, declare
from avp.ros.run import AvpNode, run

_DISCOVERY_PERIOD = 0.1  # s between looks for the publishers of topics that have none yet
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
        self._discovery = self.create_timer(_DISCOVERY_PERIOD, self._discover)
        self.get_logger().info(f"Recording to {self._settings.directory}")

    def close(self) -> None:
        self._bag.close()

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

        self._bag.add_topic(topic, message_type, latched)
        self.create_subscription(message_class, topic, write, quality, raw=True)


def message_definition(message_type: str) -> str:
    """The .msg file, from the prefix that the type's Python module is in. It needs no ament index."""
    module = Path(str(import_module(message_type.split("/")[0]).__file__))
    candidates = (prefix / "share" / f"{message_type}.msg" for prefix in module.parents)
    return next(path for path in candidates if path.is_file()).read_text(encoding="utf-8")


def main() -> None:
    run(Recorder)
