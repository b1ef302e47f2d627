"""Qualisys Track Manager's XML (.qca.txt): millimetres, and sixty-fourths of a pixel."""

import logging
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from avp.errors import InputError
from avp.geometry.camera import Camera
from avp.geometry.transforms import rigid
from avp.recordings.calibration.lens import checked_lens, pinhole_matrix
from avp.recordings.calibration.parsing import explained, numbers, rotation
from avp.recordings.calibration.rig import Calibration
from avp.recordings.names import natural_key

_log = logging.getLogger(__name__)

_SUBPIXELS = 64
_R_QUALISYS_OPTICAL = np.diag([1.0, -1.0, -1.0])  # its cameras look along -z, with y up
_PINHOLE = "focalLengthU focalLengthV centerPointU centerPointV"
#: In OpenCV's order. They apply to normalised coordinates, so they are not in sixty-fourths.
_DISTORTION = (
    "radialDistortion1 radialDistortion2 tangentalDistortion1 tangentalDistortion2 radialDistortion3"
)


def parse_qualisys(text: str, path: Path) -> Calibration:
    """The video cameras, or all where none is one. QTM lets the user choose the up axis."""
    if "<!DOCTYPE" in text:  # the only place for entities, which can expand without bound
        raise InputError("it has a DOCTYPE, which no Qualisys calibration has. Remove it.")
    root = ElementTree.fromstring(text.strip())
    if root.tag != "calibration":
        raise InputError(f"its root is <{root.tag}>, and a Qualisys calibration's is <calibration>.")
    used = [
        element
        for element in root.iterfind("cameras/camera")
        if element.get("active") not in ("0", "false") and element.get("calibrated") not in ("0", "false")
    ]
    filming = [element for element in used if _films(element.get("model", "none").lower())]
    rig = sorted(map(_camera, filming or used), key=lambda camera: natural_key(camera.name))
    return Calibration.of(path, rig, "mm")


def _films(model: str) -> bool:
    return "video" in model or "hybrid" in model or model == "none"


def _camera(element: Element) -> Camera:
    name = element.attrib["serial"]
    with explained(f"camera {name}"):
        left, top, right, bottom = _values(element, "fov_video", "left top right bottom")
        fx, fy, cx, cy = _values(element, "intrinsic", _PINHOLE) / _SUBPIXELS
        lens = checked_lens(
            pinhole_matrix(fx, fy, cx - left, cy - top),
            (right - left + 1, bottom - top + 1),
            _values(element, "intrinsic", _DISTORTION),
        )
        matrix = _values(element, "transform", "r11 r12 r13 r21 r22 r23 r31 r32 r33")
        R_world_camera = rotation(matrix, "<transform>").T @ _R_QUALISYS_OPTICAL
        position = _values(element, "transform", "x y z")
    if (turn := element.get("viewrotation", "0")) != "0":
        _log.warning("QTM shows camera %s turned by %s degrees. Its video must not be turned.", name, turn)
    return Camera(name, lens, rigid(R_world_camera, position))


def _values(camera: Element, tag: str, names: str) -> np.ndarray:
    element = camera.find(tag)
    if element is None:
        raise InputError(f"<{tag}> is missing.")
    return np.concatenate([numbers(element.attrib[name], name, 1) for name in names.split()])
