"""Square, turned windows on an image: what the networks are shown."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True, eq=False)
class Crop:
    """A square that may reach past the image's edges."""

    centre: np.ndarray  # (2,) px
    side: float  # px
    angle: float = 0.0  # rad, clockwise as seen, from the image's up to the crop's

    @property
    def rotation(self) -> np.ndarray:
        """(2, 2): the crop's axes to the image's."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        return np.array([[cos, -sin], [sin, cos]])

    def to_image(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) points that run from 0 to 1 across the crop, to the image's pixels."""
        return self.centre + (points - 0.5) @ self.rotation.T * self.side

    def cut(self, image: np.ndarray, size: int) -> np.ndarray:
        """The crop's contents as (size, size, 3), black beyond the image."""
        first_pixel = self.to_image(np.full(2, 0.5 / size))
        to_image = np.column_stack([self.rotation * self.side / size, first_pixel])
        return cv2.warpAffine(image, to_image, (size, size), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
