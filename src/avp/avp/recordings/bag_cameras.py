"""A bag's cameras: their topics, their lenses and their frames' stamps."""

import logging
from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

import numpy as np

from avp.errors import InputError
from avp.geometry.camera import Intrinsics
from avp.recordings import messages
from avp.recordings.bag_reader import Address, BagReader
from avp.recordings.bag_stamps import rising
from avp.recordings.messages import Message
from avp.recordings.names import listed, natural_key

_log = logging.getLogger(__name__)

_IMAGES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_POSES = "avp_interfaces/msg/DetectionArray"
_INFO = "sensor_msgs/msg/CameraInfo"
#: image_pipeline's names for one camera's images. The first that a bag has is read, and any other comes last.
_PREFERRED = ("image_raw", "image_color", "image", "image_rect_color", "image_mono", "image_rect")
_NOT_PICTURES = ("depth", "disparity", "theora")  # in a topic's name
_FIRST_TRIES = 10  # images, to find one that can be decoded


@dataclass
class BagCamera:
    name: str
    topic: str  # of its images or keypoints
    info_topic: str
    frame: str = ""
    lens: Intrinsics | None = None
    fault: str = ""  # why its camera_info is of no use
    R_optical_image: np.ndarray = field(default_factory=partial(np.eye, 3))  # rectification turns a camera
    info_stamps: array = field(default_factory=partial(array, "d"))
    _stamps: array = field(default_factory=partial(array, "d"))
    _arrivals: array = field(default_factory=partial(array, "d"))
    _addresses: array = field(default_factory=partial(array, "q"))

    def add_frame(self, stamp: float, frame: str, nanoseconds: int, address: Address) -> None:
        self.frame = frame or self.frame
        self._stamps.append(stamp)
        self._arrivals.append(nanoseconds / 1e9)
        self._addresses.extend(address)

    def add_info(self, info: Message) -> None:
        self.frame = self.frame or info.header.frame_id
        self.info_stamps.append(messages.from_stamp(info.header.stamp))
        rectified = "image_rect" in self.topic and info.p[0] > 0
        try:
            lens = messages.from_camera_info(info, rectified)
        except InputError as error:
            self.fault = f"{self.info_topic} is of no use: {str(error).rstrip('.')}"
            return
        if self.lens and not _alike(lens, self.lens):
            self.fault = f"the calibration on {self.info_topic} changes during the recording"
        if rectified and self.lens is None and np.any(info.r):
            self.R_optical_image = np.reshape(info.r, (3, 3)).T
        self.lens = lens

    def frames(self) -> tuple[np.ndarray, np.ndarray]:
        """Rising stamps, and (frames, 4) addresses."""
        stamps, addresses = np.frombuffer(self._stamps), np.frombuffer(self._addresses, np.int64)
        if len(stamps) > 1 and not np.ptp(stamps):
            _log.warning("%s: its stamps never advance, so the recorder's times are used.", self.name)
            stamps = np.frombuffer(self._arrivals)
        kept = rising(stamps)
        if lost := len(stamps) - len(kept):
            _log.warning(
                "%s: left out %d frames whose stamps repeat or go back, by up to %.3g s.",
                *(self.name, lost, abs(np.diff(stamps).min())),
            )
        return stamps[kept], addresses.reshape(-1, 4)[kept]

    def image_size(self, bag: BagReader) -> tuple[int, int]:
        """Width and height."""
        cause = "none can be read"
        for *_, address in islice(bag.entries(self.topic), _FIRST_TRIES):
            try:
                height, width, _ = messages.from_image(bag.message(self.topic, address)).shape
                return width, height
            except InputError as error:
                cause = str(error).rstrip(".")
        raise InputError(f"{self.topic} has no usable images: {cause}")


def find_cameras(bag: BagReader, keypoints_first: bool) -> tuple[list[BagCamera], bool]:
    """In natural order, and whether they have images. A camera is named by its namespace: `left/camera`."""
    poses = [topic for topic in bag.topics(_POSES) if topic.endswith("/poses") and bag.can_decode(topic)]
    images = [topic for topic in bag.topics(*_IMAGES) if not any(w in topic.lower() for w in _NOT_PICTURES)]
    has_images = bool(images) and not (keypoints_first and poses)
    cameras: dict[str, BagCamera] = {}
    for topic in sorted(images, key=_preference) if has_images else poses:
        base = topic.removesuffix("/compressed")
        space, _, leaf = base.rpartition("/")
        own = space if leaf.startswith("image") or not has_images else base  # such as /cameras/left
        infos = [f"{own}/camera_info", f"{space}/camera_info"]
        name = own.strip("/") or "camera"
        info = next((each for each in infos if bag.types.get(each) == _INFO), infos[0])
        cameras.setdefault(name, BagCamera(name, topic, info))
    if not cameras:
        raise InputError(f"The bag {bag.path} has no camera topic: {_contents(bag)}.")
    return [cameras[name] for name in sorted(cameras, key=natural_key)], has_images


def scan(bag: BagReader, cameras: Sequence[BagCamera]) -> None:
    """One pass, which reads no pixels."""
    contents = {camera.topic: camera for camera in cameras}
    infos = {topic: [each for each in cameras if each.info_topic == topic] for topic in bag.topics(_INFO)}
    damaged = 0
    for topic, nanoseconds, address in bag.entries(*contents, *filter(infos.get, infos)):
        try:
            if topic in contents:
                contents[topic].add_frame(*bag.header(topic, address), nanoseconds, address)
            for camera in infos.get(topic, ()):
                camera.add_info(bag.message(topic, address))
        except InputError:
            damaged += 1
            if damaged >= bag.counts[topic]:
                raise
    if damaged:
        _log.warning("%s: left out %d damaged messages.", bag.path, damaged)


def _preference(topic: str) -> tuple[int, bool]:
    leaf = topic.removesuffix("/compressed").rpartition("/")[2]
    return _PREFERRED.index(leaf) if leaf in _PREFERRED else len(_PREFERRED), topic.endswith("/compressed")


def _contents(bag: BagReader) -> str:
    if topics := [topic for topic, count in bag.counts.items() if count]:
        return f"none of {listed(sorted(topics))} has colour or grey images, as Image or CompressedImage"
    return "it is cut short before its first message" if bag.unfinished else "it holds no messages"


def _alike(first: Intrinsics, second: Intrinsics) -> bool:
    return first is second or (
        (first.width, first.height, first.fisheye) == (second.width, second.height, second.fisheye)
        and np.array_equal(first.K, second.K)
        and np.array_equal(first.distortion, second.distortion)
    )
