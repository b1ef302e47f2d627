"""What a piece's arrays must be. Each check raises ValueError with the cause."""

from collections.abc import Mapping

import numpy as np

from avp.geometry.skeleton import JOINT_COUNT

LARGEST_PIECE = 64 * 2**20  # bytes, unpacked; ten frames of 31 cameras and seven people take 1.4 MB
CAMERA_NUMBERS = 45
_MOST_ROWS = {"frames": 1000, "views": 20_000, "cameras": 20_000, "people": 100_000}
_RIGID_SLACK = 0.01  # calibrations round their rotations

#: Each array's kind of number, what it has a row for, and a row's shape, where None is any length.
_REQUIRED: dict[str, tuple[str, str, tuple[int | None, ...]]] = {
    "stamps": ("f", "frames", ()),
    "view_counts": ("i", "frames", ()),
    "label_counts": ("i", "frames", ()),  # -1 where there are no labels
    "view_cameras": ("i", "views", ()),
    "detection_counts": ("i", "views", ()),
    "camera_names": ("U", "cameras", ()),
    "camera_numbers": ("f", "cameras", (CAMERA_NUMBERS,)),
    "label_ids": ("i", "people", ()),
    "label_joints": ("f", "people", (JOINT_COUNT, 3)),
    "keypoints": ("f", "detections", (JOINT_COUNT, 2)),
    "sigma": ("f", "detections", (JOINT_COUNT,)),
    "scores": ("f", "detections", ()),
}
_OPTIONAL: dict[str, tuple[str, str, tuple[int | None, ...]]] = {
    "monocular": ("f", "detections", (JOINT_COUNT, 3)),
    "appearance": ("f", "detections", (None,)),
    "features": ("f", "detections", (None,)),
}
_FINITE = ("stamps", "camera_numbers", "scores", "appearance", "features")


def check_size(unpacked: int) -> None:
    if unpacked > LARGEST_PIECE:
        raise ValueError(f"it unpacks to more than {LARGEST_PIECE // 2**20} MB")


def check_arrays(arrays: Mapping[str, np.ndarray]) -> None:
    rows = _row_counts(arrays)
    for what, most in _MOST_ROWS.items():
        if rows[what] > most:
            raise ValueError(f"it has more than {most} {what}")
    counted = (
        ("view_counts", "views", 0),
        ("detection_counts", "detections", 0),
        ("label_counts", "people", -1),
    )
    for key, what, least in counted:
        counts = arrays[key]
        if (counts < least).any() or (counts > rows[what]).any() or counts.clip(0).sum() != rows[what]:
            raise ValueError(f"{key} does not add up to its {rows[what]} {what}")
    if ((arrays["view_cameras"] < 0) | (arrays["view_cameras"] >= rows["cameras"])).any():
        raise ValueError("a view has no camera")
    for key in _FINITE:
        if key in arrays and not np.isfinite(arrays[key]).all():
            raise ValueError(f"{key} is not finite")
    if (np.diff(arrays["stamps"]) <= 0).any():
        raise ValueError("its stamps do not rise")
    if np.isinf(arrays["keypoints"]).any() or np.isinf(arrays["label_joints"]).any():
        raise ValueError("a joint is infinitely far away")
    if not (arrays["sigma"] > 0).all():
        raise ValueError("a sigma is not positive")


def is_rigid(transform: np.ndarray) -> bool:
    rotation = transform[:3, :3]
    return np.abs(rotation).max() < 2 and np.abs(rotation @ rotation.T - np.eye(3)).max() < _RIGID_SLACK


def _row_counts(arrays: Mapping[str, np.ndarray]) -> dict[str, int]:
    rows: dict[str, int] = {}
    for key, (kind, what, shape) in (_REQUIRED | _OPTIONAL).items():
        array = arrays.get(key)
        if array is None and key in _OPTIONAL:
            continue
        if not isinstance(array, np.ndarray):
            raise ValueError(f"it has no array {key}")
        fits = array.ndim == 1 + len(shape) and all(
            wanted in (None, length) for wanted, length in zip(shape, array.shape[1:], strict=True)
        )
        if array.dtype.kind != kind or not fits or rows.setdefault(what, len(array)) != len(array):
            raise ValueError(f"{key} cannot be {array.dtype} of shape {array.shape}")
    return rows
