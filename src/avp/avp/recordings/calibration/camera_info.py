"""ROS's camera_info YAML: a lens, and for a stereo pair also where each camera stands."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from avp.errors import InputError, unknown_name
from avp.geometry.camera import Intrinsics
from avp.geometry.transforms import invert, rigid
from avp.recordings.calibration.lens import checked_lens
from avp.recordings.calibration.parsing import explained, numbers, rotation, table
from avp.recordings.calibration.rig import Calibration

_MODELS = ("plumb_bob", "rational_polynomial", "equidistant")

Info = Mapping[str, Any]


def parse_camera_infos(infos: Mapping[str, Info], path: Path) -> Calibration:
    """From each camera's file, by its name. The lenses are those of the raw, not the rectified, images."""
    lenses = {}
    for name, info in infos.items():
        with explained(f"camera {name}"):
            lenses[name] = _lens(table(info, "it", ["distortion_model"]))
    aliases = {name: str(info.get("camera_name", name)) for name, info in infos.items()}
    return Calibration(path, lenses, _stereo_poses(infos), "m", aliases=aliases)


def _lens(info: Info) -> Intrinsics:
    model = str(info.get("distortion_model", "plumb_bob"))
    if model not in _MODELS:
        raise unknown_name("distortion_model", model, _MODELS)
    matrix, distortion = _matrix(info, "camera_matrix", 9), _matrix(info, "distortion_coefficients")
    fisheye = model == "equidistant"
    if fisheye and not distortion[4:].any():  # some drivers always write five
        distortion = distortion[:4]
    return checked_lens(matrix, [info["image_width"], info["image_height"]], distortion, fisheye)


def _matrix(info: Info, key: str, count: int | None = None) -> np.ndarray:
    return numbers(table(info[key], key)["data"], key, count)


def _stereo_poses(infos: Mapping[str, Info]) -> dict[str, np.ndarray]:
    """In the first camera's frame. Rectified, both look the same way, and P = K [I | t] has the baseline."""
    if len(infos) != 2 or not all("projection_matrix" in info for info in infos.values()):
        return {}
    projections = {name: _matrix(info, "projection_matrix", 12).reshape(3, 4) for name, info in infos.items()}
    first, second = sorted(infos, key=lambda name: bool(projections[name][:, 3].any()))
    if projections[first][:, 3].any() or not projections[second][:, 3].any():
        return {}
    focal = projections[second].diagonal()
    if focal.min() <= 0 or not np.allclose(projections[first].diagonal(), focal, rtol=1e-3):
        raise InputError(f"{first} and {second} were not rectified together: their projections differ.")
    left, right = (
        rotation(_matrix(infos[name], "rectification_matrix"), f"the rectification_matrix of {name}")
        for name in (first, second)
    )
    T_rectified_second = rigid(right, -projections[second][:, 3] / focal)
    return {first: np.eye(4), second: invert(rigid(left, np.zeros(3))) @ T_rectified_second}
