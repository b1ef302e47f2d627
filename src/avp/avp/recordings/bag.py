"""A bag as a recording: each camera's images or keypoints, with its lens and its pose."""

import logging
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from avp.errors import InputError, unknown_name
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import Skeletons
from avp.geometry.transforms import rigid
from avp.recordings import messages
from avp.recordings.bag_cameras import BagCamera, find_cameras, scan
from avp.recordings.bag_poses import BagPoses
from avp.recordings.bag_reader import BagReader, open_storage, read_message
from avp.recordings.bag_storage import Kind
from avp.recordings.bag_tracks import CarriedCamera, Carrier
from avp.recordings.calibration.lens import fit_to_image
from avp.recordings.calibration.rig import Calibration
from avp.recordings.messages import TRUE_SKELETONS, Message
from avp.recordings.names import listed, pair
from avp.recordings.recording import (
    Content,
    Excerpt,
    Index,
    Labels,
    LazyFrame,
    Recording,
    Stream,
    from_streams,
    in_world,
)
from avp.recordings.video import ASSUMED_FPS
from avp.recordings.world import first_world

_log = logging.getLogger(__name__)

_LABEL_REACH = 0.02  # s from an instant to its labels: 3 cm of a walk
_CLOCK_PERCENTILE = 10  # of the times between frames: a camera's period, however many frames were dropped


def open_bag(
    path: Path,
    chosen: Sequence[str] | None,
    every: int,
    keypoints_first: bool = False,
    *,
    calibration: Calibration | None = None,
    units: str | None = None,
    up: str | None = None,
    pose_topic: str | None = None,
) -> Recording:
    """What `calibration` holds takes the place of what the bag says, but a camera that moves keeps its track.

    Where it has both images and the poses that were found in them, `keypoints_first` reads the poses.
    """
    bag = BagReader(path)  # it lives as long as the recording
    cameras, has_images = find_cameras(bag, keypoints_first)
    rig, world = calibration.placed(units, up) if calibration and calibration.poses else ([], None)
    calibrated = _paired(cameras, calibration, rig, chosen) if calibration else {}
    cameras = [each for each in cameras if each.name in calibrated] or _select(cameras, chosen)
    scan(bag, cameras)
    poses = BagPoses(bag, {camera.name: camera.frame for camera in cameras})
    if pose_topic:
        poses.follow(pose_topic)
    if not rig:
        poses.find_topics()
    placements = poses.placements()
    if bag.unfinished:
        names = listed(file.name for file in bag.unfinished)
        _log.warning(
            "%s is unfinished or damaged, as when a recorder is killed. Reading what is there.", names
        )

    streams, lacks = [], []
    for camera in cameras:
        placement, its_lens = placements[camera.name], None
        if given := calibrated.get(camera.name):
            its_lens = given.intrinsics
            if rig and isinstance(placement, Carrier):
                _log.warning("%s moves, so only its lens is taken from the calibration.", camera.name)
            elif rig:
                placement, camera.R_optical_image = given.T_world_camera, np.eye(3)
        try:
            streams.append(_stream(bag, camera, _lens(bag, camera, its_lens, has_images), placement))
        except InputError as error:
            lacks.append(str(error).rstrip("."))
    if not streams or (lacks and chosen):
        raise InputError(f"Cannot use the bag {path}: {'; '.join(lacks)}.")
    if lacks:
        _log.warning("Going on with the other cameras of %s: %s.", path, "; ".join(lacks))
    for frame, count in Counter(camera.frame for camera in cameras if camera.frame and not rig).items():
        if count > 1 and len({stream.camera.T_world_camera.tobytes() for stream in streams}) < len(streams):
            _log.warning("%d cameras have the frame %r, and so one pose. Each needs its own.", count, frame)
    inputs = [path, *bag.files, *([calibration.path] if calibration else [])]
    recording = from_streams(streams, every, has_images, inputs)
    if world and not all(stream.camera_at for stream in streams):
        recording = replace(recording, world=world)
    elif units or up:  # as where motion capture publishes its y-up frame unchanged
        recording = in_world(recording, first_world(recording.cameras, path, ("m", "+z"), (units, up)))
    if TRUE_SKELETONS in bag.topics("avp_interfaces/msg/SkeletonArray") and bag.can_decode(TRUE_SKELETONS):
        return replace(recording, labels=partial(_labels, bag), simulated=True)
    return recording


def _select(cameras: list[BagCamera], chosen: Sequence[str] | None) -> list[BagCamera]:
    if chosen is None:
        return cameras
    if not chosen:
        raise InputError("--cameras names no camera.")
    names, wanted = [camera.name for camera in cameras], [name.strip("/") for name in chosen]
    for name in wanted:
        if name not in names:
            raise unknown_name("camera", name, names)
    return [camera for camera in cameras if camera.name in wanted]


def _paired(
    cameras: list[BagCamera], calibration: Calibration, rig: Sequence[Camera], chosen: Sequence[str] | None
) -> dict[str, Camera]:
    """By the topic that the calibration names, or else as files of the cameras' names would be."""
    if not rig:
        rig = [Camera(name, lens, np.eye(4)) for name, lens in calibration.lenses.items()]
        cameras, chosen = _select(cameras, chosen), None
    called = {each.topic.removesuffix("/compressed"): each.name for each in cameras}
    called |= {f"/{each.name}": each.name for each in cameras}
    topics = [
        "/" + calibration.aliases.get(each.name, "").removesuffix("/compressed").lstrip("/") for each in rig
    ]
    rig = [replace(each, name=called.get(topic, each.name)) for each, topic in zip(rig, topics, strict=True)]
    names = {Path(camera.name.replace("/", "_")): camera.name for camera in cameras}
    return {names[source]: camera for source, camera in pair(list(names), rig, chosen).items()}


