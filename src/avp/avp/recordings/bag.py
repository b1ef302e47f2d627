"""A bag as a recording: each camera's images or poses, with `camera_info`, and its place from tf."""

import logging
import math
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from avp.errors import InputError, unknown_name
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import Skeletons
from avp.recordings import messages
from avp.recordings.bag_reader import BagReader
from avp.recordings.messages import TRUE_SKELETONS, WORLD, Message
from avp.recordings.names import listed
from avp.recordings.recording import (
    Content,
    Excerpt,
    Index,
    Labels,
    LazyFrame,
    Recording,
    Stream,
    from_streams,
)
from avp.recordings.transform_tree import TransformTree
from avp.recordings.video import ASSUMED_FPS

_log = logging.getLogger(__name__)

#: Topics under a camera's namespace, with their types. The first that the bag has is read.
_IMAGES = {"image_raw": "sensor_msgs/msg/Image", "image_raw/compressed": "sensor_msgs/msg/CompressedImage"}
_POSES = {"poses": "avp_interfaces/msg/DetectionArray"}
_INFO = "sensor_msgs/msg/CameraInfo"
_TF = "tf2_msgs/msg/TFMessage"
_LABEL_REACH = 0.02  # s from an instant to its labels: 3 cm of a walk
_CLOCK_PERCENTILE = 10  # of the times between frames: a camera's period, however many frames were dropped


@dataclass
class _Camera:
    """What one pass over the bag finds of a camera."""

    name: str
    topic: str  # of its content
    info_topic: str
    intrinsics: Intrinsics | None = None
    frame: str = ""
    info_stamps: list[float] = field(default_factory=list)
    arrivals: dict[float, int] = field(default_factory=dict)  # ns, by rising stamp
    late: int = 0  # frames that were not newer than the one before

    def add_info(self, info: Message) -> None:
        lens = messages.from_camera_info(info)
        if self.intrinsics and not _alike(lens, self.intrinsics):
            raise InputError(f"the calibration on {self.info_topic} changes during the recording.")
        self.intrinsics, self.frame = lens, self.frame or info.header.frame_id
        self.info_stamps.append(messages.from_stamp(info.header.stamp))

    def add_frame(self, header: Message, arrival: int) -> None:
        stamp, self.frame = messages.from_stamp(header.stamp), header.frame_id or self.frame
        if stamp > next(reversed(self.arrivals), -math.inf):
            self.arrivals[stamp] = arrival
        else:
            self.late += 1


def open_bag(
    path: Path, chosen: Sequence[str] | None, every: int, keypoints_first: bool = False
) -> Recording:
    """Reads the bag through once, for its stamps. A camera is named by its namespace: `left/camera`.

    Where it has both images and the poses that were found in them, `keypoints_first` reads the poses.
    """
    tree = TransformTree(keep=math.inf)
    with BagReader(path) as bag:
        poses = _cameras_with(bag, _POSES)
        images = [] if keypoints_first and poses else _cameras_with(bag, _IMAGES)
        cameras = _select(images or poses, chosen, path)
        _scan(bag, cameras, tree, path)
        labelled = bag.types.get(TRUE_SKELETONS) == "avp_interfaces/msg/SkeletonArray"
    files = sorted(path.glob("[!.]*")) or [path]
    files = [file for file in files if file.suffix.lower() in (".mcap", ".db3")]
    streams, lacks = [], []
    for camera in cameras:
        try:
            streams.append(_stream(camera, tree, path.absolute(), files))
        except InputError as error:
            lacks.append(str(error))
    if not streams or (lacks and chosen):
        raise InputError(f"Cannot use the bag {path}: {'; '.join(lacks)}.")
    if lacks:
        _log.warning("Going on with the other cameras of %s: %s.", path, "; ".join(lacks))
    recording = from_streams(streams, every, bool(images), [path])
    return replace(recording, labels=partial(_labels, path, files), simulated=True) if labelled else recording


def _cameras_with(bag: BagReader, kinds: dict[str, str]) -> list[_Camera]:
    cameras: dict[str, _Camera] = {}
    for ending, kind in kinds.items():
        for topic in bag.types:
            if topic.endswith(f"/{ending}") and bag.types[topic] == kind and bag.counts[topic]:
                space = topic.removesuffix(f"/{ending}")
                name = space.strip("/") or "camera"
                cameras.setdefault(name, _Camera(name, topic, f"{space}/camera_info"))
    return [cameras[name] for name in sorted(cameras)]


def _select(cameras: list[_Camera], chosen: Sequence[str] | None, path: Path) -> list[_Camera]:
    if not cameras:
        endings = ", ".join([*_IMAGES, *_POSES])
        raise InputError(f"The bag {path} has no camera: no topic with messages ends in {endings}.")
    if chosen is None:
        return cameras
    if not chosen:
        raise InputError("--cameras names no camera.")
    names, wanted = [camera.name for camera in cameras], [name.strip("/") for name in chosen]
    for name in wanted:
        if name not in names:
            raise unknown_name("camera", name, names)
    return [camera for camera in cameras if camera.name in wanted]


