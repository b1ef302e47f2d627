"""From an image's arrival to its skeletons' publication, in the real node graph of a simulated flight.

Both times are those at which DDS was handed the message, so the image's transport counts too. The image's is
read from its camera_info, which is sent just before it: taking the images too would add to the load.
"""

import argparse
import os
from functools import partial

import numpy as np
import rclpy
from avp_interfaces.msg import DetectionArray, SkeletonArray
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import String

from avp.recordings.messages import from_stamp
from avp.ros import dds, names, qos
from avp.ros.demo import claim_spare_domain
from avp.ros.launcher import running

ROBOT = "/drone1"
SAME_STAMP = 1e-5  # s


class Listener:
    """For each topic, its messages' stamps and the times at which they were published, during the flight."""

    def __init__(self) -> None:
        self.node = rclpy.create_node("latency_benchmark")
        self.heard: dict[str, list[tuple[float, float]]] = {"image": [], "poses": [], "skeletons": []}
        self.people: list[int] = []
        self._flying = False
        for name, kind, topic in (
            ("image", CameraInfo, f"{ROBOT}/camera/camera_info"),
            ("poses", DetectionArray, f"{ROBOT}/camera/poses"),
            ("skeletons", SkeletonArray, names.SKELETONS),
        ):
            self.node.create_subscription(kind, topic, partial(self._hear, name), qos.RELIABLE)
        self.node.create_subscription(String, f"{ROBOT}/state", self._hear_state, qos.LATCHED)

    def _hear_state(self, state: String) -> None:
        self._flying = state.data == "flying"

    def _hear(self, name: str, message: CameraInfo | DetectionArray | SkeletonArray, sent: dict) -> None:
        if self._flying or name != "image":
            self.heard[name].append((from_stamp(message.header.stamp), sent["source_timestamp"] / 1e9))
        if self._flying and name == "skeletons":
            self.people.append(len(message.skeletons))

    def latencies(self, name: str) -> np.ndarray:
        """Milliseconds from each image to the message with its stamp. Images that got none are left out."""
        images, results = np.array(self.heard["image"]), np.array(self.heard[name])
        rows, columns = np.nonzero(np.abs(images[:, :1] - results[:, 0]) < SAME_STAMP)
        return 1000 * (results[columns, 1] - images[rows, 1])


def listen_to_flight(arguments: dict[str, str]) -> Listener:
    claim = claim_spare_domain()
    with claim.holder, running("drone_pose", {**arguments, "network": "loopback"}, claim) as graph:
        os.environ["AVP_NETWORK"] = "loopback"
        dds.configure(False)
        rclpy.init(args=[], domain_id=claim.domain)
        listener = Listener()
        executor = rclpy.get_global_executor()
        executor.add_node(listener.node)
        while (status := graph.wait(0)) is None:
            executor.spin_once(0.2)
        rclpy.shutdown()
    if status != 0 or not listener.people:
        raise SystemExit(f"The flight gave no skeletons, or failed (exit status {status}).")
    return listener


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arguments", nargs="*", help="further launch arguments, such as camera:=aideck")
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    given = dict(argument.split(":=", 1) for argument in options.arguments)
    listener = listen_to_flight({"people": "2", "device": "cpu", "duration": str(options.seconds), **given})

    stamps = np.array(listener.heard["image"])[:, 0]
    rate = (len(stamps) - 1) / np.ptp(stamps)
    print(f"{len(stamps)} images at {rate:.1f} a second; {np.mean(listener.people):.2f} people tracked.\n")
    print("| from the image to | a second | median, ms | 95th percentile | 99th | longest |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, label in (("poses", "2d poses"), ("skeletons", "3d skeletons")):
        latencies = listener.latencies(name)
        columns = [rate * len(latencies) / len(stamps), *np.percentile(latencies, [50, 95, 99, 100])]
        print(f"| {label} | {' | '.join(f'{value:.1f}' for value in columns)} |")


if __name__ == "__main__":
    main()