def _lens(bag: BagReader, camera: BagCamera, given: Intrinsics | None, has_images: bool) -> Intrinsics:
    size = camera.image_size(bag) if has_images else None
    lens = given or camera.lens
    if given and given.distortion.any() and "image_rect" in camera.topic:
        _log.warning(
            "%s is rectified, yet its calibration has distortion. Is it of the raw images?", camera.topic
        )
    if lens is None or (camera.fault and not given):
        cause = camera.fault or f"{camera.name} has no {camera.info_topic}"
        raise InputError(f"{cause} (give its calibration with --calibration)")
    if size is None:  # keypoints carry the calibration at the size of the image that they were found in
        first = messages.from_camera_info(next(bag.messages(camera.topic)).message.camera_info)
        size = first.width, first.height
    return fit_to_image(lens, *size, camera.name)


def _stream(bag: BagReader, found: BagCamera, lens: Intrinsics, place: np.ndarray | Carrier | str) -> Stream:
    if isinstance(place, str):
        raise InputError(f"{place} (give fixed cameras' extrinsics with --calibration)")
    stamps, addresses = found.frames()
    rectification = rigid(found.R_optical_image, np.zeros(3))
    if isinstance(place, Carrier):
        posed = _posed(found.name, stamps, place)
        stamps, addresses = stamps[posed], addresses[posed]
        carrier = replace(place, T_body_camera=place.T_body_camera @ rectification)
        camera_at = CarriedCamera(found.name, lens, carrier)
        first = camera_at(stamps[0])
    else:
        first, camera_at = Camera(found.name, lens, place @ rectification), None

    def read(row: int) -> Content:
        return _content(bag.message(found.topic, tuple(addresses[row].tolist())), lens)

    def frames() -> Generator[LazyFrame, None, None]:
        for row, stamp in enumerate(stamps):
            yield float(stamp), partial(read, row)

    def excerpt(rows: Sequence[int]) -> Excerpt:
        return partial(_read_some, bag.files, bag.kinds[found.topic], lens, addresses[list(rows)].tolist())

    # A replay that chose its views has camera_info at every instant, and images at few.
    fps = max(_rate(stamps), _rate(np.frombuffer(found.info_stamps))) or ASSUMED_FPS
    step = max(round(fps * float(np.median(np.diff(stamps)))), 1) if len(stamps) > 1 else 1
    index = partial(Index, stamps, excerpt, bag.files)
    return Stream(first, len(stamps), fps, frames, step, camera_at, index=index)


def _posed(name: str, stamps: np.ndarray, carrier: Carrier) -> np.ndarray:
    posed = np.fromiter((carrier.body_at(stamp) is not None for stamp in stamps), bool)
    if not posed.any():
        poses = (
            f"from {carrier.stamps[0]:.2f} to {carrier.stamps[-1]:.2f} s" if carrier.stamps.size else "none"
        )
        raise InputError(
            f"tf has no pose of {name} at its stamps, which run from {stamps[0]:.2f} to {stamps[-1]:.2f} s. "
            f"Those of {carrier.body_frame}: {poses}. They need one clock, and two poses a second"
        )
    if not posed.all():
        _log.warning("%s: left out %d frames for which tf has no pose.", name, (~posed).sum())
    return posed


def _rate(stamps: np.ndarray) -> float:
    gaps = np.diff(np.unique(stamps))
    return 1 / float(np.percentile(gaps, _CLOCK_PERCENTILE)) if gaps.size else 0.0


def _content(message: Message, lens: Intrinsics) -> Content:
    if hasattr(message, "detections"):
        return messages.from_detection_array(message)
    image = messages.from_image(message)
    if image.shape[:2] != (lens.height, lens.width):
        height, width = image.shape[:2]
        raise InputError(f"An image is {width}x{height}, and the first was {lens.width}x{lens.height}.")
    return image


def _read_some(
    files: Sequence[Path], kind: Kind, lens: Intrinsics, addresses: Sequence[Sequence[int]]
) -> Iterator[Content | None]:
    part = cache(open_storage)
    for number, chunk, offset, size in addresses:
        storage = part(files[number])
        try:
            yield _content(read_message(storage, kind, (chunk, offset, size)), lens)
        except InputError:
            yield None


def _labels(bag: BagReader) -> Labels:
    addresses = np.fromiter((entry[2] for entry in bag.entries(TRUE_SKELETONS)), (np.int64, 4))
    stamps = np.array([bag.header(TRUE_SKELETONS, tuple(address.tolist()))[0] for address in addresses])
    order = stamps.argsort()
    stamps, addresses = stamps[order], addresses[order]

    def at(stamp: float) -> Skeletons | None:
        first = max(int(stamps.searchsorted(stamp)) - 1, 0)
        row = first + int(np.abs(stamps[first : first + 2] - stamp).argmin())
        if abs(stamps[row] - stamp) > _LABEL_REACH:
            return None
        people = messages.from_skeleton_array(bag.message(TRUE_SKELETONS, tuple(addresses[row].tolist())))
        return people.moved_to(stamp)

    return Labels(at, bag.files)
