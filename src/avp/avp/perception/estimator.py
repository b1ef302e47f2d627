"""From images to the people in them.

Known people cost one pass of the keypoint network each. The detector runs only to find newcomers.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import islice
from time import perf_counter

import numpy as np
from scipy.optimize import linear_sum_assignment

from avp.errors import InputError, unknown_name
from avp.geometry.skeleton import JOINT_COUNT
from avp.inference.catalog import KEYPOINT_MODELS
from avp.inference.session import candidate_devices
from avp.perception.appearance import describe
from avp.perception.blazepose import BlazePose
from avp.perception.crops import Box, Crop
from avp.perception.detections import Detections
from avp.perception.detector import PersonDetector
from avp.perception.duplicates import distinct, doubt_borrowed_joints
from avp.perception.keypoints import KeypointNetwork, Pose
from avp.perception.search import SMALLEST_PERSON, SearchPlan, newcomer_boxes, outline

LOWEST_SCORE = 0.5  # of a pose that is reported
PROMISING_SCORE = 0.03  # of a pose from an ill-fitting crop that is worth a second pass
CONVINCING_SCORE = 0.98  # of a box's first crop, to spare its others
LONGEST_GAP = 0.5  # s; after this a camera's last poses no longer say where people are
FEWEST_JOINTS = 4  # of a predicted person inside the image, to be worth a crop
SAME_PLACE = 0.2  # the misfit up to which two crops may be of one person
GOOD_FIT = 0.1  # the misfit up to which a second pass gains little
WINDOW_MARGIN = 0.04  # around a box, against its longer side, when all else is blacked out
LONGEST_SIDE = 32_766  # px; OpenCV's warps index with 16 bits


@dataclass(frozen=True, eq=False)
class Frame:
    """One image, and where the tracker expects people in it."""

    camera: str
    stamp: float  # s
    image: np.ndarray  # (H, W, 3) uint8 RGB
    #: (M, 17, 2) px, nearest person first; NaN allowed. They may be hidden, wrong or gone.
    predicted: np.ndarray = field(default_factory=lambda: np.zeros((0, JOINT_COUNT, 2)))

    def __post_init__(self) -> None:
        shape, dtype = self.image.shape, self.image.dtype
        if dtype != np.uint8 or shape[2:] != (3,) or not 0 < min(shape) <= max(shape) <= LONGEST_SIDE:
            raise InputError(
                f"Camera {self.camera!r} gave a {dtype} image of shape {shape}. It must be uint8 RGB, "
                f"(height, width, 3), of 1 to {LONGEST_SIDE} pixels a side."
            )


@dataclass
class _View:
    """The work on one frame, which is kept as its camera's memory."""

    stamp: float
    size: tuple[int, ...]
    plan: SearchPlan
    previous: list[Pose] | None  # in this camera's last frame; None if that is no guide
    poses: list[Pose] = field(default_factory=list)

    def add(self, poses: list[Pose]) -> None:
        self.poses = distinct(self.poses + [pose for pose in poses if pose.score >= LOWEST_SCORE])

    def not_among(self, crops: list[Crop]) -> list[Pose]:
        """The previous poses that are left over when each crop stands for at most one."""
        previous = self.previous or []
        misfits = np.reshape(
            [[_misfit(pose.crop, crop) for crop in crops] for pose in previous], (len(previous), len(crops))
        )
        rows, columns = linear_sum_assignment(np.minimum(misfits, SAME_PLACE))
        paired = rows[misfits[rows, columns] < SAME_PLACE]
        return [pose for index, pose in enumerate(previous) if index not in paired]

    def needs_search(self) -> bool:
        return self.previous is None or len(self.poses) < len(self.previous) or self.plan.is_due(self.stamp)


