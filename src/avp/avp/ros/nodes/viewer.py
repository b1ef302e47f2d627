"""Shows the markers that RViz gets, and a camera's image, in a browser on this machine."""

from importlib.util import find_spec

from pydantic import Field
from rclpy.serialization import deserialize_message
from rclpy.subscription import Subscription
from sensor_msgs.msg import CompressedImage, Image
from visualization_msgs.msg import MarkerArray

from avp.errors import InputError
from avp.recordings.messages import from_image
from avp.ros import qos
from avp.ros.clock import wall_timer
from avp.ros.names import MARKERS
from avp.ros.parameters import NodeSettings, declare
from avp.ros.run import AvpNode, run

_PERIOD = 0.1  # s between updates of the page; messages that came sooner are never decoded


class Settings(NodeSettings):
    cameras: list[str] = []
    """The namespaces of the cameras whose image the page offers, such as /drone1/camera."""
    port: int = Field(default=8080, ge=1024, le=65535)
    """On 127.0.0.1. If it is taken, the next free one is used."""

    def check(self) -> None:
        if not find_spec("viser"):
            raise InputError("The viewer needs viser, from avp's `viewer` extra: pip install '.[viewer]'.")


class Viewer(AvpNode):
    """Subscribes only while a page is open, so that an unwatched viewer costs the pipeline nothing."""

    def __init__(self) -> None:
        from avp.ros.marker_scene import MarkerScene

        super().__init__("viewer")
        settings = declare(self, Settings)
        self._scene = MarkerScene(settings.port, settings.cameras)
        self._listening: dict[str, Subscription] = {}
        self._newest: dict[type, bytes] = {}
        wall_timer(self, _PERIOD, self._update)
        self.get_logger().info(f"Open {self._scene.address} in a browser.")

    def close(self) -> None:
        self._scene.close()

    def _update(self) -> None:
        self._listen_to(self._wanted_topics())
        while self._newest:
            kind, data = self._newest.popitem()
            message = deserialize_message(data, kind)
            if kind is MarkerArray:
                self._scene.draw(message)
                continue
            try:
                self._scene.show(from_image(message))
            except InputError as error:  # no reason to end a flight
                self.get_logger().warning(str(error), throttle_duration_sec=10)

    def _wanted_topics(self) -> dict[str, type]:
        if not self._scene.watched:
            return {}
        topics: dict[str, type] = {MARKERS: MarkerArray}
        if camera := self._scene.camera:
            raw = f"{camera}/image_raw"
            topics |= {raw: Image} if self.count_publishers(raw) else {f"{raw}/compressed": CompressedImage}
        return topics

    def _listen_to(self, topics: dict[str, type]) -> None:
        for topic in self._listening.keys() - topics.keys():
            self.destroy_subscription(self._listening.pop(topic))
        for topic in topics.keys() - self._listening.keys():
            self._listening[topic] = self._subscribe(topic, topics[topic])

    def _subscribe(self, topic: str, kind: type) -> Subscription:
        def keep(data: bytes) -> None:
            self._newest[kind] = data

        return self.create_subscription(kind, topic, keep, qos.SENSOR, raw=True)


def main() -> None:
    run(Viewer)
