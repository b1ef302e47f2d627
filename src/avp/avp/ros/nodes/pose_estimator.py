"""Finds the people in each camera's newest image.

The networks run on a thread of their own. Meanwhile the executor keeps taking messages, so a newer image
replaces the one that waits, and tf and the skeletons are fresh when the next round starts. With live cameras,
the search for newcomers, which can take several frames' time, has a third thread, and delays no result.
"""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Literal

import numpy as np
from avp_interfaces.msg import Choice, DetectionArray, SkeletonArray
from pydantic import Field, NonNegativeInt
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from avp.errors import InputError
from avp.fusion.feedback import predicted_keypoints
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.inference.session import candidate_devices
from avp.perception.estimator import Frame, PoseEstimator
from avp.perception.networks import check_networks
from avp.recordings.calibration.lens import fit_to_image
from avp.recordings.messages import from_camera_info, from_image, from_skeleton_array, from_stamp
from avp.ros import convert, names, qos
from avp.ros.diagnostics import OK, WARN, Diagnostics, Meter, Status
from avp.ros.lockstep import Lockstep
from avp.ros.parameters import Namespace, NodeSettings, declare
from avp.ros.run import AvpNode, interruptible, run
from avp.ros.tf import TransformListener

_SILENCE = 5.0  # s without a usable image before a camera is named in a warning
#: s of age that a fixed camera's image may have. The tracker drops the views of whoever is behind the newest.
_YOUNGEST, _OLDEST = -0.1, 2.0

_fit_once = lru_cache(maxsize=256)(fit_to_image)  # it warns each time that it rescales


class Settings(NodeSettings):
    cameras: list[Namespace] = Field(default=["/drone1/camera"], min_length=1)
    """Topic namespaces. Each has image_raw and camera_info, and gets poses."""
    transport: Literal["raw", "compressed"] = "raw"
    """compressed reads image_raw/compressed."""
    model: str = "full"
    """The keypoint network: a name from `avp models`, or an RTMPose or RTMO file."""
    detector: str = ""
    """A YOLOX file, in place of the built-in person detector."""
    device: str = "auto"
    """auto, tensorrt, cuda, torch or cpu. One that is named and cannot load is an error."""
    threads: NonNegativeInt = 0
    """Crops worked on at once, on the CPU. 0 takes one for each core."""
    lockstep: bool = False
    """Follow the replay node: wait for all views of an instant, and for the last instant's skeletons."""
    switched: bool = False
    """Look only at the images that the rig_policy node chooses."""
    host_clock: bool = False
    """Leave out a fixed camera whose stamps are not on this machine's clock, as the robots' are."""

    def check(self) -> None:
        check_networks(self.model, self.detector or None)
        candidate_devices(self.device)


@dataclass(frozen=True, eq=False)
class _View:
    camera: str
    image: Image | CompressedImage
    info: CameraInfo
    T_world_camera: np.ndarray | None
    moves: bool


