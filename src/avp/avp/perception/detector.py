"""The person detector: SSD-MobileNetV2 on square tiles."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.special import expit

from avp.inference.catalog import MODELS
from avp.inference.download import fetch
from avp.inference.network import Network
from avp.inference.session import Session
from avp.perception.crops import Box, Crop

INPUT_SIZE = 300  # px
OFFSET_SCALES = np.array([10.0, 10.0, 5.0, 5.0])  # of the network's y, x, log height and log width
LOWEST_SCORE = 0.25  # plain people score only 0.3 to 0.5, and the keypoint network has the last word
SAME_BOX_OVERLAP = 0.5  # intersection over union


class PersonDetector:
    def __init__(self, device: str, threads: int | None) -> None:
        self._session = Session(Network.from_file(fetch(MODELS["ssd"]), INPUT_SIZE), device, threads)
        self._anchors = _anchors()

    def detect(self, tiles: Sequence[tuple[np.ndarray, Crop]]) -> list[list[Box]]:
        """For each upright tile of an image, its boxes in that image's pixels, best first."""
        return self._session.map(self._detect_batch, tiles)

    def _detect_batch(self, tiles: Sequence[tuple[np.ndarray, Crop]]) -> list[list[Box]]:
        offsets, logits = self._session.run(np.stack([tile.cut(image, INPUT_SIZE) for image, tile in tiles]))
        scores = expit(logits)
        return [self._decode(offsets[index], scores[index], tile) for index, (_, tile) in enumerate(tiles)]

    def _decode(self, offsets: np.ndarray, scores: np.ndarray, tile: Crop) -> list[Box]:
        likely = scores > LOWEST_SCORE
        offsets, anchors, scores = offsets[likely] / OFFSET_SCALES, self._anchors[likely], scores[likely]
        centres = anchors[:, :2] + offsets[:, [1, 0]] * anchors[:, 2:]
        sizes = anchors[:, 2:] * np.exp(offsets[:, [3, 2]])
        lows, highs = (tile.to_image(np.clip(centres + sign * sizes / 2, 0, 1)) for sign in (-1, 1))
        return distinct_boxes(lows, highs, scores)


def distinct_boxes(lows: np.ndarray, highs: np.ndarray, scores: np.ndarray) -> list[Box]:
    """The boxes that repeat no better one, best first."""
    kept = cv2.dnn.NMSBoxes(np.hstack([lows, highs - lows]).tolist(), scores.tolist(), 0, SAME_BOX_OVERLAP)
    return [Box(lows[index], highs[index]) for index in kept]


def _anchors() -> np.ndarray:
    """(1917, 4): x, y, width and height of the default boxes, as shares of the input."""
    grids = (19, 10, 5, 3, 2, 1)
    scales = [*np.linspace(0.2, 0.95, len(grids)), 1.0]
    anchors = []
    for level, grid in enumerate(grids):
        scale = scales[level]
        if level == 0:
            shapes = [(0.1, 1.0), (scale, 2.0), (scale, 0.5)]
        else:
            shapes = [(scale, aspect) for aspect in (1.0, 2.0, 0.5, 3.0, 1 / 3)]
            shapes.append((np.sqrt(scale * scales[level + 1]), 1.0))
        centres = (np.arange(grid) + 0.5) / grid
        anchors += [
            (x, y, s * aspect**0.5, s / aspect**0.5) for y in centres for x in centres for s, aspect in shapes
        ]
    return np.array(anchors)
