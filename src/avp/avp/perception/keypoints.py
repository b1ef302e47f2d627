"""What a keypoint network is, and what it gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from avp.perception.crops import Box, Crop


@dataclass(frozen=True, eq=False)
class Pose:
    """One person as a network saw them in one crop. Axes and units are those of `Detections`."""

    keypoints: np.ndarray  # (17, 2) px, all finite: hidden joints are guessed
    sigma: np.ndarray  # (17,) px
    evidence: np.ndarray  # (17,) from 0 to 1: how clearly the image shows each joint
    score: float  # is this one real person? Each network maps its own scores to the odds that `view` expects
    monocular: np.ndarray | None  # (17, 3) m, from a network that gives it
    crop: Crop  # the crop that would have suited this pose best
    features: np.ndarray | None = None


class KeypointNetwork(Protocol):
    """A top-down network: one person a crop."""

    device: str

    def crops_for_box(self, box: Box) -> list[Crop]:
        """Crops to try on a detector's box, the likeliest first."""

    def crop_for_keypoints(self, keypoints: np.ndarray) -> Crop | None:
        """The crop for a person expected at (17, 2) pixels; None if too many of them are NaN."""

    def estimate(self, crops: Sequence[tuple[np.ndarray, Crop]]) -> list[Pose]:
        """A pose for each crop of an image, even an empty one: its score tells."""
