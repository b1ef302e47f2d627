"""Named clips of captured motion, from BVH files and from .npz files of joints."""

import re
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np

from avp.errors import InputError, unknown_name
from avp.geometry.skeleton import JOINT_COUNT
from avp.recordings.panoptic import COCO_IN_19, JOINTS_19
from avp.sim.body import human_mesh
from avp.sim.bvh import read_bvh
from avp.sim.captured import Clip, coco_joints
from avp.sim.rig import limb_length

LARGEST_NPZ = 256 * 2**20  # bytes, unpacked: 13 hours of one person at 30 frames a second
_SUFFIX = re.compile(r"\.(bvh|bvh\.gz|npz)$", re.IGNORECASE)
_NPZ_FPS = 30.0  # unless the file has an `fps`
_JOINTS_15 = ("neck", "head", *JOINTS_19[2:15])
_HUMAN_SIZES = (0.4, 1.5)  # of our mesh's limbs: a small child to a giant, but no other unit
_UNREADABLE = (OSError, EOFError, ValueError, TypeError, MemoryError, BadZipFile, zlib.error)


def read_clips(paths: Sequence[Path], chosen: Sequence[str] | None = None) -> dict[str, Clip]:
    """The clips in these files and folders, or only those that `chosen` names.

    A clip is named by its BVH file or its key in an .npz. What comes before its first `_` is its subject, or
    its subjects joined by `+`. `chosen` holds names of either kind, and `5` stands for `05` too.
    """
    readers: dict[str, Callable[[], Clip]] = {}
    for file in (file for path in paths for file in _motion_files(path)):
        for name, reader in _readers(file).items():
            if readers.setdefault(name, reader) is not reader:
                raise InputError(f"Two clips are named {name!r}. The second is in {file}.")
    if chosen is None:
        return {name: readers[name]() for name in sorted(readers)}
    if not readers:
        raise InputError("Clips are chosen from captured motion: give it with --motion.")
    for word in chosen or [""]:
        if not any(_is_called(name, word) for name in readers):
            raise unknown_name("clip or subject", word, sorted(readers))
    return {name: readers[name]() for name in sorted(readers) if any(_is_called(name, w) for w in chosen)}


def _is_called(clip: str, word: str) -> bool:
    subjects = clip.split("_")[0]
    known = {name.lstrip("0") for name in (clip, subjects, *subjects.split("+"))}
    return bool(word) and word.lstrip("0") in known


def _motion_files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"The motion {path} does not exist.")
    found = [file for file in sorted(path.glob("[!.]*")) or [path] if _SUFFIX.search(file.name)]
    if not found:
        raise InputError(f"{path} is not a .bvh, .bvh.gz or .npz file, or a folder that holds one.")
    return found


def _readers(file: Path) -> dict[str, Callable[[], Clip]]:
    if file.suffix.lower() != ".npz":
        return {_SUFFIX.sub("", file.name): partial(_bvh_clip, file)}
    try:
        with ZipFile(file) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > LARGEST_NPZ:
                raise InputError(f"it unpacks to more than {LARGEST_NPZ // 2**20} MB")
            names = [name.removesuffix(".npy") for name in archive.namelist() if name != "fps.npy"]
        if not names:
            raise InputError("it holds no clip")
    except _UNREADABLE as error:
        raise InputError(f"Cannot read the motion {file}: {error}.") from error
    return {name: partial(_npz_clip, file, name) for name in names}


def _bvh_clip(file: Path) -> Clip:
    joints, fps = read_bvh(file)
    return Clip(joints[:, None], fps)


def _npz_clip(file: Path, name: str) -> Clip:
    try:
        with np.load(file) as arrays:
            joints, fps = np.asarray(arrays[name], float), float(arrays.get("fps", _NPZ_FPS))
        clip = Clip(_as_coco(joints[:, None] if joints.ndim == 3 else joints), fps)
        size = np.median(limb_length(clip.joints)) / limb_length(human_mesh().joints.mean(axis=0))
        if not _HUMAN_SIZES[0] <= size <= _HUMAN_SIZES[1]:
            raise InputError(f"its limbs are {size:.2g} times an adult's, so it is not in metres")
    except _UNREADABLE as error:
        raise InputError(f"Cannot read the clip {name!r} in {file}: {str(error).rstrip('.')}.") from error
    return clip


def _as_coco(joints: np.ndarray) -> np.ndarray:
    if joints.ndim != 4 or joints.shape[2:] not in ((15, 3), (JOINT_COUNT, 3), (19, 3)):
        raise InputError(f"its shape is {joints.shape}, not (frames, people, 15 or 17 or 19, 3)")
    if joints.shape[2] == len(_JOINTS_15):
        return coco_joints(joints, _JOINTS_15)
    return joints if joints.shape[2] == JOINT_COUNT else joints[:, :, COCO_IN_19]
