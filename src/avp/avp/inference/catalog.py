"""The list of pretrained models, and the folder that they are kept in."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from platformdirs import user_cache_path


@dataclass(frozen=True)
class Model:
    """Another maker's TensorFlow Lite file: where it comes from, and how it is fed."""

    name: str
    role: str  # "detector" or "keypoints"
    description: str
    maker: str
    licence: str
    file: str  # its name in the model folder
    size: int  # bytes
    sha256: str
    npm_package: str
    npm_member: str  # the file of that package which holds the model
    npm_offset: int  # bytes before the model in that file
    url: str | None  # None where the maker serves this version through npm alone
    input_range: Sequence[float]  # the values that the network expects for black and for white
    outputs: Sequence[str]  # the tensors that we use; layers that feed only others are dropped


MODELS = {
    name: Model(name, **fields)
    for name, fields in json.loads((files("avp") / "data/models.json").read_text()).items()
}
KEYPOINT_MODELS = tuple(name for name, model in MODELS.items() if model.role == "keypoints")
DEFAULT_MODELS = ("ssd", "full")

# What is read of BlazePose's heatmaps. Converted files hold these: a change needs a new converter version.
COCO_LANDMARKS = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
HEATMAP_SIDE = 64  # cells
HEATMAP_WINDOW = range(-4, 5)  # cells about a landmark; a clear joint's blob has a deviation of about one
FEATURE_COUNT = 32  # that the last feature map is reduced to. Prepared data and policies depend on these too


def model_folder() -> Path:
    """`$AVP_MODELS`, or else a folder in the user's cache."""
    return Path(os.environ.get("AVP_MODELS") or user_cache_path("avp") / "models").expanduser()
