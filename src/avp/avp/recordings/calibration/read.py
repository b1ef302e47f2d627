"""Read a calibration in whichever format it has."""

import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from avp.errors import InputError
from avp.geometry.camera import Camera, Intrinsics
from avp.recordings.calibration.anipose import parse_toml
from avp.recordings.calibration.camera_info import parse_camera_infos
from avp.recordings.calibration.datasets import parse_json
from avp.recordings.calibration.find import FORMATS, YAML_SUFFIXES, camera_info_files, find_calibration
from avp.recordings.calibration.kalibr import chain_names, parse_chain
from avp.recordings.calibration.parsing import explained, table, unique
from avp.recordings.calibration.qualisys import parse_qualisys
from avp.recordings.calibration.rig import Calibration
from avp.recordings.names import listed
from avp.recordings.world import World, check_units_without_people, check_up_without_people

_log = logging.getLogger(__name__)

MAX_CALIBRATION_BYTES = 5_000_000  # Panoptic's 520 cameras take 0.3 MB
_MAX_CAMERAS = 2000


def read_calibration(path: Path) -> Calibration:
    """A file; or a folder that holds one, or a camera_info file for each camera."""
    if path.is_dir():
        path = find_calibration(path)
    with explained(f"Cannot read the calibration {path}"):
        calibration = _read_folder(path) if path.is_dir() else _read_file(path)
        if not calibration.lenses:
            raise InputError("it holds no camera.")
        if len(calibration.lenses) > _MAX_CAMERAS:
            raise InputError(f"it holds more than {_MAX_CAMERAS} cameras.")
    return calibration


def read_rig(path: Path | str, units: str | None = None, up: str | None = None) -> list[Camera]:
    """The cameras, in metres with z up."""
    return placed_rig(Path(path).expanduser(), units, up)[0]


def placed_rig(path: Path, units: str | None, up: str | None) -> tuple[list[Camera], World]:
    """With no people to settle what the file leaves open: a safe guess is announced, any other refused."""
    rig, world = read_calibration(path).placed(units, up)
    check_units_without_people(rig, world)
    check_up_without_people(rig, world)
    if world.guessed:
        _log.warning("%s. If that is wrong, give --units or --up.", world.describe())
    return rig, world


def read_intrinsics(path: Path) -> Intrinsics:
    """The lens of a calibration with one camera, such as a camera_info file."""
    lenses = read_calibration(path).lenses
    if len(lenses) > 1:
        raise InputError(f"{path} holds {len(lenses)} cameras ({listed(lenses)}), and one lens is needed.")
    return next(iter(lenses.values()))


def _read_file(path: Path) -> Calibration:
    suffix = path.suffix.lower()
    if suffix in YAML_SUFFIXES:
        document = _read_yaml(path)
        if chain_names(document):
            return parse_chain(document, path)
        if not document.keys() & {"camera_matrix", "distortion_coefficients"}:
            raise InputError("it has neither a camera_matrix, as ROS's has, nor a cam0, as Kalibr's has.")
        return parse_camera_infos({path.stem: document}, path)
    parsers = {".toml": parse_toml, ".json": parse_json} | dict.fromkeys((".txt", ".xml"), parse_qualisys)
    if suffix not in parsers:
        path.stat()  # a mistyped folder is missing, not of another format
        raise InputError(f"its suffix is not that of {FORMATS}.")
    return parsers[suffix](_read_text(path), path)


def _read_folder(folder: Path) -> Calibration:
    infos = []
    for path in camera_info_files(folder):
        with explained(path.name):
            infos.append((path.stem, _read_yaml(path)))
    return parse_camera_infos(unique(infos, "files"), folder)


def _read_yaml(path: Path) -> Mapping[str, Any]:
    from avp.bounded_yaml import load_yaml  # most rigs are not YAML, and its parser is slow to import

    text = re.sub(r"(?m)^%YAML:.*", "", _read_text(path))  # OpenCV's first line is not YAML
    return table(load_yaml(text, "base"), "it")


def _read_text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_CALIBRATION_BYTES + 1)
    if len(data) > MAX_CALIBRATION_BYTES:
        raise InputError(f"it is larger than {MAX_CALIBRATION_BYTES // 10**6} MB.")
    text = data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace("\N{NO-BREAK SPACE}", " ")  # from a web page; no format takes it for a space
    if not text.strip():
        raise InputError("it is empty.")
    return text
