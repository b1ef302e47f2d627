"""When and where the detector looks for newcomers, and which of its boxes may hold one."""

from collections.abc import Iterable, Sequence
from itertools import product

import numpy as np

from avp.geometry.skeleton import neck, pelvis
from avp.perception.crops import Box, Crop
from avp.perception.detector import SAME_BOX_OVERLAP
from avp.perception.keypoints import Pose

SEARCH_PERIOD = 1 / 3  # s of stamp time
MOST_SHARING = 4  # cameras that take turns; whoever only one of them can see waits this many periods
SEARCHES_A_SWEEP = 6  # in which each tile for far people has had a turn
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


class SearchPace:
    """Shared by all cameras. They watch one scene, so they take turns until one of them finds a newcomer."""

    def __init__(self) -> None:
        self.camera_count = 0
        self._last_newcomer = -np.inf

    def hurry(self, stamp: float) -> None:
        """Someone has turned up, and cannot be placed until a second camera finds them."""
        self._last_newcomer = stamp

    def period(self, stamp: float) -> float:
        """Seconds between one camera's searches."""
        hurried = abs(stamp - self._last_newcomer) < SEARCH_PERIOD * SEARCHES_A_SWEEP
        return SEARCH_PERIOD * (1 if hurried else min(self.camera_count, MOST_SHARING))


class SearchPlan:
    """One camera's turns at the detector."""

    def __init__(self, pace: SearchPace) -> None:
        self._pace = pace
        self._phase = pace.camera_count * GOLDEN_SECTION % 1
        pace.camera_count += 1
        self._last_search: float | None = None
        self._far_turn = round(self._phase * SEARCHES_A_SWEEP)

    @property
    def has_searched(self) -> bool:
        return self._last_search is not None

    def is_due(self, stamp: float, alone: bool = False) -> bool:
        """A camera that is `alone`, as a robot's is, cannot count on others to see what it does."""
        if self._last_search is None:
            return True
        period = SEARCH_PERIOD if alone else self._pace.period(stamp)
        last, now = np.floor(np.array([self._last_search, stamp]) / period + self._phase)
        return bool(last != now)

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
            count = -(-len(far) // SEARCHES_A_SWEEP) if self.has_searched else len(far)
            tiles += [far[(self._far_turn + step) % len(far)] for step in range(count)]
            self._far_turn += count
        self._last_search = stamp
        return tiles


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
