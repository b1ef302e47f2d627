"""Opens the networks that the user named."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from avp.errors import unknown_name
from avp.inference.catalog import KEYPOINT_MODELS
from avp.inference.session import candidate_devices
from avp.perception.blazepose import BlazePose
from avp.perception.crops import Box, Crop
from avp.perception.detector import PersonDetector
from avp.perception.keypoints import KeypointNetwork, Pose


class Detector(Protocol):
    def detect(self, tiles: Sequence[tuple[np.ndarray, Crop]]) -> list[list[Box]]:
        """For each upright tile of an image, its boxes in that image's pixels, best first."""


@dataclass(frozen=True)
class TwoStages:
    """A detector finds newcomers, and a keypoint network follows each of them in a crop."""

    detector: Detector
    keypoints: KeypointNetwork

    @property
    def device(self) -> str:
        return self.keypoints.device


class OneStage(Protocol):
    """A network that finds everyone's joints in one pass over the whole image."""

    device: str

    def find_poses(self, images: Sequence[np.ndarray]) -> list[list[Pose]]: ...


def open_networks(
    model: str | Path, detector: str | Path | None, device: str, threads: int | None
) -> TwoStages | OneStage:
    if model not in KEYPOINT_MODELS:
        raise unknown_name("model", str(model), KEYPOINT_MODELS)
    candidate_devices(device)  # refuses a bad one before any download
    keypoints = BlazePose(str(model), device, threads)
    return TwoStages(PersonDetector(keypoints.device, threads), keypoints)
