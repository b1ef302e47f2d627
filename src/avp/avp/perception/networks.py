"""Opens the networks that the user named."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from avp.errors import InputError, unknown_name
from avp.inference.catalog import KEYPOINT_MODELS
from avp.inference.session import candidate_devices
from avp.perception.blazepose import BlazePose
from avp.perception.crops import Box, Crop
from avp.perception.detector import PersonDetector
from avp.perception.keypoints import KeypointNetwork, Pose

DETECTOR = "ssd"  # the listed one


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


def check_networks(model: str | Path, detector: str | Path | None) -> None:
    """Refuse an unknown name or a missing file, without loading anything."""
    _user_path("model", model, KEYPOINT_MODELS)
    _user_path("detector", detector or DETECTOR, [DETECTOR])


def open_networks(
    model: str | Path, detector: str | Path | None, device: str, threads: int | None
) -> TwoStages | OneStage:
    """`model` is a listed name, or an RTMPose or RTMO file. `detector` is a YOLOX file; None is the SSD."""
    model_path = _user_path("model", model, KEYPOINT_MODELS)
    detector_path = _user_path("detector", detector or DETECTOR, [DETECTOR])
    candidate_devices(device)  # refuses a bad one before any download
    keypoints: KeypointNetwork
    if not model_path:
        keypoints = BlazePose(str(model), device, threads)
    else:
        # These need onnx, which is slow to import.
        from avp.inference.user_files import UserFile
        from avp.perception.rtmo import Rtmo
        from avp.perception.rtmpose import RtmPose

        file = UserFile(model_path)
        if network := RtmPose.recognise(file):
            keypoints = RtmPose(network, device, threads)
        elif network := Rtmo.recognise(file):
            if detector:
                raise InputError(f"{model_path} is RTMO, which finds people itself. Leave the detector out.")
            return Rtmo(network, device, threads)
        else:
            raise InputError(
                f"{model_path} is neither RTMPose nor RTMO, with 17, 26 or 133 joints. {file.describe()} "
                "A YOLOX file is given as the detector."
            )
    return TwoStages(_open_detector(detector_path, keypoints.device, threads), keypoints)


def _open_detector(path: Path | None, device: str, threads: int | None) -> Detector:
    if not path:
        return PersonDetector(device, threads)
    from avp.inference.user_files import UserFile
    from avp.perception.yolox import Yolox

    file = UserFile(path)
    if network := Yolox.recognise(file):
        return Yolox(network, device, threads)
    raise InputError(f"{path} is not YOLOX. {file.describe()} RTMPose and RTMO are given as the model.")


def _user_path(kind: str, choice: str | Path, names: Sequence[str]) -> Path | None:
    """The file that `choice` stands for, or None if it is a listed name."""
    if str(choice) in names:
        return None
    path = Path(choice).expanduser()
    if path.is_file():
        return path
    if path.is_dir():
        raise InputError(f"The {kind} {path} is a folder. Name the .onnx or .zip file.")
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"The {kind} file {path} does not exist.")
    raise unknown_name(kind, str(choice), [*names, "a file's path"])
