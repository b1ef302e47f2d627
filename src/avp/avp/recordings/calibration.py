"""Calibration files: Panoptic's JSON and Anipose's or Pose2Sim's TOML for rigs, ROS's YAML for one lens."""

import json
import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import tomli
import yaml
from scipy.spatial.transform import Rotation

from avp.errors import InputError, unknown_name
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.transforms import invert, rigid
from avp.recordings.names import natural_key
from avp.recordings.world import to_world

_log = logging.getLogger(__name__)

MAX_CALIBRATION_BYTES = 5_000_000  # Panoptic's 520 cameras take 0.3 MB
_MAX_IMAGE_SIDE = 32768  # px
_SAME_SHAPE = 0.01  # relative difference of aspect ratios; admits 1088 rows for 1080, as codecs pad them
_ROS_MODELS = ("plumb_bob", "rational_polynomial", "equidistant")
_TOML_KEYS = {"matrix", "distortions", "rotation", "translation"}


def read_rig(path: Path) -> list[Camera]:
    """A file's cameras, in metres with z up, in the natural order of its entries."""
    suffix = path.suffix.lower()
    if suffix not in (".json", ".toml"):
        raise InputError(
            f"{path}: a rig's calibration is a .toml (Anipose, Pose2Sim) or a .json (Panoptic), "
            "with every camera's lens and pose."
        )
    with _explained(f"Cannot read the calibration {path}"):
        text = _read_text(path)
        rig, units, up = _panoptic(text) if suffix == ".json" else _anipose(text)
        if not rig:
            raise InputError("it holds no camera.")
        name, count = Counter(camera.name for camera in rig).most_common(1)[0]
        if count > 1:
            raise InputError(f"{count} cameras are named {name!r}.")
    return to_world(rig, path, units, up)


def read_intrinsics(path: Path) -> Intrinsics:
    """The lens in a ROS camera_info file, for raw (not rectified) images."""
    with _explained(f"Cannot read the camera_info file {path}"):
        # OpenCV's first line is not YAML. BaseLoader builds only strings, lists and dicts, whatever the tags.
        info = yaml.load(_read_text(path).removeprefix("%YAML:1.0"), yaml.BaseLoader)
        if not isinstance(info, dict):
            raise InputError("it is not a YAML mapping.")
        model = info.get("distortion_model", "plumb_bob")
        if model not in _ROS_MODELS:
            raise unknown_name("distortion_model", model, _ROS_MODELS)
        matrix = _numbers(info["camera_matrix"]["data"], "camera_matrix", 9)
        distortion = _numbers(info["distortion_coefficients"]["data"], "distortion_coefficients")
        return _lens(matrix, [info["image_width"], info["image_height"]], distortion, model == "equidistant")


def fit_to_image(intrinsics: Intrinsics, width: int, height: int, source: str) -> Intrinsics:
    """The calibration for images of this size, which must have the shape that it was made for."""
    made_for = (intrinsics.width, intrinsics.height)
    if made_for == (width, height):
        return intrinsics
    sizes = f"{source} is {width}x{height}, and its calibration is for {made_for[0]}x{made_for[1]}"
    if abs(width * made_for[1] / (height * made_for[0]) - 1) > _SAME_SHAPE:
        turned = (width > height) != (made_for[0] > made_for[1])
        cause = "Is one of them rotated?" if turned else "Is it cropped, or from another camera mode?"
        raise InputError(f"{sizes}, which is another shape. {cause}")
    _log.warning("%s: the calibration is rescaled.", sizes)
    return intrinsics.resized(width, height)


