"""Write a rig as TOML that Anipose and Pose2Sim read, and a lens as ROS's camera_info."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from avp.files import atomic_path
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.transforms import invert


def write_rig(path: Path, cameras: Sequence[Camera]) -> None:
    """Of cameras in avp's world. The file states its unit and up axis."""
    lines = []
    for index, camera in enumerate(cameras):
        lens, T_camera_world = camera.intrinsics, invert(camera.T_world_camera)
        entry = {
            "name": camera.name,
            "size": [lens.width, lens.height],
            "matrix": lens.K.tolist(),
            "distortions": lens.distortion.ravel().tolist(),
            "rotation": Rotation.from_matrix(T_camera_world[:3, :3]).as_rotvec().tolist(),
            "translation": T_camera_world[:3, 3].tolist(),
            "fisheye": lens.fisheye,
        }
        # JSON spells these values as TOML does.
        values = (f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in entry.items())
        lines += [f"[cam_{index}]", *values, ""]
    _write(path, "\n".join([*lines, "[metadata]", 'units = "m"', 'up = "+z"', ""]))


def write_intrinsics(path: Path, lens: Intrinsics, name: str) -> None:
    distortion = lens.distortion.ravel()
    if lens.fisheye:
        model = "equidistant"
    elif distortion.size > 5:
        model = "rational_polynomial"
    else:
        model, distortion = "plumb_bob", np.pad(distortion, (0, 5 - distortion.size))
    info = {
        "image_width": int(lens.width),
        "image_height": int(lens.height),
        "camera_name": name,
        "camera_matrix": _matrix(lens.K),
        "distortion_model": model,
        "distortion_coefficients": _matrix(distortion[None]),
        "rectification_matrix": _matrix(np.eye(3)),
        "projection_matrix": _matrix(lens.K @ np.eye(3, 4)),
    }
    _write(path, yaml.safe_dump(info, sort_keys=False, default_flow_style=None))


def _matrix(values: np.ndarray) -> dict:
    return {"rows": values.shape[0], "cols": values.shape[1], "data": values.ravel().tolist()}


def _write(path: Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8")
