"""Bring a calibrated rig into avp's world: metres, z up."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from avp.errors import InputError, unknown_name
from avp.geometry.camera import Camera
from avp.geometry.transforms import rigid

_log = logging.getLogger(__name__)

_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
#: For each axis that may point up in a file, the rotation that takes it to +z.
TO_Z_UP = {
    "+z": np.eye(3),
    "-z": np.diag([1.0, -1.0, -1.0]),
    "+y": np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]),
    "-y": np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]),
    "+x": np.array([[0.0, 0, -1], [0, 1, 0], [1, 0, 0]]),
    "-x": np.array([[0.0, 0, 1], [0, 1, 0], [-1, 0, 0]]),
}
_WIDEST_RIG = 50.0  # m; a sports hall passes, a half-metre rig in centimetres does not
_NARROWEST_RIG = 0.02  # m; less than any stereo camera's baseline
_UPRIGHT = 0.7  # mean cosine between the tops of the images and an axis, for that axis to be up
_LOOKING_UP = 0.15  # mean sine of the cameras' elevation; rigs look level or down


def to_world(rig: Sequence[Camera], path: Path, units: str | None, up: str | None) -> list[Camera]:
    """Convert a file's cameras. Unstated `units` are metres if credible; unstated `up` is inferred."""
    if units is not None and units not in _METRES:
        raise unknown_name(f"units in {path}:", units, _METRES)
    if up is not None and up not in TO_Z_UP:
        raise unknown_name(f"up axis in {path}:", up, TO_Z_UP)
    scale = _METRES[units or "m"]
    _check_size(scale * np.array([camera.position for camera in rig]), path, stated=units is not None)
    turn = TO_Z_UP[up or _infer_up(rig, path)]
    return [
        replace(camera, T_world_camera=rigid(turn @ camera.rotation, scale * turn @ camera.position))
        for camera in rig
    ]


def _check_size(positions: np.ndarray, path: Path, stated: bool) -> None:
    alone = len(positions) == 1
    size = float(np.linalg.norm(positions[0] if alone else np.ptp(positions, axis=0)))
    if size > _WIDEST_RIG and not stated:
        raise InputError(
            f"{path}: read as metres, the rig is {size:.0f} m across. Is it in millimetres or centimetres? "
            'Add units = "mm", "cm" or "m" to its [metadata] table.'
        )
    if size < _NARROWEST_RIG and not alone:
        raise InputError(
            f"{path}: all cameras stand within {size * 1000:.1f} mm of each other. "
            "Their positions are not calibrated, or their units are wrong."
        )


def _infer_up(rig: Sequence[Camera], path: Path) -> str:
    """+z, unless the cameras agree on another axis."""
    _, down, forward = np.mean([camera.rotation for camera in rig], axis=0).T
    up = max(TO_Z_UP, key=lambda name: -down @ TO_Z_UP[name][2])
    axis = TO_Z_UP[up][2]
    if up == "+z" or -down @ axis < _UPRIGHT or forward @ axis > _LOOKING_UP:
        return "+z"
    _log.warning(
        "%s: the cameras show that %s is up, so results are turned to have +z up. "
        'State up = "%s" in its [metadata] table, or up = "+z" to keep its axes.',
        path,
        up,
        up,
    )
    return up
