"""A few frames of a prepared scene, packed into one .npz of plain arrays."""

from __future__ import annotations

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from tokenize import TokenError
from zipfile import BadZipFile, ZipFile

import numpy as np

from avp.errors import InputError
from avp.files import atomic_path
from avp.fusion.observation import Observation
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.skeleton import Skeletons
from avp.perception.detections import Detections
from avp.recordings.prepared.checks import CAMERA_NUMBERS, check_arrays, check_size, is_rigid

#: The type that each array of `Detections` is kept in. Float16 has three digits, which only pixels exceed.
_STORED_AS = {
    "keypoints": np.float32,
    "sigma": np.float16,
    "scores": np.float32,
    "monocular": np.float16,
    "appearance": np.float16,
    "features": np.float16,
}
_KEPT_CAMERAS = 4096
_HEADER = 128  # bytes of each array's
_UNREADABLE = (OSError, ValueError, EOFError, MemoryError, RuntimeError, TokenError, BadZipFile, zlib.error)


@dataclass(frozen=True, eq=False)
class PreparedFrame:
    stamp: float
    views: list[Observation]
    #: The truth, for supervised rewards, the oracle and scoring. No estimator or running policy may read it.
    labels: Skeletons | None = None

    @property
    def cameras(self) -> list[Camera]:
        return [view.camera for view in self.views]


class Piece:
    """Rows of frames, views, detections and labelled people. Frames and views give their row counts."""

    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._arrays = arrays
        self._views, self._detections, self._labels = (
            np.append(0, np.cumsum(arrays[key].clip(0)))
            for key in ("view_counts", "detection_counts", "label_counts")
        )
        self._cameras = [
            _camera(str(name), numbers.astype(float).tobytes())
            for name, numbers in zip(arrays["camera_names"], arrays["camera_numbers"], strict=True)
        ]

    @classmethod
    def of(cls, frames: Sequence[PreparedFrame]) -> Piece:
        views = [view for frame in frames for view in frame.views]
        cameras = {camera: row for row, camera in enumerate(dict.fromkeys(view.camera for view in views))}
        labelled = Skeletons.joined(0.0, [frame.labels for frame in frames if frame.labels is not None])
        arrays = {
            "stamps": np.array([frame.stamp for frame in frames], float),
            "view_counts": np.array([len(frame.views) for frame in frames], int),
            "label_counts": np.array(
                [-1 if each.labels is None else len(each.labels) for each in frames], int
            ),
            "view_cameras": np.array([cameras[view.camera] for view in views], int),
            "detection_counts": np.array([len(view.detections) for view in views], int),
            "camera_names": np.array([camera.name for camera in cameras], str),
            "camera_numbers": np.reshape([camera_numbers(each) for each in cameras], (-1, CAMERA_NUMBERS)),
            "label_ids": labelled.ids,
            "label_joints": labelled.joints.astype(np.float32),
        }
        found = [view.detections for view in views if len(view.detections)] or [Detections.nobody()]
        for key, dtype in _STORED_AS.items():
            parts = [getattr(detections, key) for detections in found]
            if all(part is not None for part in parts):
                arrays[key] = np.concatenate(parts).astype(dtype)
        return cls(arrays)

    @classmethod
    def read(cls, path: Path) -> Piece:
        try:
            with path.open("rb") as file:
                check_size(sum(entry.file_size for entry in ZipFile(file).infolist()))
                arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
            check_arrays(arrays)
            return cls(arrays)
        except _UNREADABLE as error:
            cause = "it is missing" if isinstance(error, FileNotFoundError) else str(error).rstrip(".")
            raise InputError(f"Cannot read {path}: {cause}. Run the same `avp prepare` again.") from error

    def write(self, path: Path) -> None:
        try:
            check_size(sum(array.nbytes + _HEADER for array in self._arrays.values()))
        except ValueError as error:
            raise InputError(f"Cannot write {path}: {error}. Use fewer cameras.") from error
        try:
            check_arrays(self._arrays)  # or reading would fail, and advise preparing it again for ever
        except ValueError as error:
            raise InputError(f"Cannot write {path}: in the recording, {error}.") from error
        with atomic_path(path) as partial:
            np.savez_compressed(partial, **self._arrays)  # type: ignore[arg-type]

    def __len__(self) -> int:
        return len(self._arrays["stamps"])

    def frame(self, index: int) -> PreparedFrame:
        arrays, stamp = self._arrays, float(self._arrays["stamps"][index])
        views = [
            Observation(stamp, self._cameras[arrays["view_cameras"][view]], self._found_in(view))
            for view in range(*self._views[index : index + 2])
        ]
        if arrays["label_counts"][index] < 0:
            return PreparedFrame(stamp, views)
        rows = slice(*self._labels[index : index + 2])
        people = Skeletons.exact(stamp, arrays["label_joints"][rows].astype(float))
        people.ids[:] = arrays["label_ids"][rows]
        return PreparedFrame(stamp, views, people)

    def _found_in(self, view: int) -> Detections:
        rows = slice(*self._detections[view : view + 2])
        if rows.start == rows.stop:
            return Detections.nobody()
        stored = {key: self._arrays[key][rows].astype(float) for key in _STORED_AS if key in self._arrays}
        return Detections(**stored, scenery=None)


def camera_numbers(camera: Camera) -> np.ndarray:
    """45: size, fisheye, the pose's sigmas, the number of coefficients, K, the pose, and 14 coefficients."""
    lens = camera.intrinsics
    head = (
        lens.width,
        lens.height,
        lens.fisheye,
        camera.position_sigma,
        camera.angle_sigma,
        lens.distortion.size,
    )
    distortion = np.pad(lens.distortion.ravel(), (0, 14 - lens.distortion.size))
    return np.concatenate([head, lens.K.ravel(), camera.T_world_camera.ravel(), distortion])


@lru_cache(_KEPT_CAMERAS)
def _camera(name: str, packed: bytes) -> Camera:
    """A fixed camera is one value in all pieces, so that what is derived from it is derived once."""
    head, K, pose, distortion = np.split(np.frombuffer(packed).copy(), [6, 15, 31])
    width, height, fisheye, position_sigma, angle_sigma, count = head.tolist()
    if not is_rigid(pose.reshape(4, 4)) or min(position_sigma, angle_sigma) < 0:
        raise InputError(f"camera {name!r} has an impossible pose")
    lens = Intrinsics(K.reshape(3, 3), int(width), int(height), distortion[: int(count)], bool(fisheye))
    return Camera(name, lens, pose.reshape(4, 4), position_sigma, angle_sigma)
