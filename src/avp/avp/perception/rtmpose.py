"""RTMPose: for each joint, a row of scores along x and one along y (SimCC), from an upright crop."""

from collections.abc import Sequence

import numpy as np

from avp.geometry.skeleton import JOINT_COUNT
from avp.inference.network import Network
from avp.inference.session import Session
from avp.inference.user_files import Colours, UserFile
from avp.perception.confidence import JOINT_SETS, Scale, sigma
from avp.perception.crops import Box, Crop
from avp.perception.keypoints import Pose
from avp.perception.search import BODY_MARGIN

# MMPose trains on RGB. rtmlib passes on OpenCV's BGR unchanged, which is not what the weights expect.
COLOURS = Colours(bgr=False, mean=(123.675, 116.28, 103.53), deviation=(58.395, 57.12, 57.375))
BOX_PADDING = 1.25  # the input's size against the person's box, as in training
FEWEST_JOINTS = 4  # to make a box of
#: A joint's confidence is the lower of its two peaks, which are trained towards 1. A person's is their mean.
SCALE = Scale(guessed_joint=0.2, clear_joint=0.8, doubtful_person=0.35, convincing_person=0.55)


class RtmPose:
    """A `KeypointNetwork`. Its input is the middle of a square crop."""

    def __init__(self, network: Network, device: str, threads: int | None) -> None:
        self._session = Session(network, device, threads)
        self.device = self._session.device
        self._size = np.array([network.width, network.height])
        self._side = int(self._size.max())
        self._corner = (self._side - self._size) // 2

    @staticmethod
    def recognise(file: UserFile) -> Network | None:
        names = [name for joints in JOINT_SETS for name in file.outputs_like(joints, None)]
        if len(names) != 2 or len(file.samples) != 2:
            return None
        # Both rows have as many bins for each pixel. For a square input, x is the one named so, or the first.
        for x, y in sorted([names, names[::-1]], key=lambda pair: pair[0] == "simcc_y"):
            x_bins, y_bins = file.samples[x].shape[2], file.samples[y].shape[2]
            if x_bins >= file.width and x_bins * file.height == y_bins * file.width:
                return file.network(COLOURS, {x: (1, JOINT_COUNT), y: (1, JOINT_COUNT)})
        return None

    def crops_for_box(self, box: Box) -> list[Crop]:
        side = BOX_PADDING * self._side * (box.size / self._size).max()
        return [Crop(box.low + box.size / 2, max(float(side), 1.0))]

    def crop_for_keypoints(self, keypoints: np.ndarray) -> Crop | None:
        known = keypoints[np.isfinite(keypoints).all(axis=1)]
        return self._crop_around(known) if len(known) >= FEWEST_JOINTS else None

    def estimate(self, crops: Sequence[tuple[np.ndarray, Crop]]) -> list[Pose]:
        return self._session.map(self._estimate_batch, crops)

    def _crop_around(self, points: np.ndarray) -> Crop:
        return self.crops_for_box(Box.around(points).grown(BODY_MARGIN))[0]

    def _estimate_batch(self, crops: Sequence[tuple[np.ndarray, Crop]]) -> list[Pose]:
        (left, top), (right, bottom) = self._corner, self._corner + self._size
        inputs = [crop.cut(image, self._side)[top:bottom, left:right] for image, crop in crops]
        (x, x_peaks), (y, y_peaks) = map(_peaks, self._session.run(np.stack(inputs)))
        # Bin 0 is the middle of the input's first pixel.
        points = (self._corner + np.stack([x, y], axis=-1) * self._size + 0.5) / self._side
        confidences = np.minimum(x_peaks, y_peaks)
        return [self._pose(*crop, *found) for crop, *found in zip(crops, points, confidences, strict=True)]

    def _pose(self, image: np.ndarray, crop: Crop, points: np.ndarray, confidence: np.ndarray) -> Pose:
        keypoints = crop.to_image(points)
        confidence = confidence * crop.shown(image).contains(keypoints)
        evidence = SCALE.evidence(confidence)
        seen = keypoints[evidence > 0]  # the others may lie anywhere
        return Pose(
            keypoints=keypoints,
            sigma=sigma(evidence, crop.side),
            evidence=evidence,
            score=SCALE.score(confidence.mean()),
            monocular=None,
            crop=self._crop_around(seen if len(seen) >= FEWEST_JOINTS else keypoints),
        )


def _peaks(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each row peaks, from 0 to 1, and how high.

    A bin spans several pixels of a near person, so the place is the top of a parabola through three of them.
    """
    bins, rows = rows.shape[-1], np.nan_to_num(rows)
    best = rows.argmax(axis=-1)
    around = np.take_along_axis(rows, np.clip(best[..., None] + (-1, 0, 1), 0, bins - 1), axis=-1)
    before, height, after = np.moveaxis(around.astype(float), -1, 0)
    shift = 0.5 * (after - before) / np.maximum(2 * height - before - after, 1e-9)
    return (best + shift) / bins, height
