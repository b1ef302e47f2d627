"""YOLOX as the person detector: Megvii's export, with raw outputs, or OpenMMLab's, with suppressed boxes."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from avp.errors import InputError
from avp.inference.network import Network
from avp.inference.session import Session
from avp.inference.user_files import Colours, UserFile
from avp.perception.crops import Box, Crop
from avp.perception.detector import distinct_boxes
from avp.perception.letterbox import Letterbox

COLOURS = Colours(bgr=True)
STRIDES = (8, 16, 32)  # px, of the three grids
RAW_COLUMNS = 6  # x, y, log width, log height, objectness, and the first class, which is "person"
LOWEST_SCORE = 0.3  # as in Megvii's demo; the keypoint network has the last word
LARGEST_LOG_SIZE = 10.0  # keeps a wild box finite


class Yolox:
    """A `Detector`."""

    def __init__(self, network: Network, device: str, threads: int | None) -> None:
        self._session = Session(network, device, threads)
        self._size = network.height, network.width

    @staticmethod
    def recognise(file: UserFile) -> Network | None:
        boxes, labels = file.outputs_like(None, 5), file.outputs_like(None)
        if len(boxes) == 1 and len(labels) <= 1 and len(file.samples) == 1 + len(labels):
            return file.network(COLOURS, dict.fromkeys(boxes + labels), one_by_one=True)
        raw = file.outputs_like(len(_cells(file.height, file.width)), None)
        if not len(raw) == len(file.samples) == 1 or file.samples[raw[0]].shape[2] < RAW_COLUMNS:
            return None
        # Other YOLOs give this shape too, with boxes in pixels, and want other colours.
        if np.median(file.samples[raw[0]][..., 0]) > file.width / 4:
            raise InputError(f"{file.path} decodes its boxes. Export YOLOX without --decode_in_inference.")
        return file.network(COLOURS, {raw[0]: (2, RAW_COLUMNS)})

    def detect(self, tiles: Sequence[tuple[np.ndarray, Crop]]) -> list[list[Box]]:
        return self._session.map(self._detect_batch, tiles)

    def _detect_batch(self, tiles: Sequence[tuple[np.ndarray, Crop]]) -> list[list[Box]]:
        regions = [
            Box(tile.centre - tile.side / 2, tile.centre + tile.side / 2).within(Box.of_image(image))
            for image, tile in tiles
        ]
        inputs = [Letterbox(image, box, *self._size) for (image, _), box in zip(tiles, regions, strict=True)]
        outputs = self._session.run(np.stack([each.pixels for each in inputs]))
        found = []
        for region, letterbox, *parts in zip(regions, inputs, *outputs, strict=True):
            corners, scores = self._decode(*parts)
            corners = np.clip(letterbox.to_image(corners), region.low, region.high)
            found.append(distinct_boxes(corners[:, 0], corners[:, 1], scores))
        return found

    def _decode(self, rows: np.ndarray, labels: np.ndarray | int = 0) -> tuple[np.ndarray, np.ndarray]:
        """The likely people's (N, 2, 2) corners in the input, and their scores."""
        if rows.shape[1] != RAW_COLUMNS:
            rows = rows[(rows[:, 4] > LOWEST_SCORE) & (labels == 0)]
            return rows[:, :4].reshape(-1, 2, 2), rows[:, 4]
        scores = rows[:, 4] * rows[:, 5]
        likely = scores > LOWEST_SCORE
        rows, cells = rows[likely], _cells(*self._size)[likely]
        centres = (cells[:, :2] + rows[:, :2]) * cells[:, 2:]
        sizes = np.exp(np.minimum(rows[:, 2:4], LARGEST_LOG_SIZE)) * cells[:, 2:]
        return np.stack([centres - sizes / 2, centres + sizes / 2], axis=1), scores[likely]


@cache
def _cells(height: int, width: int) -> np.ndarray:
    """(N, 3): the column, row and stride that each row of the raw output stands for."""
    return np.array(
        [
            (x, y, stride)
            for stride in STRIDES
            for y in range(height // stride)
            for x in range(width // stride)
        ]
    )
