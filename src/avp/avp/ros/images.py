"""RGB arrays to image messages and back."""

import sys
from types import SimpleNamespace

import cv2
import numpy as np
from rosbags.image.image import ImageError, message_to_cvimage, to_cvtype
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from avp.errors import InputError


def to_image(header: Header, image: np.ndarray) -> Image:
    height, width = image.shape[:2]
    message = Image(header=header, height=height, width=width, encoding="rgb8", step=3 * width)
    message.is_bigendian = int(sys.byteorder == "big")
    # Assigning to `data` would convert byte by byte, a thousand times slower.
    message.data.frombytes(np.ascontiguousarray(image).data.cast("B"))
    return message


def from_image(message: Image | CompressedImage) -> np.ndarray:
    """(H, W, 3) uint8 RGB. It may share the message's memory, so do not write to it."""
    if hasattr(message, "format"):
        return _decompress(message)
    try:
        image = message_to_cvimage(_without_padding(message), "rgb8")  # type: ignore[arg-type]
    except (ImageError, cv2.error) as error:
        raise InputError(f"Cannot use an image of encoding {message.encoding!r}: {error}") from error
    return np.asarray(image)


def _decompress(message: CompressedImage) -> np.ndarray:
    data = np.frombuffer(message.data, np.uint8)
    # The calibration is of the sensor's rows and columns, whichever way up the camera was.
    image = cv2.imdecode(data, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION) if data.size else None
    if image is None:
        raise InputError(f"Cannot decode a compressed image of format {message.format!r}.")
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB, dst=image)


def _without_padding(message: Image) -> SimpleNamespace:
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
