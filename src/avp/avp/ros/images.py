"""RGB arrays to image messages."""

import sys

import numpy as np
from sensor_msgs.msg import Image
from std_msgs.msg import Header


def to_image(header: Header, image: np.ndarray) -> Image:
    height, width = image.shape[:2]
    message = Image(header=header, height=height, width=width, encoding="rgb8", step=3 * width)
    message.is_bigendian = int(sys.byteorder == "big")
    # Assigning to `data` would convert byte by byte, a thousand times slower.
    message.data.frombytes(np.ascontiguousarray(image).data.cast("B"))
    return message
