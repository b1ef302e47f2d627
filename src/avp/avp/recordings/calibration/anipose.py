"""Anipose's and Pose2Sim's TOML, which fix neither the unit nor the up axis."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli
from scipy.spatial.transform import Rotation

from avp.errors import InputError
from avp.geometry.camera import Camera
from avp.geometry.transforms import invert, rigid
from avp.recordings.calibration.lens import checked_lens
from avp.recordings.calibration.parsing import explained, numbers, table
from avp.recordings.calibration.rig import Calibration
from avp.recordings.names import natural_key

_CAMERA_KEYS = {"matrix", "distortions", "rotation", "translation"}
_WORLD_KEYS = ("units", "up")


def parse_toml(text: str, path: Path) -> Calibration:
    document = table(tomli.loads(text), "it", ["metadata"])
    metadata = table(document.get("metadata", {}), "[metadata]", _WORLD_KEYS)
    rig = []
    for key in sorted(document.keys() - {"metadata"}, key=natural_key):
        entry = document[key]
        is_camera = isinstance(entry, dict) and _CAMERA_KEYS & entry.keys()
        if key in _WORLD_KEYS or (is_camera and entry.keys() & _WORLD_KEYS):
            raise InputError("'units' and 'up' belong in the [metadata] table.")
        if is_camera:
            with explained(f"camera [{key}]"):
                rig.append(_camera(str(entry.get("name") or key), table(entry, key, ["name", "fisheye"])))
    units, up = (str(metadata[key]).strip("[]") if key in metadata else None for key in _WORLD_KEYS)
    return Calibration.of(path, rig, units, up)


def _camera(name: str, entry: Mapping[str, Any]) -> Camera:
    fisheye = entry.get("fisheye", False)
    if not isinstance(fisheye, bool):
        raise InputError("'fisheye' must be true or false, without quotes.")
    matrix, distortion = numbers(entry["matrix"], "matrix", 9), numbers(entry["distortions"], "distortions")
    rotation = Rotation.from_rotvec(numbers(entry["rotation"], "rotation", 3)).as_matrix()
    T_camera_world = rigid(rotation, numbers(entry["translation"], "translation", 3))
    return Camera(name, checked_lens(matrix, entry["size"], distortion, fisheye), invert(T_camera_world))
