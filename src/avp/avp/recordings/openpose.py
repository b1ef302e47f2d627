"""OpenPose's JSON files, one for each frame, as OpenPose, Pose2Sim and AlphaPose write them."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from avp.errors import InputError
from avp.geometry.camera import Camera
from avp.geometry.skeleton import FACE, JOINT_COUNT, JOINT_NAMES
from avp.perception.detections import Detections
from avp.recordings.numbered import numbered_stream
from avp.recordings.recording import Stream

_UPPER_BODY = "nose neck right_shoulder right_elbow right_wrist left_shoulder left_elbow left_wrist"
_LEGS = "right_hip right_knee right_ankle left_hip left_knee left_ankle"
_FACE = "right_eye left_eye right_ear left_ear"


def _indices(names: str) -> list[int]:
    return [names.split().index(name) for name in JOINT_NAMES]


BODY_25 = _indices(f"{_UPPER_BODY} mid_hip {_LEGS} {_FACE}")
_COCO_18 = _indices(f"{_UPPER_BODY} {_LEGS} {_FACE}")
_COCO_FIRST = list(range(JOINT_COUNT))  # COCO-17, BODY_25B, HALPE-26 and COCO-WholeBody all begin so
#: Where COCO's joints are, by the number of keypoints. BODY_25B has 25 too: see `_order_of_25`.
_ORDERS = {17: _COCO_FIRST, 18: _COCO_18, 25: BODY_25, 26: _COCO_FIRST, 133: _COCO_FIRST}

_MIN_SCORE = 0.05  # OpenPose's own threshold; other networks give a place to joints that they do not see
_MIN_JOINTS = 3  # fewer are a fragment, not a person
_MAX_BYTES = 5_000_000  # a hundred people with hands and faces take 0.5 MB
_SAMPLED_FILES = 30  # of each camera, to tell the joint order and to check the pixel range
_MARGIN = 0.1  # share of the image's size by which a confident joint may lie outside it
_MAX_OUTSIDE = 0.2  # share of confident joints beyond that margin

# Fitted, without labels, to how far each OpenPose keypoint lies from the other views' triangulation.
_SIGMA_FLOOR = 1.0  # px; the rounding of a heat map's peak
_SIGMA_SHARE = 0.035  # of the person's size, for each unit by which the score falls short of...
_PERFECT_SCORE = 1.1


def keypoint_sigma(scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Pixels of error to expect of (N, 17) scores, on people whose boxes have (N,) pixels of diagonal."""
    return _SIGMA_FLOOR + _SIGMA_SHARE * sizes[:, None] * (_PERFECT_SCORE - np.minimum(scores, 0.9))


def keypoint_streams(folders: Mapping[Camera, Mapping[int, Path]], fps: float) -> list[Stream]:
    everyone: list[np.ndarray] = []
    for camera, files in folders.items():
        paths = [files[number] for number in list(files)[:: -(-len(files) // _SAMPLED_FILES)]]
        sample = _read_people(paths[0])
        for path in paths[1:]:
            with suppress(InputError):  # a damaged file is reported when its turn comes
                sample += _read_people(path)
        check_range(sample, camera, paths[0].parent)
        everyone += sample
    read = partial(_read_detections, orders={**_ORDERS, 25: _order_of_25(everyone)})
    return [numbered_stream(camera, files, fps, read) for camera, files in folders.items()]


def _read_detections(path: Path, orders: Mapping[int, list[int]]) -> Detections:
    people = [person[orders[len(person)]] for person in _read_people(path)]
    return to_detections(np.reshape(people, (-1, JOINT_COUNT, 3)))


def to_detections(people: np.ndarray) -> Detections:
    """From (N, 17, 3) x, y and score, in COCO's order."""
    people = _marked(people)
    people = people[np.isfinite(people[..., 2]).sum(axis=1) >= _MIN_JOINTS]
    if not len(people):
        return Detections.nobody()
    keypoints, scores = np.ascontiguousarray(people[..., :2]), people[..., 2]
    sizes = np.linalg.norm(np.nanmax(keypoints, axis=1) - np.nanmin(keypoints, axis=1), axis=-1)
    sigma = np.where(np.isnan(scores), np.inf, keypoint_sigma(scores, sizes))
    return Detections(keypoints, sigma, np.nanmean(scores, axis=1).clip(0, 1))


def _read_people(path: Path) -> list[np.ndarray]:
    """Each person's (K, 3) x, y and score in the file's own order; NaN where missing."""
    problem = f"Cannot read the OpenPose file {path}"
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{problem}: it is larger than {_MAX_BYTES // 10**6} MB.")
    try:
        entries = json.loads(path.read_bytes())["people"]
        people = [np.array(entry["pose_keypoints_2d"], dtype=float).ravel() for entry in entries if entry]
    except KeyError as error:
        raise InputError(f"{problem}: {error} is missing.") from error
    except json.JSONDecodeError as error:
        raise InputError(f"{problem}: it is truncated or not JSON. {error}") from error
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"{problem}: {error}") from error
    for person in people:
        if person.size and person.size / 3 not in _ORDERS:
            raise InputError(
                f"{problem}: a person has {person.size / 3:g} keypoints (x, y, score). Known are 17 (COCO), "
                "18 (OpenPose's COCO), 25 (BODY_25, BODY_25B), 26 (HALPE) and 133 (COCO-WholeBody)."
            )
    return [_marked(person.reshape(-1, 3)) for person in people if person.size]


def _marked(joints: np.ndarray) -> np.ndarray:
    """Programs mark a missing joint with NaN, a low score or the place (0, 0)."""
    seen = np.isfinite(joints).all(axis=-1) & (joints[..., 2] >= _MIN_SCORE) & joints[..., :2].any(axis=-1)
    return np.where(seen[..., None], joints, np.nan)


def _order_of_25(people: Sequence[np.ndarray]) -> list[int]:
    """BODY_25 or BODY_25B: read in the wrong order, a face spreads over an arm or down to the ankles."""
    points = np.array([person[:, :2] for person in people if len(person) == 25]).reshape(-1, 25, 2)

    def face_size(order: list[int]) -> float:
        face = points[:, order[FACE]]
        distances = np.linalg.norm(face[:, :, None] - face[:, None], axis=-1)
        known = distances[distances > 0]
        return float(known.mean()) if known.size else np.inf

    return min(BODY_25, _COCO_FIRST, key=face_size)


def check_range(people: Sequence[np.ndarray], camera: Camera, folder: Path | str) -> None:
    """The files do not state their image's size, but keypoints can show that it is not the calibration's."""
    joints = np.concatenate([np.zeros((0, 3)), *people])
    pixels = joints[joints[:, 2] > 0.5, :2]
    if not len(pixels):
        return
    width, height = size = np.array([camera.intrinsics.width, camera.intrinsics.height])
    if np.abs(pixels).max() <= 1.5:
        raise InputError(f"{folder}: the keypoints are fractions of the image. Write them in pixels.")
    if (pixels > size * (1 + _MARGIN)).any(axis=1).mean() > _MAX_OUTSIDE:
        x, y = pixels.max(axis=0)
        raise InputError(
            f"{folder}: the keypoints reach x = {x:.0f}, y = {y:.0f}, and {camera.name} is calibrated for "
            f"{width}x{height}. They come from images of another size or rotation."
        )
