"""An image as RTMO and YOLOX take it: scaled to fit, and padded with grey to the right and below."""

import cv2
import numpy as np

from avp.perception.crops import Box

PADDING = 114  # the grey level that they were trained with


class Letterbox:
    def __init__(self, image: np.ndarray, region: Box, height: int, width: int) -> None:
        """`region` is the part of the image to show, of one pixel at least."""
        (left, top), (right, bottom) = np.ceil([region.low, region.high]).astype(int)
        size = np.array([right - left, bottom - top])
        columns, rows = np.maximum(np.rint(size * min(width / size[0], height / size[1])), 1).astype(int)
        self.pixels = np.full((height, width, 3), PADDING, np.uint8)
        self.pixels[:rows, :columns] = cv2.resize(image[top:bottom, left:right], (columns, rows))
        self._corner, self._scale = np.array([left, top]) - 0.5, size / (columns, rows)

    def to_image(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) points, measured from the corner of `pixels`, to the image's pixels."""
        return self._corner + points * self._scale
