"""A lens from a file's numbers, and fitted to the images that it is used for."""

import logging
from typing import Any

import numpy as np

from avp.errors import InputError
from avp.geometry.camera import Intrinsics
from avp.recordings.calibration.parsing import numbers

_log = logging.getLogger(__name__)

_MAX_IMAGE_SIDE = 32768  # px
_SAME_SHAPE = 0.01  # relative difference of aspect ratios; admits 1088 rows for 1080, as codecs pad them
_SHORTEST_FOCAL = 0.05  # of the image's longer side; a fisheye that sees 360 degrees has 0.16


def pinhole_matrix(fx: float, fy: float, cx: float, cy: float) -> np.ndarray:
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])


def checked_lens(matrix: np.ndarray, size: Any, distortion: np.ndarray, fisheye: bool = False) -> Intrinsics:
    width, height = numbers(size, "the image size", 2)
    if max(width, height) > _MAX_IMAGE_SIDE:
        raise InputError(f"the image size {width:g}x{height:g} is above {_MAX_IMAGE_SIDE} pixels a side.")
    distortion = distortion if distortion.size else np.zeros(4)
    lens = Intrinsics(matrix.reshape(3, 3), round(width), round(height), distortion, fisheye)
    if not np.allclose(lens.K[2], (0, 0, 1)):
        raise InputError("the last row of its matrix is not 0, 0, 1. Is the matrix transposed?")
    if lens.focal < _SHORTEST_FOCAL * max(width, height):
        raise InputError(f"its focal length, {lens.focal:g}, cannot be in pixels of a {width:g} wide image.")
    if not lens.contains(lens.K[:2, 2]):
        x, y = lens.K[:2, 2]
        _log.warning(
            "The principal point (%g, %g) is outside the %gx%g image. Is that size right?",
            x,
            y,
            width,
            height,
        )
    return lens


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
