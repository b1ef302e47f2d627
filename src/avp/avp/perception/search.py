"""When and where the detector looks for newcomers, and which of its boxes may hold one."""

from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np

from avp.geometry.skeleton import neck, pelvis
from avp.perception.crops import Box, Crop
from avp.perception.detector import SAME_BOX_OVERLAP
from avp.perception.keypoints import Pose

SEARCH_PERIOD = 1 / 3  # s of stamp time
GOLDEN_SECTION = 0.618  # its multiples spread any number of cameras evenly over the period

WIDE_ASPECT = 1.4  # beyond this, padding the image to a square shrinks people too much
LONGEST_ASPECT = 4.0  # tiles grow beyond this, so that a strip of an image needs few
FAR_TILE = 0.6  # of the image's shorter side
SMALLEST_FAR_TILE = 240  # px; whoever needs a smaller one is too small for a pose
TILE_STRIDE = 0.8  # of a tile's side, at most
TILE_EDGE = 0.01  # of a tile's side: a box that ends this near the edge is cut by it

SMALLEST_PERSON = 40  # px, a box's longer side
BODY_MARGIN = 0.08  # from the box of a person's joints to their outline, against its longer side
PART_INSIDE = 0.8  # of a box's area in a known person's outline, for it to be only a part of them
SQUAT_ASPECT = 2.0  # height to width; the box of someone seen from the waist up is below this
MOST_NEWCOMERS = 16  # boxes tried in one search of one image, which bounds the time that it takes


class SearchPlan:
    """One camera's turns at the detector."""

    def __init__(self, camera_number: int) -> None:
        self._phase = camera_number * GOLDEN_SECTION % 1
        self._last_period: float | None = None
        self._far_turn = 0

    def is_due(self, stamp: float) -> bool:
        return self._period(stamp) != self._last_period

    def next_tiles(self, stamp: float, image: np.ndarray) -> list[Crop]:
        """The tiles of a search made now. After the first, the tiles for far people take turns."""
        frame = Box.of_image(image)
        long = frame.size.max()
        short = max(frame.size.min(), long / LONGEST_ASPECT)
        tiles = _grid(frame, long)
        if long / short > WIDE_ASPECT:
            tiles += _grid(frame, short)
        if FAR_TILE * short >= SMALLEST_FAR_TILE:
            far = _grid(frame, FAR_TILE * short)
            tiles += far if self._last_period is None else [far[self._far_turn % len(far)]]
            self._far_turn += 1
        self._last_period = self._period(stamp)
        return tiles

    def _period(self, stamp: float) -> float:
        return np.floor(stamp / SEARCH_PERIOD + self._phase)


def outline(pose: Pose) -> Box:
    return Box.around(pose.keypoints).grown(BODY_MARGIN)


def newcomer_boxes(
    image: np.ndarray, found: Iterable[tuple[Crop, list[Box]]], known: Sequence[Pose]
) -> list[Box]:
    """Of the boxes found on each tile, one for each person who is whole in a tile and not yet known."""
    frame = Box.of_image(image)
    taken = [outline(pose).within(frame) for pose in known]
    for tile, boxes in found:
        for box in (box.within(frame) for box in boxes):
            if box.size.max() < SMALLEST_PERSON or box.size.min() == 0:
                continue
            if _is_cut(box, tile, frame) or any(_is_part(box, pose) for pose in known):
                continue
            if all(box.overlap(other) < SAME_BOX_OVERLAP for other in taken):
                taken.append(box)
    return taken[len(known) :][:MOST_NEWCOMERS]


def may_be_cut_off(box: Box, image: np.ndarray) -> bool:
    """Whether the box looks like the upper part of someone, above the image's edge or a table."""
    width, height = box.size
    return bool(height < SQUAT_ASPECT * width or box.grown(BODY_MARGIN).high[1] >= len(image))


def _is_part(box: Box, pose: Pose) -> bool:
    on_trunk = box.contains(np.stack([neck(pose.keypoints), pelvis(pose.keypoints)])).any()
    return bool(on_trunk and box.within(outline(pose)).size.prod() > PART_INSIDE * box.size.prod())


def _grid(frame: Box, side: float) -> list[Crop]:
    """The fewest overlapping squares that cover the frame."""
    spare = np.maximum(frame.size - side, 0)
    counts = np.ceil(spare / (TILE_STRIDE * side)).astype(int) + 1
    offsets = [np.linspace(-room / 2, room / 2, count) for room, count in zip(spare, counts, strict=True)]
    return [Crop(frame.low + frame.size / 2 + offset, side) for offset in product(*offsets)]


def _is_cut(box: Box, tile: Crop, frame: Box) -> bool:
    """Whether the box ends at an edge of the tile that is not also the image's."""
    margin = TILE_EDGE * tile.side
    low, high = tile.centre - tile.side / 2, tile.centre + tile.side / 2
    cut_before = (box.low < low + margin) & (low > frame.low + margin)
    cut_after = (box.high > high - margin) & (high < frame.high - margin)
    return bool((cut_before | cut_after).any())
