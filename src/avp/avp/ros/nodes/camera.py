"""Publishes a device, a video file, a stream or an AI-deck, with the user's calibration and mount."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from pydantic import Field
from scipy.spatial.transform import Rotation

from avp.errors import InputError
from avp.geometry.camera import Intrinsics
from avp.geometry.transforms import R_BODY_OPTICAL, rigid
from avp.recordings.aideck import deck_address, is_aideck
from avp.recordings.calibration.lens import fit_to_image
from avp.recordings.calibration.read import read_intrinsics
from avp.recordings.live import LiveSource
from avp.ros import names
from avp.ros.camera_publisher import CameraPublisher
from avp.ros.diagnostics import OK, WARN, Diagnostics, Meter, Status
from avp.ros.parameters import NodeSettings, declare
from avp.ros.run import AvpNode, run
from avp.ros.tf import TransformPublisher
from avp.sim import aideck

SIMULATED_AIDECK = "simulated_aideck"  # as a calibration: the lens of the simulator's deck


class Settings(NodeSettings):
    real_time = "a camera films in real time"

    source: str = ""
    """A device (0, /dev/video0), a video file, a stream's URL, or aideck://HOST[:PORT]."""
    calibration: str = ""
    """This camera's camera_info YAML file, as camera_calibration writes it. There is no default."""
    mount: list[float] = Field(default=[])
    """x, y, z in metres and roll, pitch, yaw in radians, in parent_frame. All zeros looks along x, upright;
    a positive pitch looks down. There is no default."""
    parent_frame: str = ""
    """What the camera is fixed to: map for a fixed one. By default <namespace>/base_link."""
    delay: float = Field(default=0.0, ge=0, le=2)
    """Seconds from the exposure until the image arrives. It is taken off each stamp. For an AI-deck it ends
    at the image's first packet, and 0 takes 0.05."""
    bayer: bool = False
    """Whether an AI-deck has the colour sensor. Its stream does not tell."""

    def intrinsics(self) -> Intrinsics:
        if self.calibration == SIMULATED_AIDECK:
            return aideck.LENS
        return read_intrinsics(Path(self.calibration).expanduser())

    def T_parent_optical(self) -> np.ndarray:
        rotation = Rotation.from_euler("xyz", self.mount[3:]).as_matrix()
        return rigid(rotation @ R_BODY_OPTICAL, np.array(self.mount[:3]))

    def check(self) -> None:
        if not self.source:
            raise InputError("A real camera needs a source: give camera:= a device, a video file or a URL.")
        if is_aideck(self.source):
            deck_address(self.source)
        elif self.bayer:
            raise InputError("The camera's `bayer` is only for an AI-deck.")
        if not self.calibration:
            raise InputError(
                "A real camera needs its own calibration: give calibration:= its camera_info YAML file."
            )
        intrinsics = self.intrinsics()
        if len(self.mount) != 6:
            raise InputError(
                "A real camera needs `mount: [x, y, z, roll, pitch, yaw]`, in metres and radians, in your "
                f"own params_file; it has {self.mount or 'none'}."
            )
        if "://" not in self.source:  # a stream may take seconds to open, and serve only one client
            with LiveSource(self.source, size=(intrinsics.width, intrinsics.height)) as source:
                first = next(iter(source), None)
            if first is None:
                raise InputError(f"{self.source} gave no image.")
            fit_to_image(intrinsics, first[1].shape[1], first[1].shape[0], self.source)


class CameraNode(AvpNode):
    publishes_images = True

    def __init__(self) -> None:
        super().__init__("camera")
        self._settings = settings = declare(self, Settings)
        owner = self.get_namespace().strip("/")
        if not owner:
            raise InputError("The camera node needs a namespace, such as `--ros-args -r __ns:=/left`.")
        frame = names.optical_frame(owner)
        parent = settings.parent_frame or names.body_frame(owner)
        TransformPublisher(self).send_static(parent, frame, settings.T_parent_optical())
        self._publisher = CameraPublisher(self, "camera", frame)
        self._meter = Meter()
        Diagnostics(self, self._status)

        self._intrinsics = intrinsics = settings.intrinsics()
        size = intrinsics.width, intrinsics.height
        self._source = LiveSource(settings.source, size, settings.delay, settings.bayer)
        self._reading = ThreadPoolExecutor(1).submit(self._publish_frames)
        self._reading.add_done_callback(lambda _: self.finish())

    def _publish_frames(self) -> None:
        intrinsics = self._intrinsics
        for stamp, image in self._source:
            height, width = image.shape[:2]
            intrinsics = fit_to_image(intrinsics, width, height, "The camera")
            self._publisher.publish(stamp, intrinsics, image)
            self._meter.count(self.now() - stamp)
        if self.exit_status is None:
            self.get_logger().info("The video has ended.")

    def _status(self) -> Status:
        deck = self._source.deck
        values = {**self._meter.read(), **(deck.counts if deck else {})}
        if values["rate_hz"]:
            return Status("Running", values, OK)
        return Status(deck.problem if deck and deck.problem else "No images", values, WARN)

    def close(self) -> None:
        self._source.close()
        self._reading.result()  # raises what ended the reading, such as a lost device


def main() -> None:
    run(CameraNode)
