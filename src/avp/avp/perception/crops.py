"""Regions of an image: boxes around people, and the turned squares that the networks are shown."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from avp.perception.coarse import is_coarse

PAINT = (110, 110, 110)  # a grey that stands out from neither clothes nor walls


@dataclass(frozen=True, eq=False)
class Box:
    """An upright rectangle."""

    low: np.ndarray  # (2,) px, the top left corner
    high: np.ndarray  # (2,) px

    @classmethod
    def around(cls, points: np.ndarray) -> Box:
        return cls(points.min(axis=0), points.max(axis=0))

    @classmethod
    def of_image(cls, image: np.ndarray) -> Box:
        return cls(np.full(2, -0.5), np.array(image.shape[1::-1]) - 0.5)

    @property
    def size(self) -> np.ndarray:
        """Width and height."""
        return np.maximum(self.high - self.low, 0)

    def grown(self, share: float) -> Box:
        """With a margin all round, as a share of the longer side."""
        margin = share * self.size.max()
        return Box(self.low - margin, self.high + margin)

    def within(self, other: Box) -> Box:
        return Box(np.maximum(self.low, other.low), np.minimum(self.high, other.high))

    def overlap(self, other: Box) -> float:
        """Intersection over union."""
        shared = self.within(other).size.prod()
        return float(shared and shared / (self.size.prod() + other.size.prod() - shared))

    def contains(self, points: np.ndarray) -> np.ndarray:
        """Whether each of (..., 2) points is inside. NaN is not."""
        return np.asarray(((points >= self.low) & (points <= self.high)).all(axis=-1))


@dataclass(frozen=True, eq=False)
class Crop:
    """A square that may reach past the image's edges."""

    centre: np.ndarray  # (2,) px
    side: float  # px
    angle: float = 0.0  # rad, clockwise as seen, from the image's up to the crop's
    window: Box | None = None  # the only part of the image to show, which hides a person's neighbours
    strokes: tuple[tuple[np.ndarray, float], ...] = ()  # lines to paint over: (2, 2) ends and a width, px

    @property
    def rotation(self) -> np.ndarray:
        """(2, 2): the crop's axes to the image's."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        return np.array([[cos, -sin], [sin, cos]])

    def to_image(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) points that run from 0 to 1 across the crop, to the image's pixels."""
        return self.centre + (points - 0.5) @ self.rotation.T * self.side

    def misfit(self, other: Crop) -> float:
        """How far another crop's centre and edges are from this one's, as a share of its side."""
        return math.hypot(*(other.centre - self.centre), (other.side - self.side) / 2) / self.side

    def shown(self, image: np.ndarray) -> Box:
        """The part of the image that is not blacked out."""
        return self.window.within(Box.of_image(image)) if self.window else Box.of_image(image)

    def masked_like(self, other: Crop) -> Crop:
        return replace(self, window=other.window, strokes=other.strokes)

    def cut(self, image: np.ndarray, size: int) -> np.ndarray:
        """The crop's contents as (size, size, 3), black beyond the image and the window."""
        shown = self.shown(image)
        (left, top), (right, bottom) = np.ceil([shown.low, shown.high]).astype(int)
        if right <= left or bottom <= top:
            return np.zeros((size, size, 3), np.uint8)
        source, corner = image[top:bottom, left:right], (left, top)
        if self.strokes:
            source = source.copy()
        for ends, width in self.strokes:
            start, end = np.rint(ends - corner).astype(int).tolist()
            cv2.line(source, start, end, PAINT, int(np.ceil(width)))
        first_pixel = self.to_image(np.full(2, 0.5 / size)) - corner
        to_source = np.column_stack([self.rotation * self.side / size, first_pixel])
        kernel = cv2.INTER_CUBIC if is_coarse(image) else cv2.INTER_LINEAR  # it keeps thin limbs' edges
        return cv2.warpAffine(source, to_source, (size, size), flags=kernel | cv2.WARP_INVERSE_MAP)
