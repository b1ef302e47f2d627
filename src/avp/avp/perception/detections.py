"""What perception found in one image."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from avp.geometry.skeleton import JOINT_COUNT


@dataclass(frozen=True, eq=False)
class Scenery:
    """Corners of the room in one image. Each keeps its id for as long as its camera follows it."""

    ids: np.ndarray  # (M,) int64, each once
    pixels: np.ndarray  # (M, 2), finite


@dataclass(frozen=True, eq=False)
class Detections:
    """N people in one image, in no order and with no identity. All arrays are float64."""

    keypoints: np.ndarray  # (N, 17, 2) px in the image as it came, with its distortion; NaN where missing
    sigma: np.ndarray  # (N, 17) px, the standard deviation along each axis; inf where missing
    scores: np.ndarray  # (N,) from 0 to 1: is this a person?
    #: (N, 17, 3) m about the pelvis: x right, y down, z along the line of sight to the person.
    monocular: np.ndarray | None = None
    #: (N, D) features, at most 1 long, whose Euclidean distance is small for the same person.
    #: A grey image's are negative: two whose dot product is below zero cannot be compared.
    appearance: np.ndarray | None = None
    #: (N, F) of the keypoint network's last feature map. They mean something else for each network.
    features: np.ndarray | None = None
    scenery: Scenery | None = None  # from a camera that moves

    @classmethod
    def nobody(cls) -> Detections:
        return cls(np.zeros((0, JOINT_COUNT, 2)), np.zeros((0, JOINT_COUNT)), np.zeros(0))

    def __len__(self) -> int:
        return len(self.keypoints)
