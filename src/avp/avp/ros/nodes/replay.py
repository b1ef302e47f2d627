"""Plays a recording into the pipeline, one instant at a time: the next goes out when the skeletons are back.

Everything is latched, so a stage that starts late misses nothing. The stamps are the recording's own.
"""

import time
from functools import cache

from avp_interfaces.msg import Choice, DetectionArray, Instant, SkeletonArray
from pydantic import Field, NonNegativeFloat, PositiveInt

from avp.errors import InputError
from avp.geometry.camera import Camera
from avp.perception.detections import Detections
from avp.pipeline.scale import settled
from avp.recordings.open import open_recording
from avp.recordings.recording import Recording
from avp.ros import convert, names, qos
from avp.ros.camera_publisher import CameraPublisher
from avp.ros.diagnostics import Diagnostics, Meter, Status
from avp.ros.parameters import NodeSettings, declare
from avp.ros.run import AvpNode, run
from avp.ros.tf import TransformPublisher

_POLL = 0.02  # s between looks at the clock and the listeners
_PROGRESS_PERIOD = 5.0  # s between lines in the log

_open_once = cache(open_recording)


class Settings(NodeSettings):
    real_time = "input:= is replayed at a pace of its own"

    input: str = ""
    """A recording, as `avp reconstruct` takes it: images, videos or OpenPose keypoints."""
    calibration: str = ""
    """The rig's calibration, where the recording holds none."""
    units: str = ""
    """The calibration's unit: m, cm, mm, or the metres in it. Empty lets the people in view settle it."""
    up: str = ""
    """The calibration's up, such as +z, -y or 0,-0.9,-0.4. Empty lets the people in view settle it."""
    cameras: list[str] = Field(default=[])
    """The names of the cameras to use. Empty uses all."""
    every: PositiveInt = 1
    """Use every Nth frame."""
    fps: NonNegativeFloat = 0.0
    """Frames a second, where the recording has no stamps. 0 assumes the usual rate of its format."""
    pace: NonNegativeFloat = 1.0
    """The fastest that it plays, as a multiple of real time. 0 sets no limit."""
    listeners: list[str] = Field(default=[])
    """Nodes that must subscribe to /avp/skeletons before the first instant, so that they miss none."""
    switched: bool = False
    """Read and send only the views that the rig_policy node chooses."""

    def recording(self) -> Recording:
        cameras = tuple(self.cameras) or None
        calibration, units, up = (text or None for text in (self.calibration, self.units, self.up))
        return _open_once(self.input, calibration, cameras, self.every, self.fps or None, units=units, up=up)

    def namespaces(self) -> dict[str, str]:
        """Each camera's topic namespace, by its name."""
        return {camera.name: names.camera_namespace(camera.name) for camera in self.recording().cameras}

    def check(self) -> None:
        if not self.input:
            raise InputError("Nothing to replay: give input:= a recording.")
        if moving := [camera.name for camera in self.recording().cameras if camera.position_sigma]:
            raise InputError(
                f"multiview_pose replays fixed cameras, and {moving[0]} moves. `avp reconstruct` takes it."
            )
        namespaces = self.namespaces()
        if len(set(namespaces.values())) < len(namespaces):
            raise InputError(
                f"As ROS topics, the cameras {', '.join(namespaces)} need names that differ in a letter "
                "from a to z or a digit."
            )


class Replay(AvpNode):
    publishes_images = True

    def __init__(self) -> None:
        super().__init__("replay")
        self._settings = declare(self, Settings)
        self._recording = settled(self._settings.recording(), device="cpu")  # the GPU is the estimator's
        self.get_logger().info(f"{self._recording.world.describe()}.")
        self._namespaces = self._settings.namespaces()
        self._cameras, self._poses = {}, {}
        transforms = TransformPublisher(self)
        for camera in self._recording.cameras:
            namespace = self._namespaces[camera.name]
            frame = names.optical_frame(namespace.strip("/"))
            transforms.send_static(names.WORLD, frame, camera.T_world_camera)
            self._cameras[camera.name] = CameraPublisher(self, namespace, frame, qos.LATCHED)
            if not self._recording.has_images:
                topic = f"{namespace}/poses"
                self._poses[camera.name] = self.create_publisher(DetectionArray, topic, qos.RESULTS)
        self._announcements = self.create_publisher(Instant, names.INSTANT, qos.LATCHED)

        self._instants = self._recording.instants()
        self._instant = next(self._instants, None)
        self._awaited: Instant | None = None
        self._due = 0.0  # on the monotonic clock
        self._started = 0.0  # when the last instant went out
        self._done = 0
        self._meter = Meter()
        self.create_subscription(SkeletonArray, names.SKELETONS, self._acknowledge, qos.LATCHED)
        if self._settings.switched:
            self.create_subscription(Choice, names.CHOICE, self._on_choice, qos.LATCHED)
        self.create_timer(_POLL, self._advance)
        self.create_timer(_PROGRESS_PERIOD, lambda: self.get_logger().info(self._progress()))
        Diagnostics(self, lambda: Status(self._progress(), self._meter.read()))

    def _acknowledge(self, skeletons: SkeletonArray) -> None:
        if self._awaited is not None and skeletons.header.stamp == self._awaited.header.stamp:
            self._awaited = None
            self._done += 1
            self._meter.count()
            self._step()
            self._advance()

    def _step(self) -> None:
        last, self._instant = self._instant, next(self._instants, None)
        if last and self._instant and self._settings.pace:
            # Counted from when the last was due, so that the polling does not add up.
            self._due = max(self._due, self._started - _POLL)
            self._due += (self._instant.stamp - last.stamp) / self._settings.pace

    def _on_choice(self, choice: Choice) -> None:
        for camera in self._instant.cameras if self._instant else ():
            if self._namespaces[camera.name] == choice.camera:
                self._send_view(camera)

    def _advance(self) -> None:
        if self._awaited is not None or self.exit_status is not None or time.monotonic() < self._due:
            return
        if self._instant is None:
            self.get_logger().info(f"Replayed all {self._done} frames.")
            self.finish()
        elif self._done or self._listeners_ready():
            self._send()

    def _listeners_ready(self) -> bool:
        subscribed = {info.node_name for info in self.get_subscriptions_info_by_topic(names.SKELETONS)}
        return subscribed >= set(self._settings.listeners)

    def _send(self) -> None:
        instant, self._started = self._instant, time.monotonic()
        assert instant is not None
        cameras = [self._namespaces[camera.name] for camera in instant.cameras]
        self._awaited = Instant(header=convert.to_header(instant.stamp), cameras=cameras)
        self._announcements.publish(self._awaited)
        for camera in instant.cameras:
            if self._settings.switched:
                self._cameras[camera.name].publish_info(instant.stamp, camera.intrinsics)
            else:
                self._send_view(camera)

    def _send_view(self, camera: Camera) -> None:
        instant, publisher = self._instant, self._cameras[camera.name]
        assert instant is not None
        content = instant.read(camera.name)
        if isinstance(content, Detections):
            info = publisher.publish_info(instant.stamp, camera.intrinsics)
            self._poses[camera.name].publish(convert.to_detection_array(info.header, info, content))
        else:
            publisher.publish(instant.stamp, camera.intrinsics, content)

    def _progress(self) -> str:
        return f"Frame {self._done} of {self._recording.frame_count}"


def main() -> None:
    run(Replay)
