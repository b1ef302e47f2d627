"""A recording from Habitat: `GT_Pose.txt`, and a folder of numbered images for each sensor."""

from __future__ import annotations

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tokenize import TokenError

import cv2
import numpy as np

from avp.errors import InputError
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.transforms import from_quaternion, rigid
from avp.recordings.numbered import numbered_files

POSE_FILE = "GT_Pose.txt"
POSE_COLUMNS = ("x", "y", "z", "rw", "rx", "ry", "rz")
FIELD_OF_VIEW = np.pi / 2  # rad, horizontally. The layout does not record it, and this is Habitat's default

#: Habitat's world has y up, and its cameras look along -z with y up.
T_WORLD_HABITAT = rigid(np.array([[1.0, 0.0, 0.0], [0.0, 0.0, -1.0], [0.0, 1.0, 0.0]]), np.zeros(3))
T_SENSOR_OPTICAL = np.diag([1.0, -1.0, -1.0, 1.0])

_BYTE_STEP = 10 / 255  # m for each level of 8-bit depth
_UNIT_SLACK = 0.02  # of a quaternion's length; rounding to two decimals stays within it
_LONGEST_SIDE = 8192  # px


def is_habitat(path: Path) -> bool:
    return path.is_dir() and _child(path, POSE_FILE) is not None


@dataclass(frozen=True, eq=False)
class HabitatRecording:
    """Frames are steps, with no clock. Images stay on disk until they are asked for."""

    pose_file: Path
    cameras: Sequence[Camera]  # of each frame, in a world with z up
    depth_files: Sequence[Path]

    @classmethod
    def open(cls, folder: Path) -> HabitatRecording:
        pose_file = _child(folder, POSE_FILE) if folder.is_dir() else None
        if pose_file is None:
            raise InputError(f"{folder} is not a Habitat recording: it has no {POSE_FILE}.")
        poses = _read_poses(pose_file)
        files = _depth_files(folder, len(poses))
        height, width = _read_depth(files[-1]).shape  # an interrupted copy cuts the last file
        lens = Intrinsics.from_field_of_view(width, height, FIELD_OF_VIEW)
        return cls(pose_file, [Camera("habitat", lens, pose) for pose in poses], files)

    @property
    def folder(self) -> Path:
        return self.pose_file.parent

    def __len__(self) -> int:
        return len(self.cameras)

    def depth(self, index: int) -> np.ndarray:
        """(H, W) float32 metres along the optical axis; NaN where there is no surface."""
        path, lens = self.depth_files[index], self.cameras[index].intrinsics
        depth = _read_depth(path)
        if depth.shape != (lens.height, lens.width):
            raise InputError(
                f"{path} is {depth.shape[1]}x{depth.shape[0]}, "
                f"and {self.depth_files[-1].name} is {lens.width}x{lens.height}."
            )
        return depth


def _child(folder: Path, name: str) -> Path | None:
    return next((path for path in folder.iterdir() if path.name.casefold() == name.casefold()), None)


def _read_poses(path: Path) -> list[np.ndarray]:
    """Each frame's `T_world_camera`."""
    lines = path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    try:
        rows = [(number, row) for number, row in enumerate(csv.reader(lines), 1) if "".join(row).strip()]
    except csv.Error as error:
        raise InputError(f"{path} is not CSV: {error}.") from error
    header = [name.strip().casefold() for name in rows[0][1]] if rows else []
    if not set(POSE_COLUMNS) <= set(header):
        raise InputError(f"{path} must be UTF-8 text that starts with the header {','.join(POSE_COLUMNS)}.")
    if len(rows) == 1:
        raise InputError(f"{path} has a header and no poses.")
    columns = [header.index(name) for name in POSE_COLUMNS]
    poses = []
    for number, row in rows[1:]:
        try:
            values = np.array([float(row[column]) for column in columns])
        except (ValueError, IndexError):
            values = np.array(np.nan)
        if len(row) != len(header) or not np.isfinite(values).all():
            raise InputError(f"{path}, line {number}: each column of the header needs one finite number.")
        if abs(np.linalg.norm(values[3:]) - 1) > _UNIT_SLACK:
            raise InputError(f"{path}, line {number}: rw, rx, ry and rz are not a unit quaternion.")
        poses.append(T_WORLD_HABITAT @ from_quaternion(values[[4, 5, 6, 3]], values[:3]) @ T_SENSOR_OPTICAL)
    return poses


def _depth_files(folder: Path, count: int) -> list[Path]:
    """One file for each pose. A gap would shift the images against their poses, so it is refused."""
    images = _child(folder, "depth")
    files = numbered_files(images, (".png", ".npy")) if images and images.is_dir() else {}
    if not files:
        raise InputError(f"{folder} has no .png or .npy files in depth/.")
    first = 0 if 0 in files else 1
    numbers = range(first, first + count)
    if missing := [number for number in numbers if number not in files]:
        raise InputError(f"{images} lacks frame {missing[0]}: {POSE_FILE} has {count} poses, one a frame.")
    if len(files) > count:
        raise InputError(f"{images} has {len(files)} frames, and {POSE_FILE} has only {count} poses.")
    return [files[number] for number in numbers]


def _read_depth(path: Path) -> np.ndarray:
    stored = _read_array(path)
    if stored.ndim == 3 and stored.size and (stored[..., :3] == stored[..., :1]).all():  # grey, as colour
        stored = stored[..., 0]
    if stored.ndim != 2 or not 2 <= min(stored.shape) <= max(stored.shape) <= _LONGEST_SIDE:
        raise InputError(
            f"{path} has the shape {stored.shape}. Depth has one channel, and sides of 2 to {_LONGEST_SIDE}."
        )
    if stored.dtype == np.uint8:  # rounded down, with everything beyond 10 m at the top
        metres = np.where((stored > 0) & (stored < 255), (stored + np.float32(0.5)) * _BYTE_STEP, 0)
    elif stored.dtype == np.uint16:
        metres = stored / np.float32(1000)
    elif stored.dtype.kind == "f":
        metres = stored
    else:
        raise InputError(f"{path} holds {stored.dtype}. Depth is uint8, uint16 millimetres or float metres.")
    return np.where((metres > 0) & np.isfinite(metres), metres, np.nan).astype(np.float32)


def _read_array(path: Path) -> np.ndarray:
    array: np.ndarray | None
    try:
        if path.suffix.lower() == ".npy":
            array = np.lib.format.open_memmap(path, mode="r")
        else:
            array = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    except (ValueError, OSError, TokenError, cv2.error):
        array = None
    if array is None:
        raise InputError(
            f"Cannot read {path}: it is empty, truncated, or neither an image nor a plain array."
        )
    return array
