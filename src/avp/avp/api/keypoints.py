"""A user's own 2d keypoints: an array of them, or a network that finds them."""

from collections.abc import Generator, Iterator, Sequence
from functools import partial
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from avp.errors import InputError
from avp.geometry.camera import Camera
from avp.geometry.skeleton import JOINT_COUNT
from avp.perception.crops import Crop
from avp.perception.detections import Detections
from avp.perception.keypoints import Pose
from avp.perception.view import LOWEST_SCORE
from avp.recordings.openpose import check_range, to_detections
from avp.recordings.recording import Index, LazyFrame, Recording, Stream, from_streams

_USUAL_SCORE = 0.8  # of a keypoint that comes with none; typical of a joint that OpenPose sees clearly
_SAMPLED_FRAMES = 30  # to check the pixels' range
_SIDE_PER_SPAN = 1.25  # of a crop, to the longer side of its person's joints


class Network(Protocol):
    def find_people(self, image: np.ndarray) -> ArrayLike:
        """(people, 17, 3) x, y and a score from 0 to 1, in a (height, width, 3) uint8 RGB image.

        The joints are COCO's, in pixels, and NaN where missing. The score may be left out.
        """


def from_keypoints(keypoints: ArrayLike, cameras: Sequence[Camera], fps: float) -> Recording:
    """A recording of (frames, cameras, people, 17, 3) x, y and score, in pixels; NaN where missing.

    People are in no order. Their axis may be left out for one person, and so may the score.
    """
    table, names = _as_array(keypoints), [camera.name for camera in cameras]
    if not names or len(set(names)) < len(names):
        raise InputError(f"Cameras are needed, each with a name of its own. These have {names}.")
    if table.ndim not in (4, 5) or table.shape[1] != len(cameras) or not len(table):
        raise InputError(
            f"The keypoints have the shape {table.shape}. "
            f"With these cameras it must be (frames, {len(cameras)}, people, 17, 3)."
        )
    if not 0 < fps < np.inf:
        raise InputError(f"fps must be a positive number, not {fps}.")
    table = table if table.ndim == 5 else table[:, :, None]
    streams = [_stream(table[:, index], camera, fps) for index, camera in enumerate(cameras)]
    return from_streams(streams, 1, False, ())


def _stream(table: np.ndarray, camera: Camera, fps: float) -> Stream:
    sample = _scored(table[:: len(table) // _SAMPLED_FRAMES + 1]).reshape(-1, JOINT_COUNT, 3)
    check_range(list(sample), camera, f"Camera {camera.name}")
    stamps = np.arange(len(table)) / fps

    def frames() -> Generator[LazyFrame, None, None]:
        return ((float(stamp), partial(detections_of, table[row])) for row, stamp in enumerate(stamps))

    def index() -> Index:
        return Index(stamps, lambda rows: partial(_each_of, table[list(rows)]), ())

    return Stream(camera, len(table), fps, frames, index=index)


def _each_of(table: np.ndarray) -> Iterator[Detections]:
    return map(detections_of, table)


def detections_of(keypoints: ArrayLike) -> Detections:
    """From one image's (people, 17, 3), or (people, 17, 2)."""
    people = _as_array(keypoints)
    if not people.size:
        return Detections.nobody()
    if people.ndim != 3:
        raise InputError(f"An image's keypoints must have the shape (people, 17, 3), not {people.shape}.")
    return to_detections(_scored(people))


def _as_array(keypoints: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(keypoints)
    except ValueError as error:
        raise InputError("The keypoints' lists differ in length. Fill them up with NaN.") from error
    if array.dtype.kind not in "fiu":
        raise InputError(f"The keypoints must be an array of numbers, not {type(keypoints).__name__}.")
    return array


def _scored(people: np.ndarray) -> np.ndarray:
    if people.shape[-2:] not in ((JOINT_COUNT, 2), (JOINT_COUNT, 3)):
        raise InputError(
            f"A person's keypoints have the shape {people.shape[-2:]}. It must be (17, 3): "
            "x, y and score for each of avp.JOINT_NAMES. The score may be left out."
        )
    scored = np.full((*people.shape[:-1], 3), _USUAL_SCORE)
    scored[..., : people.shape[-1]] = people
    return scored


class NetworkStage:
    """A `Network` as one of perception's own, which adds each person's appearance."""

    device = "user"

    def __init__(self, network: Network) -> None:
        if not hasattr(network, "find_people"):
            raise InputError(f"A model is a name, a file or has find_people(image). This is {network!r}.")
        self._network = network

    def find_poses(self, images: Sequence[np.ndarray]) -> list[list[Pose]]:
        found = (detections_of(self._network.find_people(image)) for image in images)
        return [list(map(_pose, each.keypoints, each.sigma, each.scores)) for each in found]


def _pose(keypoints: np.ndarray, sigma: np.ndarray, score: float) -> Pose:
    seen = np.isfinite(sigma)
    low, high = keypoints[seen].min(axis=0), keypoints[seen].max(axis=0)
    crop = Crop((low + high) / 2, max(_SIDE_PER_SPAN * float((high - low).max()), 1.0))
    return Pose(
        keypoints=np.where(seen[:, None], keypoints, crop.centre),  # a missing joint could be anywhere
        sigma=np.where(seen, sigma, crop.side),
        evidence=seen.astype(float),
        score=max(float(score), LOWEST_SCORE),  # the network has decided that this is a person
        monocular=None,
        crop=crop,
    )
