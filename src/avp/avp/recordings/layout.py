"""Find a recording's parts on disk: a video or a folder for each camera, and the calibration."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from avp.errors import InputError
from avp.recordings.bag_files import bag_files
from avp.recordings.names import listed, natural_key
from avp.recordings.video import is_result

_log = logging.getLogger(__name__)

VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".mkv", ".avi", ".webm", ".mts", ".ts", ".mpg", ".wmv", ".h264")
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
_PANOPTIC_FOLDERS = ("hdVideos", "hdImgs")
_POSE2SIM_FOLDERS = ("videos", "pose")
_GLANCE = 4096  # bytes from a file's start that tell what it is


@dataclass(frozen=True)
class Layout:
    sources: list[Path]  # a video or a folder for each camera, in natural order
    has_images: bool  # false for OpenPose folders
    panoptic: bool


def files_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    return [path for path in _entries(folder) if path.suffix.lower() in suffixes and not path.is_dir()]


def is_bag(path: Path) -> bool:
    """A rosbag2 folder, even one whose recorder was killed before it wrote its metadata, or a file of one."""
    if path.is_dir():
        described = (path / "metadata.yaml").is_file()
        return bool(bag_files(path)) and (described or not _cameras_in(path))
    return bool(bag_files(path))


def session_folder(path: Path) -> Path:
    """The folder that `path` names the recording of: from videos/ and the like, one level up."""
    folder = (path if path.is_dir() else path.parent).resolve()
    return folder.parent if folder.name in _PANOPTIC_FOLDERS + _POSE2SIM_FOLDERS else folder


def find_sources(path: Path) -> Layout:
    if not path.exists():
        raise InputError(f"The recording {path} does not exist.")
    if path.suffix.lower() in VIDEO_SUFFIXES and path.is_file():
        return Layout([path], has_images=True, panoptic=False)
    for folder in [*subfolders(path, _PANOPTIC_FOLDERS + _POSE2SIM_FOLDERS), path]:
        if layout := _cameras_in(folder):
            return layout
    raise InputError(
        f"{path} is not a recording. Expected a Panoptic sequence (hdVideos/ or hdImgs/), a bag, or a folder "
        f"with one video ({', '.join(VIDEO_SUFFIXES)}), image folder or OpenPose JSON folder for each camera."
    )


def _cameras_in(folder: Path) -> Layout | None:
    folders = [path for path in _entries(folder) if path.is_dir() and path.name.casefold() != "calibration"]
    keypoints = [path for path in folders if _holds_keypoints(path)]
    footage = [path for path in files_in(folder, VIDEO_SUFFIXES) if not is_result(path)]
    panoptic = folder.resolve().name in _PANOPTIC_FOLDERS
    if panoptic and (empty := [path for path in footage if not path.stat().st_size]):
        # Its download script leaves these where it is interrupted.
        _log.warning("Leaving out the empty videos in %s: %s.", folder, listed(path.name for path in empty))
        footage = [path for path in footage if path not in empty]
    footage += [path for path in folders if path not in keypoints and files_in(path, IMAGE_SUFFIXES)]
    if keypoints and footage:
        _log.warning(
            "Using the OpenPose folders in %s, not %s.", folder, listed(path.name for path in footage)
        )
    sources = sorted(keypoints or footage, key=lambda path: natural_key(path.name))
    return Layout(sources, not keypoints, panoptic) if sources else None


def _entries(folder: Path) -> list[Path]:
    """Without hidden files, such as the `._cam01.mp4` that macOS leaves on a memory card."""
    paths = folder.iterdir() if folder.is_dir() else ()
    return sorted((path for path in paths if not path.name.startswith(".")), key=lambda path: path.name)


def subfolders(folder: Path, names: Collection[str]) -> list[Path]:
    present = {path.name.casefold(): path for path in _entries(folder) if path.is_dir()}
    return [present[name.casefold()] for name in names if name.casefold() in present]


def glance(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_GLANCE)


def _holds_keypoints(folder: Path) -> bool:
    files = files_in(folder, (".json",))
    return any("keypoints" in file.name or b'"people"' in glance(file) for file in files[:3])
