"""From images to the people in them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np

from avp.errors import unknown_name
from avp.geometry.skeleton import JOINT_COUNT
from avp.inference.catalog import KEYPOINT_MODELS
from avp.perception.appearance import describe
from avp.perception.blazepose import BlazePose
from avp.perception.crops import Crop
from avp.perception.detections import Detections
from avp.perception.detector import PersonDetector
from avp.perception.keypoints import Pose


@dataclass(frozen=True, eq=False)
class Frame:
    """One image, and where the tracker expects people in it."""

    camera: str
    stamp: float  # s
    image: np.ndarray  # (H, W, 3) uint8 RGB
    #: (M, 17, 2) px, nearest person first; NaN allowed. They may be hidden, wrong or gone.
    predicted: np.ndarray = field(default_factory=lambda: np.zeros((0, JOINT_COUNT, 2)))


class PoseEstimator:
    def __init__(self, model: str = "full", device: str = "auto", threads: int | None = None) -> None:
        if model not in KEYPOINT_MODELS:
            raise unknown_name("model", model, KEYPOINT_MODELS)
        self._network = BlazePose(model, device, threads)
        self.device = self._network.device
        self._detector = PersonDetector(self.device, threads)
        self.seconds = {"detect": 0.0, "keypoints": 0.0}
        self._last: dict[str, list[Pose]] = {}
        self._searched: dict[str, float] = {}

    def estimate(self, frames: Sequence[Frame]) -> list[Detections]:
        return [self._estimate(frame) for frame in frames]

    def _estimate(self, frame: Frame) -> Detections:
        image, last = frame.image, self._last.get(frame.camera, [])
        crops = [crop for points in frame.predicted if (crop := self._network.crop_for_keypoints(points))]
        crops += [
            p.crop for p in last if all(np.hypot(*(p.crop.centre - c.centre)) > 0.1 * c.side for c in crops)
        ]
        poses = self._poses(image, crops, [])
        if len(poses) < len(last) or abs(frame.stamp - self._searched.get(frame.camera, -np.inf)) > 0.3:
            self._searched[frame.camera], start = frame.stamp, perf_counter()
            size = np.array(image.shape[1::-1])
            tiles = [
                Crop(centre, size.min()) for centre in np.linspace(size.min() / 2, size - size.min() / 2, 2)
            ]
            boxes = [
                box for boxes in self._detector.detect([(image, tile) for tile in tiles]) for box in boxes
            ]
            self.seconds["detect"] += perf_counter() - start
            boxes = [
                b
                for b in boxes
                if all(((p.keypoints > b.low) & (p.keypoints < b.high)).all(1).mean() < 0.7 for p in poses)
            ]
            rough = self._poses(image, [self._network.crop_for_box(box.low, box.high) for box in boxes], [])
            poses = self._poses(image, [pose.crop for pose in rough], poses)
        self._last[frame.camera] = poses
        if not poses:
            return Detections.nobody()
        columns = [(p.keypoints, p.sigma, p.score, p.monocular, describe(image, p.keypoints)) for p in poses]
        return Detections(*map(np.array, zip(*columns, strict=True)))

    def _poses(self, image: np.ndarray, crops: list[Crop], known: list[Pose]) -> list[Pose]:
        start, kept = perf_counter(), []
        for pose in sorted(
            known + self._network.estimate([(image, c) for c in crops]), key=lambda p: -p.evidence.sum()
        ):
            apart = all(
                np.median(np.hypot(*(pose.keypoints - p.keypoints).T)) > 0.06 * p.crop.side for p in kept
            )
            if pose.score > 0.5 and apart:
                kept.append(pose)
        self.seconds["keypoints"] += perf_counter() - start
        return kept
