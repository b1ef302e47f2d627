"""BlazePose GHUM: 2d joints, heatmaps and monocular 3d, from an upright crop centred on the hips."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from avp.geometry.skeleton import neck, pelvis
from avp.inference.catalog import COCO_LANDMARKS, MODELS
from avp.inference.download import fetch
from avp.inference.network import Network
from avp.inference.session import Session
from avp.perception.crops import Box, Crop
from avp.perception.heatmaps import Peaks, find_peaks
from avp.perception.keypoints import Pose

INPUT_SIZE = 256  # px
CIRCLE_LANDMARKS = [33, 34]  # the centre and the top of a circle around the body

# The side of the crop that the network was trained on, against lengths in the image.
SIDE_PER_RADIUS = 2.5  # that circle's
SIDE_PER_REACH = 2.9  # from the hips to the farthest joint
SIDE_PER_TRUNK = 4.4  # from the hips to the neck
SIDE_PER_BOX = 1.45  # the longer side of a whole person's box
#: For boxes that end at the knees and at the waist: how far down the hips are, and the side, in box heights.
CUT_OFF_BOXES = ((0.7, 2.1), (1.0, 3.0))

# A joint's standard deviation, against the crop's side. Fitted to errors on renders and COCO photographs.
SIGMA_FLOOR = 0.0025  # real joints lie under clothes, however sharp their heatmap
SIGMA_CLEAR = 0.0045  # added at a spread of one cell
SIGMA_GROWTH = 2.7  # of that term's logarithm, for each cell of spread
SIGMA_INVENTED = 0.12  # outside the image: about 30 cm


class BlazePose:
    """A `KeypointNetwork`."""

    def __init__(self, model: str, device: str, threads: int | None) -> None:
        self._session = Session(Network.from_file(fetch(MODELS[model]), INPUT_SIZE), device, threads)
        self.device = self._session.device

    def crops_for_box(self, box: Box) -> list[Crop]:
        whole = Crop(box.low + box.size / 2, SIDE_PER_BOX * box.size.max())
        return [
            whole,
            *(Crop(box.low + box.size * (0.5, hips), side * box.size[1]) for hips, side in CUT_OFF_BOXES),
        ]

    def crop_for_keypoints(self, keypoints: np.ndarray) -> Crop | None:
        centre = pelvis(keypoints)
        trunk = neck(keypoints) - centre
        if not np.isfinite(trunk).all():
            return None
        reach = np.nanmax(np.linalg.norm(keypoints - centre, axis=1))
        return _upright_crop(centre, trunk, max(SIDE_PER_REACH * reach, SIDE_PER_TRUNK * np.hypot(*trunk)))

    def estimate(self, crops: Sequence[tuple[np.ndarray, Crop]]) -> list[Pose]:
        return self._session.map(self._estimate_batch, crops)

    def _estimate_batch(self, crops: Sequence[tuple[np.ndarray, Crop]]) -> list[Pose]:
        outputs = self._session.run(np.stack([crop.cut(image, INPUT_SIZE) for image, crop in crops]))
        return [_decode(image, crop, *parts) for (image, crop), *parts in zip(crops, *outputs, strict=True)]


def _upright_crop(centre: np.ndarray, up: np.ndarray, side: float) -> Crop:
    return Crop(centre, max(float(side), 1.0), float(np.arctan2(up[0], -up[1])))


def _decode(
    image: np.ndarray,
    crop: Crop,
    landmarks: np.ndarray,
    flag: np.ndarray,
    windows: np.ndarray,
    centres: np.ndarray,
    metric: np.ndarray,
    features: np.ndarray,
) -> Pose:
    landmarks = landmarks.reshape(-1, 5).astype(float)  # x, y, z, visibility logit, presence logit
    points = landmarks[:, :2] / INPUT_SIZE
    peaks = find_peaks(points[COCO_LANDMARKS], windows, centres)
    keypoints = crop.to_image(peaks.points)
    shown = crop.shown(image).contains(keypoints)
    evidence = peaks.height * shown

    monocular = metric.reshape(-1, 3)[COCO_LANDMARKS].astype(float)
    monocular[:, :2] = monocular[:, :2] @ crop.rotation.T
    centre, top = crop.to_image(points[CIRCLE_LANDMARKS])
    return Pose(
        keypoints=keypoints,
        sigma=_sigma(peaks, shown, crop),
        evidence=evidence,
        score=_score(float(flag[0]), evidence, shown),
        monocular=monocular - pelvis(monocular),
        crop=_upright_crop(centre, top - centre, SIDE_PER_RADIUS * np.hypot(*(top - centre))),
        features=features.astype(float),
    )


def _score(flag: float, evidence: np.ndarray, shown: np.ndarray) -> float:
    """The network's own flag stays near 1 on a lone leg or a chair, where the heatmaps are flat.

    This is a logistic regression, fitted on right and wrong poses in COCO photographs.
    """
    clarity = evidence.sum() / (shown.sum() + 1)
    return float(expit(0.3 * logit(np.clip(flag, 1e-4, 1 - 1e-4)) + 19.0 * clarity - 9.6))


def _sigma(peaks: Peaks, shown: np.ndarray, crop: Crop) -> np.ndarray:
    """The heatmap's spread tells a hidden joint far better than the network's own visibility does."""
    share = SIGMA_FLOOR + SIGMA_CLEAR * np.exp(SIGMA_GROWTH * (peaks.spread - 1))
    return crop.side * np.where(shown, share, SIGMA_INVENTED)
