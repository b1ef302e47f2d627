"""Kalibr's camchain, and OpenVINS's variant of it. They are in metres, and fix no up axis."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from avp.errors import InputError, unknown_name
from avp.geometry.camera import Intrinsics
from avp.geometry.transforms import invert
from avp.recordings.calibration.lens import checked_lens, pinhole_matrix
from avp.recordings.calibration.parsing import explained, numbers, table, transform
from avp.recordings.calibration.rig import Calibration
from avp.recordings.names import natural_key

_IS_FISHEYE = {"radtan": False, "none": False, "equidistant": True, "equi": True}
_POSE_KEYS = ("T_cam_imu", "T_imu_cam", "T_cn_cnm1")


def chain_names(document: Mapping[str, Any]) -> list[str]:
    """Empty, unless this is a camchain."""
    return sorted((key for key in document if re.fullmatch(r"cam\d+", str(key))), key=natural_key)


def parse_chain(document: Mapping[str, Any], path: Path) -> Calibration:
    """The world is the IMU's frame, or else the first camera's. One camera alone has no extrinsics."""
    names = chain_names(document)
    lenses, poses, topics = {}, {}, {}
    for key, entry in document.items():
        if key not in names and isinstance(entry, dict) and "intrinsics" in entry:
            raise InputError(f"a camchain's cameras are named cam0, cam1 and so on, not {key!r}.")
    for index, name in enumerate(names):
        with explained(name):
            entry = table(document[name], "it", _POSE_KEYS)
            lenses[name] = _lens(entry)
            topics[name] = str(entry.get("rostopic", name))
            in_imu = "T_cam_imu" in entry or "T_imu_cam" in entry
            if index == 0:
                world_is_imu = in_imu
                poses[name] = _in_imu(entry) if in_imu else np.eye(4)
            elif in_imu and world_is_imu:
                poses[name] = _in_imu(entry)
            else:
                link = transform(entry["T_cn_cnm1"], "T_cn_cnm1")
                poses[name] = poses[_previous(name, poses)] @ invert(link)
    return Calibration(path, lenses, poses if world_is_imu or len(names) > 1 else {}, "m", aliases=topics)


def _previous(name: str, poses: Mapping[str, np.ndarray]) -> str:
    previous = f"cam{int(name.removeprefix('cam')) - 1}"
    if previous not in poses:
        raise InputError(f"its T_cn_cnm1 starts from {previous}, which is missing.")
    return previous


def _in_imu(entry: Mapping[str, Any]) -> np.ndarray:
    if "T_imu_cam" in entry:
        return transform(entry["T_imu_cam"], "T_imu_cam")
    return invert(transform(entry["T_cam_imu"], "T_cam_imu"))


def _lens(entry: Mapping[str, Any]) -> Intrinsics:
    if entry["camera_model"] != "pinhole":
        raise InputError(
            f"its camera_model is {entry['camera_model']!r}. Calibrate it as pinhole-radtan or pinhole-equi."
        )
    model = str(entry["distortion_model"])
    if model not in _IS_FISHEYE:
        raise unknown_name("distortion_model", model, _IS_FISHEYE)
    matrix = pinhole_matrix(*numbers(entry["intrinsics"], "intrinsics", 4))
    distortion = numbers([] if model == "none" else entry["distortion_coeffs"], "distortion_coeffs")
    return checked_lens(matrix, entry["resolution"], distortion, _IS_FISHEYE[model])