class PoseEstimatorNode(AvpNode):
    def __init__(self) -> None:
        super().__init__("pose_estimator")
        self._settings = settings = declare(self, Settings)
        with interruptible():
            self._estimator = PoseEstimator(
                settings.model, settings.device, settings.threads or None, detector=settings.detector or None
            )
            self._estimator.warm_up()  # robots take the first results to mean that nothing is left to build
        self.get_logger().info(f"The {settings.model} model runs on {self._estimator.device}.")

        self._images: dict[str, Image | CompressedImage] = {}
        self._infos: dict[str, CameraInfo] = {}
        #: By camera, why its last image was left out. The worker writes these.
        self._bad_lenses: dict[str, str] = {}
        self._bad_clocks: dict[str, str] = {}
        self._skeletons: SkeletonArray | None = None
        self._choice: Choice | None = None  # until its image is taken
        self._last_round: list[_View] = []
        self._round: Future[list[tuple[str, float, float]]] | None = None
        self._search: Future[None] | None = None
        self._worker, self._searcher = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._round_ended = self.create_guard_condition(self._end_round)
        self._transforms = TransformListener(self, on_change=self._start_round)
        self._lockstep = Lockstep(self, self._start_round) if settings.lockstep else None

        quality = qos.LATCHED if settings.lockstep else qos.SENSOR
        compressed = settings.transport == "compressed"
        kind, topic = (CompressedImage, "image_raw/compressed") if compressed else (Image, "image_raw")
        self._poses = {}
        for camera in settings.cameras:
            self._poses[camera] = self.create_publisher(DetectionArray, f"{camera}/poses", qos.RESULTS)
            self.create_subscription(kind, f"{camera}/{topic}", partial(self._on_image, camera), quality)
            self.create_subscription(
                CameraInfo, f"{camera}/camera_info", partial(self._on_info, camera), quality
            )
        if settings.switched:
            self.create_subscription(Choice, names.CHOICE, self._on_choice, qos.LATCHED)
        else:
            self.create_subscription(SkeletonArray, names.SKELETONS, self._on_skeletons, quality)

        self._meter, self._dropped = Meter(), 0
        self._last_seen = dict.fromkeys(settings.cameras, time.monotonic())
        self._image_topic = topic
        Diagnostics(self, self._status)

    def _on_image(self, camera: str, image: Image | CompressedImage) -> None:
        if self._settings.switched:  # an image that nobody asks for is neither lost nor a silence
            self._last_seen[camera] = time.monotonic()
        else:
            self._dropped += camera in self._images
        self._images[camera] = image
        self._start_round()

    def _on_info(self, camera: str, info: CameraInfo) -> None:
        self._infos[camera] = info
        self._start_round()

    def _on_skeletons(self, skeletons: SkeletonArray) -> None:
        self._skeletons = skeletons
        self._start_round()

    def _on_choice(self, choice: Choice) -> None:
        self._choice, self._skeletons = choice, choice.known
        self._start_round()

    def _start_round(self) -> None:
        if self._round is not None or not (views := self._ready_views()):
            return
        for view in views:
            del self._images[view.camera]
        self._last_round, self._choice = views, None
        self._round = self._worker.submit(self._estimate, views, self._skeletons)
        self._round.add_done_callback(lambda _: self._round_ended.trigger())

    def _ready_views(self) -> list[_View]:
        images = {camera: image for camera, image in self._images.items() if camera in self._infos}
        if self._settings.switched:
            chosen = self._choice and self._choice.camera
            views = [self._view(camera) for camera in images if camera == chosen]
            return [view for view in views if view.T_world_camera is not None]
        if self._lockstep is None:
            return [self._view(camera) for camera in images]
        if self._last_round and (
            self._skeletons is None or self._skeletons.header.stamp != self._last_round[0].image.header.stamp
        ):
            return []
        views = [self._view(camera) for camera in self._lockstep.complete(images)]
        return views if all(view.T_world_camera is not None for view in views) else []

    def _view(self, camera: str) -> _View:
        image = self._images[camera]
        pose = self._transforms.lookup(image.header.frame_id, from_stamp(image.header.stamp))
        if pose is None:  # it is still on its way; the newest one is good enough to place a crop
            pose = self._transforms.lookup(image.header.frame_id)
        return _View(camera, image, self._infos[camera], pose, self._transforms.moves(image.header.frame_id))

    def _estimate(self, views: list[_View], known: SkeletonArray | None) -> list[tuple[str, float, float]]:
        """Publish the views' people. Returns each camera, its image's stamp, and when its result went out."""
        skeletons = None if known is None else from_skeleton_array(known)
        inputs = [prepared for view in views if (prepared := self._prepare(view, skeletons))]
        live = not (self._settings.lockstep or self._settings.switched)
        found = self._estimator.estimate([frame for frame, _ in inputs], search_later=live)
        published = []
        for (frame, info), detections in zip(inputs, found, strict=True):
            self._poses[frame.camera].publish(convert.to_detection_array(info.header, info, detections))
            published.append((frame.camera, frame.stamp, self.now()))
        return published

    def _start_search(self) -> None:
        if self._search and self._search.done():
            self._search.result()  # raises what it raised
            self._search = None
        if self._search is None and (search := self._estimator.take_search()):
            self._search = self._searcher.submit(search)

    def _prepare(self, view: _View, skeletons: Skeletons | None) -> tuple[Frame, CameraInfo] | None:
        """The estimator's input, and the calibration at the image's size. None for an image of no use."""
        stamp = from_stamp(view.image.header.stamp)
        age = self.now() - stamp
        if self._settings.host_clock and not view.moves and not _YOUNGEST < age < _OLDEST:
            self._bad_clocks[view.camera] = (
                f"{view.camera} is stamped {abs(age):.1f} s {'behind' if age > 0 else 'ahead of'} "
                "this machine's clock."
            )
            return None
        self._bad_clocks.pop(view.camera, None)
        try:
            image = from_image(view.image)
        except InputError as error:
            self.get_logger().warning(f"{view.camera}: {error}", throttle_duration_sec=_SILENCE)
            return None
        try:
            intrinsics = _fit_once(from_camera_info(view.info), image.shape[1], image.shape[0], view.camera)
        except InputError as error:
            self._bad_lenses[view.camera] = f"{view.camera}/camera_info: {error}"
            # One live camera's fault must not end the others' work, and so land their robots.
            if self._settings.lockstep or len(self._bad_lenses) == len(self._poses):
                raise InputError(self._bad_lenses[view.camera]) from error
            return None
        self._bad_lenses.pop(view.camera, None)
        info = convert.to_camera_info(view.image.header, intrinsics)
        if view.T_world_camera is None:
            return Frame(view.camera, stamp, image), info
        camera = Camera(view.camera, intrinsics, view.T_world_camera)
        predicted = predicted_keypoints(skeletons or Skeletons.nobody(stamp), camera, stamp)
        return Frame(view.camera, stamp, image, predicted, camera if view.moves else None), info

    def _end_round(self) -> None:
        assert self._round is not None
        results, self._round = self._round.result(), None
        for camera, stamp, published in results:
            self._last_seen[camera] = time.monotonic()
            self._meter.count(None if self._lockstep else published - stamp)
        self._start_search()
        self._start_round()

    def _status(self) -> Status:
        values = {"device": self._estimator.device, "model": self._settings.model, "dropped": self._dropped}
        faults = self._bad_lenses | self._bad_clocks
        silent = [
            f"{camera}/{self._image_topic if camera in self._infos else 'camera_info'}"
            for camera, seen in self._last_seen.items()
            if time.monotonic() - seen > _SILENCE and self._lockstep is None and camera not in faults
        ]
        if not (silent or faults):
            return Status("Running", values | self._meter.read(), OK)
        silence = [f"Nothing usable arrives on {', '.join(silent)}."] if silent else []
        message = " ".join([*faults.values(), *silence])
        self.get_logger().warning(message, throttle_duration_sec=2 * _SILENCE)
        return Status(message, values | self._meter.read(), WARN)

    def close(self) -> None:
        self._worker.shutdown()
        self._searcher.shutdown()


def main() -> None:
    run(PoseEstimatorNode)
