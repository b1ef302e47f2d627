"""From images to the people in them.

Known people cost one pass of the keypoint network each. The detector runs only to find newcomers.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from avp.errors import InputError
from avp.geometry.camera import Camera
from avp.geometry.skeleton import JOINT_COUNT
from avp.perception.coarse import prepared
from avp.perception.crops import Box, Crop
from avp.perception.detections import Detections
from avp.perception.duplicates import distinct
from avp.perception.keypoints import Pose
from avp.perception.masks import isolate
from avp.perception.networks import OneStage, TwoStages, open_networks
from avp.perception.scenery import SceneryFollower
from avp.perception.search import (
    SMALLEST_PERSON,
    SearchPace,
    SearchPlan,
    may_be_cut_off,
    newcomer_boxes,
    outline,
)
from avp.perception.view import CONVINCING_SCORE, LOWEST_MASKED_SCORE, LOWEST_SCORE, View
from avp.stopwatch import Stopwatch

PROMISING_SCORE = 0.03  # of a pose from an ill-fitting crop that is worth a second pass
GOOD_FIT = 0.1  # the misfit up to which a second pass gains little
FEWEST_JOINTS = 4  # of a predicted person inside the image, to be worth a crop
WARM_UP_SIZE, WARM_UP_CROPS = (240, 320), 4  # px; and enough at once to start the threads
LONGEST_SIDE = 32_766  # px; OpenCV's warps index with 16 bits


@dataclass(frozen=True, eq=False)
class Frame:
    """One image, and where the tracker expects people in it."""

    camera: str
    stamp: float  # s
    image: np.ndarray  # (H, W, 3) uint8 RGB
    #: (M, 17, 2) px, nearest person first; NaN allowed. They may be hidden, wrong or gone.
    predicted: np.ndarray = field(default_factory=lambda: np.zeros((0, JOINT_COUNT, 2)))
    #: A robot's camera, where it stood. People and corners are then followed, and it searches often.
    moving: Camera | None = None

    def __post_init__(self) -> None:
        shape, dtype = self.image.shape, self.image.dtype
        if dtype != np.uint8 or shape[2:] != (3,) or not 0 < min(shape) <= max(shape) <= LONGEST_SIDE:
            raise InputError(
                f"Camera {self.camera!r} gave a {dtype} image of shape {shape}. It must be uint8 RGB, "
                f"(height, width, 3), of 1 to {LONGEST_SIDE} pixels a side."
            )


class PoseEstimator:
    """Finds people in the frames of any number of cameras. The same calls give the same results.

    `model` is a listed network's name, an RTMPose or RTMO file, or a network. `detector` is a YOLOX file.
    `threads` is the number of crops worked on at once: by default, one for each core that we may use.
    """

    def __init__(
        self,
        model: str | Path | OneStage = "full",
        device: str = "auto",
        threads: int | None = None,
        detector: str | Path | None = None,
    ) -> None:
        networks = open_networks(model, detector, device, threads) if isinstance(model, str | Path) else model
        self._one_stage: OneStage | None = None
        if isinstance(networks, TwoStages):
            self._network, self._detector = networks.keypoints, networks.detector
        else:
            self._one_stage = networks
        self.device = networks.device
        self._timed = Stopwatch("detect", "keypoints")
        self.seconds = self._timed.seconds
        self._pace = SearchPace()
        self._last_views: dict[str, View] = {}
        self._followers: dict[str, SceneryFollower] = defaultdict(SceneryFollower)
        self._put_off: dict[str, View] = {}  # by camera, the view that waits for a search
        self._met: dict[str, View] = {}  # the same, with only the newcomers that its search found

    def warm_up(self) -> None:
        """Run every network, on every thread, so that the first person in view meets no first run.

        A GPU's engines, one for each batch size, were built and run as the networks were opened.
        """
        blank = np.zeros((*WARM_UP_SIZE, 3), np.uint8)
        if self._one_stage:
            self._one_stage.find_poses([blank] * WARM_UP_CROPS)
            return
        crop = self._network.crops_for_box(Box.of_image(blank))[0]
        self._detector.detect([(blank, Crop(crop.centre, crop.side))] * WARM_UP_CROPS)
        self._network.estimate([(blank, crop)] * WARM_UP_CROPS)

    def estimate(self, frames: Sequence[Frame], search_later: bool = False) -> list[Detections]:
        """The people in each frame. Give all of an instant's frames at once, so that they share batches.

        With `search_later`, only a camera's first frame, or its first after a gap, waits for a search.
        The other searches are left to `take_search`.
        """
        views = [self._open_view(frame) for frame in frames]
        self._find_poses(views, frames, search_later)
        with self._timed("keypoints"):
            return [
                self._with_scenery(view.detections(), frame)
                for view, frame in zip(views, frames, strict=True)
            ]

    def take_search(self) -> Callable[[], None] | None:
        """The searches that were put off, if any, as a job that another thread may do while this one goes on.

        Whoever it finds is in their camera's next result after it ends.
        """
        views, self._put_off = self._put_off, {}
        return partial(self._search_aside, views) if views else None

    def _search_aside(self, views: dict[str, View]) -> None:
        copies = [replace(view) for view in views.values()]  # the next frames read the originals meanwhile
        self._look_for_newcomers(copies, copies)
        for (camera, view), copy in zip(views.items(), copies, strict=True):
            if newcomers := [pose for pose in copy.poses if pose not in view.poses]:
                self._met[camera] = replace(view, poses=newcomers)

    def estimate_apart(self, images: Sequence[np.ndarray]) -> list[Detections]:
        """The people in each image, found with no help from other images, earlier calls or a tracker."""
        frames = [Frame(f"number {index}", 0.0, image) for index, image in enumerate(images, 1)]
        views = [View(prepared(image), 0.0, SearchPlan(SearchPace())) for image in images]
        self._find_poses(views, frames)
        return [view.detections() for view in views]

    def _find_poses(self, views: list[View], frames: Sequence[Frame], search_later: bool = False) -> None:
        if self._one_stage:
            self._find_at_once(self._one_stage, views)
            return
        with self._timed("keypoints"):
            for view, frame in zip(views, frames, strict=True):
                view.expected = self._expected_crops(view, frame)
            self._add_poses(views, [view.expected for view in views], LOWEST_SCORE)
            self._recover_missing(views)
        searching = []
        for view, frame in zip(views, frames, strict=True):
            if not view.needs_search():
                continue
            if search_later and (view.poses or view.previous is not None):
                self._put_off[frame.camera] = view
            else:
                searching.append(view)
        self._look_for_newcomers(views, searching)

    def _find_at_once(self, network: OneStage, views: list[View]) -> None:
        with self._timed("keypoints"):
            for view, poses in zip(views, network.find_poses([view.image for view in views]), strict=True):
                view.add(poses, LOWEST_SCORE)

    def _look_for_newcomers(self, views: list[View], searching: list[View]) -> None:
        watching = [view for view in views if view.plan.has_searched]  # at the start, all search anyway
        if searching:
            with self._timed("detect"):
                newcomers = self._detect(searching)
            with self._timed("keypoints"):
                self._meet(newcomers)
        for view in watching:
            if view.shows_a_newcomer():
                self._pace.hurry(view.stamp)

    def _with_scenery(self, found: Detections, frame: Frame) -> Detections:
        if frame.moving is None:
            return found
        return replace(
            found, scenery=self._followers[frame.camera].follow(frame.stamp, frame.image, found.keypoints)
        )

    def _open_view(self, frame: Frame) -> View:
        image = prepared(frame.image)
        if last := self._last_views.get(frame.camera):
            view = last.followed_by(image, frame.stamp, frame.moving)
        else:
            view = View(image, frame.stamp, SearchPlan(self._pace), moving=frame.moving)
        met = self._met.pop(frame.camera, None)
        if met and view.previous is not None:
            view.previous = distinct(view.previous + met.poses_from(frame.moving))
        self._last_views[frame.camera] = view
        return view

    def _expected_crops(self, view: View, frame: Frame) -> list[Crop]:
        """Where the tracker expects people, and where this camera last saw any others."""
        in_view = Box.of_image(frame.image).contains(frame.predicted).sum(axis=-1) >= FEWEST_JOINTS
        crops = map(self._network.crop_for_keypoints, frame.predicted[in_view])
        predicted = [crop for crop in crops if crop and SMALLEST_PERSON <= crop.side <= LONGEST_SIDE]
        return predicted + [pose.crop for pose in view.previous_without(predicted)]

    def _recover_missing(self, views: list[View]) -> None:
        """Whoever was just seen may have lost their crop to a neighbour, or to a wrong prediction."""
        crops = []
        for view in views:
            missing = view.previous_without([pose.crop for pose in view.poses])
            crops.append([isolate(pose.crop, outline(pose), view.convincing) for pose in missing])
        self._add_poses(views, crops, LOWEST_MASKED_SCORE)

    def _detect(self, views: list[View]) -> list[tuple[View, Box]]:
        tiles = [view.plan.next_tiles(view.stamp, view.image) for view in views]
        boxes = iter(self._detector.detect(_with_images(views, tiles)))
        return [
            (view, box)
            for view, its_tiles in zip(views, tiles, strict=True)
            for box in newcomer_boxes(
                view.image, [(tile, next(boxes)) for tile in its_tiles], view.convincing
            )
        ]

    def _meet(self, newcomers: list[tuple[View, Box]]) -> None:
        """Try each box's likeliest crop, then its others if need be, and look again at the best guess."""
        views = [view for view, _ in newcomers]
        guesses = [
            [isolate(crop, box, view.convincing) for crop in self._network.crops_for_box(box)]
            for view, box in newcomers
        ]
        firsts = [pose for (pose,) in self._poses(views, [crops[:1] for crops in guesses])]
        others = [
            crops[1:] if _deserves_more_crops(first, box, view) else []
            for (view, box), crops, first in zip(newcomers, guesses, firsts, strict=True)
        ]
        finals = []
        for crops, first, poses in zip(guesses, firsts, self._poses(views, others), strict=True):
            best = max([first, *poses], key=lambda pose: pose.score)
            finals.append([best.crop.masked_like(crops[0])] if best.score >= PROMISING_SCORE else [])
        self._add_poses(views, finals, LOWEST_MASKED_SCORE)

    def _add_poses(self, views: list[View], crops: list[list[Crop]], lowest_score: float) -> None:
        """Add the poses in each view's crops, with a second pass for whoever was not where their crop was."""
        firsts = self._poses(views, crops)
        better_crops = [
            [
                pose.crop.masked_like(crop)
                for crop, pose in zip(its_crops, poses, strict=True)
                if pose.score >= PROMISING_SCORE and pose.crop.misfit(crop) > GOOD_FIT
            ]
            for its_crops, poses in zip(crops, firsts, strict=True)
        ]
        for view, first, second in zip(views, firsts, self._poses(views, better_crops), strict=True):
            view.add(first + second, lowest_score)

    def _poses(self, views: list[View], crops: list[list[Crop]]) -> list[list[Pose]]:
        """The poses in each view's crops, from one batch."""
        poses = iter(self._network.estimate(_with_images(views, crops)))
        return [list(islice(poses, len(its_crops))) for its_crops in crops]


def _deserves_more_crops(first: Pose, box: Box, view: View) -> bool:
    """Most boxes that fail at once are furniture, and are worth no more passes."""
    hopeful = first.score >= PROMISING_SCORE or may_be_cut_off(box, view.image)
    return hopeful and first.score < CONVINCING_SCORE


def _with_images(views: list[View], crops: list[list[Crop]]) -> list[tuple[np.ndarray, Crop]]:
    return [(view.image, crop) for view, its_crops in zip(views, crops, strict=True) for crop in its_crops]
