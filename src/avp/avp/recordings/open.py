"""Open whatever kind of recording a path holds."""

import logging
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from avp.errors import InputError
from avp.recordings.calibration.find import find_calibration
from avp.recordings.calibration.read import read_calibration
from avp.recordings.layout import IMAGE_SUFFIXES, find_sources, is_bag, session_folder
from avp.recordings.names import listed, pair
from avp.recordings.numbered import check_overlap, image_stream, numbered_files
from avp.recordings.openpose import keypoint_streams
from avp.recordings.panoptic import PANOPTIC_FPS, open_labels
from avp.recordings.recording import Recording, Stream, from_streams
from avp.recordings.video import ASSUMED_FPS, lacks_stamps, video_stream

_log = logging.getLogger(__name__)

_FPS_RANGE = (0.01, 10_000.0)


def open_recording(
    path: Path | str,
    calibration: Path | str | None = None,
    cameras: Sequence[str] | None = None,
    every: int = 1,
    fps: float | None = None,
    fps_option: str = "--fps",
    units: str | None = None,
    up: str | None = None,
    pose_topic: str | None = None,
) -> Recording:
    """A Panoptic sequence, a bag, or a folder with a video, image folder or OpenPose folder for each camera.

    `cameras` keeps only those named, `every` only each Nth instant. `fps` stamps frames that have no stamps;
    messages call it `fps_option`. `units` and `up` overrule the calibration. Where neither says, the
    recording's `world` is a guess, which `avp.pipeline.scale` settles.
    """
    if every < 1:
        raise InputError(f"--every must be at least 1, not {every}.")
    if fps is not None and not _FPS_RANGE[0] <= fps <= _FPS_RANGE[1]:
        raise InputError(f"{fps_option} must be from {_FPS_RANGE[0]:g} to {_FPS_RANGE[1]:g}, not {fps:g}.")
    path = Path(path).expanduser()
    calibration = Path(calibration).expanduser() if calibration else None
    if is_bag(path):
        if fps:
            raise InputError(f"{path} is a bag, which has its own stamps. Leave out {fps_option}.")
        from avp.recordings.bag import open_bag  # rosbags is slow to import

        given = read_calibration(calibration) if calibration else None
        return open_bag(path, cameras, every, calibration=given, units=units, up=up, pose_topic=pose_topic)
    if pose_topic:
        raise InputError(f"--pose-topic applies only to a bag, and {path} is none.")
    layout = find_sources(path)
    file = read_calibration(calibration or find_calibration(path))
    calibrated, world = file.placed(units, up)
    rig = pair(layout.sources, calibrated, cameras, layout.panoptic)
    absent = [camera.name for camera in calibrated if camera not in rig.values()]
    if absent and cameras is None and path.is_dir() and not layout.panoptic:  # Panoptic calibrates hundreds
        _log.warning("%s has no frames for %s: going on with the other cameras.", path, listed(absent))

    suffixes = IMAGE_SUFFIXES if layout.has_images else (".json",)
    folders = {source: numbered_files(source, suffixes) for source in rig if source.is_dir()}
    check_overlap(folders)
    counted = [source for source in rig if layout.panoptic or source in folders or lacks_stamps(source)]
    rate = fps or (PANOPTIC_FPS if layout.panoptic else ASSUMED_FPS)
    if counted and not fps and not layout.panoptic:
        _log.warning(
            "The frames have no stamps: assuming %g a second. Give the true rate with %s.", rate, fps_option
        )
    if fps and not counted:
        _log.warning("%s has no effect: the videos carry their own stamps.", fps_option)

    def footage(source: Path) -> Stream:
        if source in folders:
            return image_stream(rig[source], folders[source], rate)
        return video_stream(rig[source], source, rate if source in counted else None)

    if layout.has_images:
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:  # each decodes a frame or two
            streams = list(pool.map(footage, rig))
    else:
        streams = keypoint_streams({camera: folders[source] for source, camera in rig.items()}, rate)
    recording = from_streams(streams, every, layout.has_images, [file.path, *layout.sources])
    recording = replace(recording, world=world)
    if layout.panoptic:
        labels = partial(open_labels, session_folder(path), rate)
        simulated = file.path.is_file() and b'"avp_simulated"' in file.path.read_bytes()
        return replace(recording, labels=labels, simulated=simulated)
    return recording