def _scan(bag: BagReader, cameras: Sequence[_Camera], tree: TransformTree, path: Path) -> None:
    contents = {camera.topic: camera for camera in cameras}
    infos = {camera.info_topic: camera for camera in cameras if bag.types.get(camera.info_topic) == _INFO}
    transforms = [topic for topic in ("/tf", "/tf_static") if bag.types.get(topic) == _TF]
    invalid = set()
    for topic, arrival, message in bag.messages(*contents, *infos, *transforms):
        if topic in contents:
            contents[topic].add_frame(message.header, arrival)
        elif topic in infos:
            try:
                infos[topic].add_info(message)
            except InputError as error:
                raise InputError(f"Cannot use {infos[topic].name} in the bag {path}: {error}") from error
        else:
            invalid.update(tree.add(message, static=topic == "/tf_static"))
    if invalid:
        _log.warning("%s: ignoring invalid transforms to %s.", path, listed(sorted(invalid)))


def _stream(found: _Camera, tree: TransformTree, path: Path, files: Sequence[Path]) -> Stream:
    lens, moves = found.intrinsics, tree.moves(found.frame)
    if lens is None:
        raise InputError(f"{found.name} has no {found.info_topic}")

    def pose_at(stamp: float) -> np.ndarray | None:
        return tree.lookup(found.frame, stamp)

    stamps = [stamp for stamp in found.arrivals if pose_at(stamp) is not None]
    if not stamps:
        raise InputError(f"tf has no pose of {found.name}'s frame {found.frame!r} in {WORLD} at its stamps")
    if found.late:
        _log.warning("%s: left out %d frames whose stamps repeat or go back.", found.name, found.late)
    if unposed := len(found.arrivals) - len(stamps):
        _log.warning("%s: left out %d frames for which tf has no pose.", found.name, unposed)
    sigmas = (messages.POSITION_SIGMA, messages.ANGLE_SIGMA) if moves else (0.0, 0.0)

    def camera_at(stamp: float) -> Camera:
        return Camera(found.name, lens, np.asarray(pose_at(stamp)), *sigmas)

    def frames() -> Generator[LazyFrame, None, None]:
        wanted = {(stamp, found.arrivals[stamp]) for stamp in stamps}
        with BagReader(path) as bag:
            for _, arrival, message in bag.messages(found.topic):
                if (key := (messages.from_stamp(message.header.stamp), arrival)) in wanted:
                    wanted.remove(key)
                    yield key[0], partial(_content, message, lens)

    def excerpt(rows: Sequence[int]) -> Excerpt:
        arrivals = {stamps[row]: found.arrivals[stamps[row]] for row in rows}
        return partial(_read_some, path, found.topic, lens, arrivals)

    # A replay that chose its views has camera_info at every instant, and images at few.
    fps = max(_rate(stamps), _rate(found.info_stamps)) or ASSUMED_FPS
    step = max(round(fps * float(np.median(np.diff(stamps)))), 1) if len(stamps) > 1 else 1
    index = partial(Index, np.array(stamps), excerpt, files)
    first = camera_at(stamps[0])
    return Stream(first, len(stamps), fps, frames, step, camera_at if moves else None, index=index)


def _rate(stamps: Sequence[float]) -> float:
    gaps = np.diff(np.unique(stamps))
    return 1 / float(np.percentile(gaps, _CLOCK_PERCENTILE)) if gaps.size else 0.0


def _alike(first: Intrinsics, second: Intrinsics) -> bool:
    return first is second or (
        (first.width, first.height, first.fisheye) == (second.width, second.height, second.fisheye)
        and np.array_equal(first.K, second.K)
        and np.array_equal(first.distortion, second.distortion)
    )


def _content(message: Message, lens: Intrinsics) -> Content:
    if hasattr(message, "detections"):
        return messages.from_detection_array(message)
    image = messages.from_image(message)
    if image.shape[:2] != (lens.height, lens.width):
        height, width = image.shape[:2]
        raise InputError(f"An image is {width}x{height}, and its camera_info {lens.width}x{lens.height}.")
    return image


def _read_some(
    path: Path, topic: str, lens: Intrinsics, arrivals: dict[float, int]
) -> Iterator[Content | None]:
    with BagReader(path) as bag:
        for stamp, arrival in arrivals.items():
            found = {
                messages.from_stamp(each.header.stamp): each for *_, each in bag.messages(topic, at=arrival)
            }
            if stamp not in found:
                raise InputError(f"The bag {path} has changed since it was opened.")
            try:
                yield _content(found[stamp], lens)
            except InputError:
                yield None


def _labels(path: Path, files: Sequence[Path]) -> Labels | None:
    with BagReader(path) as bag:
        truths = [messages.from_skeleton_array(record.message) for record in bag.messages(TRUE_SKELETONS)]
    stamps = np.array([people.stamp for people in truths])

    def at(stamp: float) -> Skeletons | None:
        nearest = truths[np.abs(stamps - stamp).argmin()]
        return nearest.moved_to(stamp) if abs(nearest.stamp - stamp) <= _LABEL_REACH else None

    return Labels(at, files) if truths else None
