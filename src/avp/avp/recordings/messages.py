"""ROS messages to library values. They may be rclpy's or a bag's, which have the same fields."""

import math
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from rosbags.image.image import ImageError, message_to_cvimage, to_cvtype

from avp.errors import InputError, unknown_name
from avp.geometry import transforms
from avp.geometry.camera import Intrinsics
from avp.geometry.skeleton import JOINT_COUNT, Skeletons
from avp.perception.detections import Detections, Scenery
from avp.perception.scenery import MOST_CORNERS

Message = Any

WORLD = "map"
MARKERS = "/avp/markers"
TRUE_SKELETONS = "/sim/skeletons"
#: The error of a camera that moves in tf, which carries no covariance. A static one is taken as exact.
POSITION_SIGMA = 0.02  # m
ANGLE_SIGMA = round(math.radians(1), 5)  # rad

_FISHEYE_MODELS = ("equidistant", "fisheye")  # some drivers write OpenCV's name for it
_DISTORTION_MODELS = ("plumb_bob", "rational_polynomial", *_FISHEYE_MODELS)


def from_stamp(stamp: Message) -> float:
    return stamp.sec + stamp.nanosec / 1e9


def from_point(point: Message) -> np.ndarray:
    return np.array([point.x, point.y, point.z])


def from_pose(pose: Message) -> np.ndarray:
    return _from_parts(pose.orientation, pose.position)


def from_transform(transform: Message) -> np.ndarray:
    return _from_parts(transform.rotation, transform.translation)


def _from_parts(rotation: Message, translation: Message) -> np.ndarray:
    xyzw = np.array([rotation.x, rotation.y, rotation.z, rotation.w])
    return transforms.from_quaternion(xyzw, from_point(translation))


def from_camera_info(info: Message, rectified: bool = False) -> Intrinsics:
    """The intrinsics of the images as they are published: after the region of interest and binning."""
    roi = info.roi
    region = roi.x_offset, roi.y_offset, roi.width or info.width, roi.height or info.height
    binning = max(info.binning_x, 1), max(info.binning_y, 1)
    if rectified:
        return _intrinsics(tuple(np.reshape(info.p, (3, 4))[:, :3].ravel()), (), "", region, binning)
    return _intrinsics(tuple(info.k), tuple(info.d), info.distortion_model, region, binning)


@lru_cache(maxsize=256)  # a calibration comes with every image, and Intrinsics keeps what it has worked out
def _intrinsics(k: tuple, d: tuple, model: str, region: tuple, binning: tuple) -> Intrinsics:
    distortion, fisheye = np.array(d, dtype=float), model in _FISHEYE_MODELS
    if not distortion.any():
        distortion = np.zeros(4 if fisheye else 5)
    elif model not in _DISTORTION_MODELS:
        raise unknown_name("distortion model", model, _DISTORTION_MODELS)
    elif fisheye and not distortion[4:].any():  # RealSense pads its four to five
        distortion = distortion[:4]
    left, top, width, height = region
    K = np.array(k, dtype=float).reshape(3, 3)
    K[:2, 2] -= left, top
    intrinsics = Intrinsics(K, width, height, distortion, fisheye)
    return intrinsics if binning == (1, 1) else intrinsics.resized(width // binning[0], height // binning[1])


def from_skeleton_array(message: Message) -> Skeletons:
    people = message.skeletons
    return Skeletons(
        from_stamp(message.header.stamp),
        np.array([person.id for person in people], dtype=int),
        _stack([[(j.x, j.y, j.z) for j in person.joints] for person in people], JOINT_COUNT, 3),
        _stack([person.covariance for person in people], JOINT_COUNT, 3, 3),
        _stack([from_point(person.velocity) for person in people], 3),
    )


def from_detection_array(message: Message) -> Detections:
    """An optional field is kept only if everyone has it, at one length."""
    people = message.detections

    def optional(field: str, *shape: int) -> np.ndarray | None:
        rows = [getattr(person, field, ()) for person in people]  # an older bag's messages lack some
        lengths = set(map(len, rows))
        fits = len(lengths) == 1 and lengths != {0} and (not shape or lengths == {math.prod(shape)})
        return _stack(rows, *shape or (-1,)) if fits else None

    return Detections(
        _stack([person.keypoints for person in people], JOINT_COUNT, 2),
        _stack([person.sigma for person in people], JOINT_COUNT),
        _stack([person.score for person in people]),
        optional("monocular", JOINT_COUNT, 3),
        optional("appearance"),
        optional("features"),
        _scenery(message),
    )


def _scenery(message: Message) -> Scenery | None:
    ids = np.asarray(getattr(message, "corner_ids", ()), np.int64)
    pixels = np.asarray(getattr(message, "corners", ()), float)
    sound = 0 < len(ids) <= MOST_CORNERS and len(pixels) == 2 * len(set(ids.tolist())) == 2 * len(ids)
    return Scenery(ids, pixels.reshape(-1, 2)) if sound and np.isfinite(pixels).all() else None


def _stack(rows: list, *shape: int) -> np.ndarray:
    return np.array(rows, dtype=float).reshape(len(rows), *shape)


def from_image(message: Message) -> np.ndarray:
    """(H, W, 3) uint8 RGB. It may share the message's memory, so do not write to it."""
    if hasattr(message, "format"):
        return _decompress(message)
    try:
        image = message_to_cvimage(_without_padding(message), "rgb8")  # type: ignore[arg-type]
    except (ImageError, cv2.error) as error:
        raise InputError(f"Cannot use an image of encoding {message.encoding!r}: {error}") from error
    return np.asarray(image)


def _decompress(message: Message) -> np.ndarray:
    data = np.frombuffer(message.data, np.uint8)
    # The calibration is of the sensor's rows and columns, whichever way up the camera was.
    image = cv2.imdecode(data, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION) if data.size else None
    if image is None:
        raise InputError(f"Cannot decode a compressed image of format {message.format!r}.")
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB, dst=image)


def _without_padding(message: Message) -> SimpleNamespace:
    """rosbags-image takes the rows to be packed, whatever `step` says."""
    bits, _, _, channels = to_cvtype(message.encoding)
    row_bytes = message.width * channels * bits // 8
    data = np.frombuffer(message.data, np.uint8)
    if not 0 < row_bytes <= message.step or not 0 < data.size == message.step * message.height:
        raise InputError(
            f"A {message.width}x{message.height} {message.encoding} image cannot have {data.size} bytes "
            f"in rows of {message.step}."
        )
    return SimpleNamespace(
        width=message.width,
        height=message.height,
        encoding=message.encoding,
        is_bigendian=message.is_bigendian,
        data=np.ascontiguousarray(data.reshape(message.height, -1)[:, :row_bytes]),
    )
