"""The JSON of two data sets: CMU Panoptic's, and Shelf's with `K`, `RT` and `imgSize`."""

import json
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from avp.errors import InputError
from avp.geometry.camera import Camera
from avp.geometry.transforms import invert, rigid
from avp.recordings.calibration.lens import checked_lens
from avp.recordings.calibration.parsing import explained, numbers, rotation, table, transform, unique
from avp.recordings.calibration.rig import Calibration
from avp.recordings.names import natural_key


def parse_json(text: str, path: Path) -> Calibration:
    document = table(json.loads(text, object_pairs_hook=partial(unique, kind="keys")), "it")
    cameras = document.get("cameras", document)
    if isinstance(cameras, list):
        rig = [_panoptic_camera(table(entry, "each of 'cameras'")) for entry in cameras]
        return Calibration.of(path, sorted(rig, key=lambda camera: natural_key(camera.name)), "cm", "-y")
    entries = table(cameras, "'cameras'")
    keys = {key for entry in entries.values() if isinstance(entry, dict) for key in entry}
    if "RT" in keys:
        names = sorted(entries, key=natural_key)
        return Calibration.of(path, [_shelf_camera(name, entries[name]) for name in names])
    if keys & {"fx", "Tw"}:  # VoxelPose's and Campus's
        raise InputError("it does not state the size of the images that its lenses are for.")
    raise InputError("it has no list of 'cameras', as Panoptic's calibrations do.")


def _panoptic_camera(entry: Mapping[str, Any]) -> Camera:
    with explained(f"camera {entry['name']}"):
        matrix, distortion = numbers(entry["K"], "K", 9), numbers(entry["distCoef"], "distCoef")
        lens = checked_lens(matrix, entry["resolution"], distortion)
        T_camera_world = rigid(rotation(entry["R"], "'R'"), numbers(entry["t"], "t", 3))
    return Camera(str(entry["name"]), lens, invert(T_camera_world))


def _shelf_camera(name: str, entry: Any) -> Camera:
    with explained(f"camera {name}"):
        distortion = numbers(table(entry, "it", ["distCoeff"]).get("distCoeff", []), "distCoeff")
        lens = checked_lens(numbers(entry["K"], "K", 9), entry["imgSize"], distortion)
        return Camera(name, lens, invert(transform(entry["RT"], "RT", rows=3)))