def _panoptic(text: str) -> tuple[list[Camera], str | None, str | None]:
    document = json.loads(text)
    if not isinstance(document, dict) or not isinstance(document.get("cameras"), list):
        raise InputError("it has no list of 'cameras', as Panoptic's calibrations do.")
    rig = []
    for entry in document["cameras"]:
        with _explained(f"camera {entry['name']}"):
            lens = _lens(
                _numbers(entry["K"], "K", 9), entry["resolution"], _numbers(entry["distCoef"], "distCoef")
            )
            rotation = _numbers(entry["R"], "R", 9).reshape(3, 3)
            if not np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-3) or np.linalg.det(rotation) < 0:
                raise InputError("'R' is not a rotation.")
            rig.append(
                Camera(str(entry["name"]), lens, invert(rigid(rotation, _numbers(entry["t"], "t", 3))))
            )
    return sorted(rig, key=lambda camera: natural_key(camera.name)), "cm", "-y"


def _anipose(text: str) -> tuple[list[Camera], str | None, str | None]:
    document = tomli.loads(text)
    rig = []
    for key in sorted(document, key=natural_key):
        entry = document[key]
        if isinstance(entry, dict) and _TOML_KEYS & entry.keys():
            with _explained(f"camera [{key}]"):
                rig.append(_anipose_camera(str(entry.get("name") or key), entry))
    metadata = document.get("metadata", {})
    units, up = (str(metadata[key]) if key in metadata else None for key in ("units", "up"))
    return rig, units, up


def _anipose_camera(name: str, entry: Mapping[str, Any]) -> Camera:
    fisheye = entry.get("fisheye", False)
    if not isinstance(fisheye, bool):
        raise InputError("'fisheye' must be true or false, without quotes.")
    matrix, distortion = _numbers(entry["matrix"], "matrix", 9), _numbers(entry["distortions"], "distortions")
    rotation = Rotation.from_rotvec(_numbers(entry["rotation"], "rotation", 3)).as_matrix()
    T_camera_world = rigid(rotation, _numbers(entry["translation"], "translation", 3))
    return Camera(name, _lens(matrix, entry["size"], distortion, fisheye), invert(T_camera_world))


def _lens(matrix: np.ndarray, size: Any, distortion: np.ndarray, fisheye: bool = False) -> Intrinsics:
    width, height = _numbers(size, "the image size", 2)
    if max(width, height) > _MAX_IMAGE_SIDE:
        raise InputError(f"the image size {width:g}x{height:g} is above {_MAX_IMAGE_SIDE} pixels a side.")
    distortion = distortion if distortion.size else np.zeros(4)
    lens = Intrinsics(matrix.reshape(3, 3), round(width), round(height), distortion, fisheye)
    if not np.allclose(lens.K[2], (0, 0, 1)):
        raise InputError("the last row of its matrix is not 0, 0, 1. Is the matrix transposed?")
    return lens


def _numbers(value: Any, name: str, count: int | None = None) -> np.ndarray:
    with _explained(name):
        numbers = np.array(value, dtype=float).ravel()
    if count not in (None, numbers.size) or not np.isfinite(numbers).all():
        raise InputError(f"{name} must be {count or 'all'} finite numbers, not {numbers.tolist()}.")
    return numbers


def _read_text(path: Path) -> str:
    if path.stat().st_size > MAX_CALIBRATION_BYTES:
        raise InputError(f"it is larger than {MAX_CALIBRATION_BYTES // 10**6} MB.")
    text = path.read_text(encoding="utf-8-sig")
    if not text.strip():
        raise InputError("it is empty.")
    return text


@contextmanager
def _explained(where: str) -> Iterator[None]:
    """Turn whatever a malformed file causes into a message that says where."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{where}: {error} is missing.") from error
    except OSError as error:
        raise InputError(f"{where}: {error.strerror}.") from error
    except UnicodeError as error:
        raise InputError(f"{where}: it is not UTF-8 text. Save it as UTF-8.") from error
    except (json.JSONDecodeError, tomli.TOMLDecodeError, yaml.YAMLError) as error:
        raise InputError(f"{where}: its syntax is wrong. {error}") from error
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"{where}: {error}") from error
