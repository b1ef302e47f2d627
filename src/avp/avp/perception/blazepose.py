"""BlazePose GHUM (Bazarevsky et al., 2020): 2d joints, heatmaps and monocular 3d from a crop about the hips."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from avp.geometry.skeleton import JOINT_COUNT, neck, pelvis
from avp.inference.catalog import MODELS
from avp.inference.download import fetch
from avp.inference.session import Session
from avp.perception.crops import Crop
from avp.perception.keypoints import Pose

INPUT_SIZE = 256  # px
HEATMAP_SIZE = 64  # cells
COCO_LANDMARKS = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
CENTRE_LANDMARK, TOP_LANDMARK = 33, 34  # the middle and the top of a circle around the body
SIDE_PER_RADIUS = 2.5  # the crop that the network was trained on, against that circle
SIDE_PER_BOX = 1.45  # the same, against the longer side of a standing person's box
WINDOW = np.arange(-3, 4)  # heatmap cells about a regressed joint that refine it


class BlazePose:
    """A `KeypointNetwork`."""

    def __init__(self, model: str, device: str, threads: int | None) -> None:
        self._session = Session(fetch(MODELS[model]), INPUT_SIZE, device, threads)
        self.device = self._session.device

    def crop_for_box(self, low: np.ndarray, high: np.ndarray) -> Crop:
        return Crop((low + high) / 2, SIDE_PER_BOX * float((high - low).max()))

    def crop_for_keypoints(self, keypoints: np.ndarray) -> Crop | None:
        centre = pelvis(keypoints)
        up = neck(keypoints) - centre
        if not np.isfinite(up).all():
            return None
        radius = 1.15 * np.nanmax(np.linalg.norm(keypoints - centre, axis=1))
        return _upright_crop(centre, up, radius)

    def estimate(self, crops: Sequence[tuple[np.ndarray, Crop]]) -> list[Pose]:
        return self._session.map(self._estimate_batch, crops)

    def _estimate_batch(self, crops: Sequence[tuple[np.ndarray, Crop]]) -> list[Pose]:
        outputs = self._session.run(np.stack([crop.cut(image, INPUT_SIZE) for image, crop in crops]))
        return [_decode(image, crop, *parts) for (image, crop), *parts in zip(crops, *outputs, strict=True)]


def _upright_crop(centre: np.ndarray, up: np.ndarray, radius: float) -> Crop:
    return Crop(centre, SIDE_PER_RADIUS * float(radius), float(np.arctan2(up[0], -up[1])))


def _decode(
    image: np.ndarray,
    crop: Crop,
    landmarks: np.ndarray,
    score: np.ndarray,
    heatmaps: np.ndarray,
    metric: np.ndarray,
) -> Pose:
    landmarks = landmarks.reshape(-1, 5).astype(float)  # x, y, z, visibility logit, presence logit
    points = landmarks[:, :2] / INPUT_SIZE
    refined, peak, spread = _refine(points[COCO_LANDMARKS], heatmaps[COCO_LANDMARKS])
    keypoints = crop.to_image(refined)
    inside = ((keypoints >= 0) & (keypoints < image.shape[1::-1])).all(axis=1)
    evidence = peak * inside
    sigma = crop.side * 0.008 * np.exp(2.5 * (1 - evidence) ** 2)

    monocular = metric.reshape(-1, 3)[COCO_LANDMARKS].astype(float)
    monocular[:, :2] = monocular[:, :2] @ crop.rotation.T
    centre, top = crop.to_image(points[[CENTRE_LANDMARK, TOP_LANDMARK]])
    best_crop = _upright_crop(centre, top - centre, float(np.linalg.norm(top - centre)))
    return Pose(keypoints, sigma, evidence, float(score[0]), monocular - pelvis(monocular), best_crop)


def _refine(points: np.ndarray, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    cells = np.floor(points * HEATMAP_SIZE).astype(int)[..., None] + WINDOW  # (17, 2, 7)
    x, y = np.clip(cells, 0, HEATMAP_SIZE - 1).transpose(1, 0, 2)
    heat = (
        expit(logits[np.arange(JOINT_COUNT)[:, None, None], y[:, :, None], x[:, None, :]].astype(float))
        + 1e-9
    )
    peak = heat.max(axis=(1, 2))
    weights = np.stack([heat.sum(axis=1), heat.sum(axis=2)], axis=1) / heat.sum(axis=(1, 2))[:, None, None]
    centroid = (weights * cells).sum(axis=-1)
    spread = np.sqrt((weights * (cells - centroid[..., None]) ** 2).sum(axis=(1, 2)) / 2)
    return np.where(peak[:, None] > 0.5, centroid / HEATMAP_SIZE, points), peak, spread