class PoseEstimator:
    """Finds people in the frames of any number of cameras. The same calls give the same results.

    `threads` is the number of crops worked on at once: by default, one for each core that we may use.
    """

    def __init__(self, model: str = "full", device: str = "auto", threads: int | None = None) -> None:
        if model not in KEYPOINT_MODELS:
            raise unknown_name("model", model, KEYPOINT_MODELS)
        candidate_devices(device)
        self._network: KeypointNetwork = BlazePose(model, device, threads)
        self.device = self._network.device
        self._detector = PersonDetector(self.device, threads)
        self.seconds = {"detect": 0.0, "keypoints": 0.0}
        self._last_views: dict[str, _View] = {}

    def estimate(self, frames: Sequence[Frame]) -> list[Detections]:
        """The people in each frame. Give all of an instant's frames at once, so that they share batches."""
        images = [np.ascontiguousarray(frame.image) for frame in frames]
        views = [self._open_view(frame) for frame in frames]
        with self._timed("keypoints"):
            self._follow(images, views, frames)
        with self._timed("detect"):
            boxes = self._search(images, views)
        with self._timed("keypoints"):
            self._meet_newcomers(images, views, boxes)
            return [_detections(image, view.poses) for image, view in zip(images, views, strict=True)]

    def _open_view(self, frame: Frame) -> _View:
        last = self._last_views.get(frame.camera)
        plan = last.plan if last else SearchPlan(camera_number=len(self._last_views))
        view = self._last_views[frame.camera] = _View(frame.stamp, frame.image.shape, plan, previous=None)
        if last and last.size == view.size and abs(view.stamp - last.stamp) <= LONGEST_GAP:
            view.previous = last.poses
        return view

    def _follow(self, images: list[np.ndarray], views: list[_View], frames: Sequence[Frame]) -> None:
        """Look where the tracker expects people, and where this camera last saw any others."""
        crops = [self._predicted_crops(frame) for frame in frames]
        for view, expected in zip(views, crops, strict=True):
            expected += [pose.crop for pose in view.not_among(expected)]
        for view, poses in zip(views, self._settled_poses(images, crops), strict=True):
            view.add(poses)

        # Whoever is missing may have lost their crop to a neighbour, or to a wrong prediction.
        missing = [view.not_among([pose.crop for pose in view.poses]) for view in views]
        crops = [[_alone(pose.crop, outline(pose)) for pose in poses] for poses in missing]
        for view, poses in zip(views, self._settled_poses(images, crops), strict=True):
            view.add(poses)

    def _predicted_crops(self, frame: Frame) -> list[Crop]:
        in_view = Box.of_image(frame.image).contains(frame.predicted).sum(axis=-1) >= FEWEST_JOINTS
        crops = map(self._network.crop_for_keypoints, frame.predicted[in_view])
        return [crop for crop in crops if crop and SMALLEST_PERSON <= crop.side <= LONGEST_SIDE]

    def _search(self, images: list[np.ndarray], views: list[_View]) -> list[list[Box]]:
        tiles = [
            view.plan.next_tiles(view.stamp, image) if view.needs_search() else []
            for image, view in zip(images, views, strict=True)
        ]
        found = iter(self._detector.detect(_with_images(images, tiles)))
        return [
            newcomer_boxes(image, [(tile, next(found)) for tile in its_tiles], view.poses)
            if its_tiles
            else []
            for image, view, its_tiles in zip(images, views, tiles, strict=True)
        ]

    def _meet_newcomers(self, images: list[np.ndarray], views: list[_View], boxes: list[list[Box]]) -> None:
        """Try each box as a whole person, then as one cut off, and look again at the best guess."""
        owners = [index for index, its_boxes in enumerate(boxes) for _ in its_boxes]
        sources = [images[owner] for owner in owners]
        guesses = [
            [_alone(crop, box) for crop in self._network.crops_for_box(box)] for its in boxes for box in its
        ]
        firsts = self._poses(sources, [crops[:1] for crops in guesses])
        doubtful = [
            crops[1:] if first.score < CONVINCING_SCORE else []
            for crops, (first,) in zip(guesses, firsts, strict=True)
        ]
        finals = []
        for crops, first, others in zip(guesses, firsts, self._poses(sources, doubtful), strict=True):
            best = max(first + others, key=lambda pose: pose.score)
            finals.append(
                [replace(best.crop, window=crops[0].window)] if best.score >= PROMISING_SCORE else []
            )
        for owner, poses in zip(owners, self._poses(sources, finals), strict=True):
            views[owner].add(poses)

    def _settled_poses(self, images: list[np.ndarray], crops: list[list[Crop]]) -> list[list[Pose]]:
        """Poses, with a second one for each person who was not where their crop was."""
        poses = self._poses(images, crops)
        better_crops = [
            [
                replace(pose.crop, window=crop.window)
                for crop, pose in zip(its_crops, its_poses, strict=True)
                if pose.score >= PROMISING_SCORE and _misfit(pose.crop, crop) > GOOD_FIT
            ]
            for its_crops, its_poses in zip(crops, poses, strict=True)
        ]
        return [
            first + second for first, second in zip(poses, self._poses(images, better_crops), strict=True)
        ]

    def _poses(self, images: list[np.ndarray], crops: list[list[Crop]]) -> list[list[Pose]]:
        """The poses in each image's crops, from one batch."""
        poses = iter(self._network.estimate(_with_images(images, crops)))
        return [list(islice(poses, len(its_crops))) for its_crops in crops]

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        start = perf_counter()
        yield
        self.seconds[stage] += perf_counter() - start


def _with_images(images: list[np.ndarray], crops: list[list[Crop]]) -> list[tuple[np.ndarray, Crop]]:
    return [(image, crop) for image, its_crops in zip(images, crops, strict=True) for crop in its_crops]


def _alone(crop: Crop, box: Box) -> Crop:
    return replace(crop, window=box.grown(WINDOW_MARGIN))


def _misfit(crop: Crop, other: Crop) -> float:
    """How far another crop's centre and edges are from this one's, as a share of its side."""
    return float(np.hypot(np.hypot(*(other.centre - crop.centre)), (other.side - crop.side) / 2) / crop.side)


def _detections(image: np.ndarray, poses: list[Pose]) -> Detections:
    if not poses:
        return Detections.nobody()
    return Detections(
        keypoints=np.array([pose.keypoints for pose in poses]),
        sigma=np.array([pose.sigma for pose in doubt_borrowed_joints(poses)]),
        scores=np.array([pose.score for pose in poses]),
        monocular=np.array([pose.monocular for pose in poses]),
        appearance=np.array([describe(image, pose.keypoints, pose.evidence) for pose in poses]),
    )
