"""Keypoints with a network's kinds of error, made from the truth without rendering anything."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from avp.compiled import helper, kernel
from avp.fusion.observation import Observation
from avp.geometry.camera import Camera
from avp.geometry.skeleton import JOINT_COUNT, LIMB_JOINTS, MIRROR, Skeletons
from avp.perception.detections import Detections
from avp.recordings.prepared.room import Room
from avp.sim import luck
from avp.sim.keypoint_errors import EFFECTS, SAME_LIMB, USUAL_PERIOD, KeypointErrors
from avp.sim.luck import LOOK_SIZE, Luck
from avp.sim.viewing import Viewing

FEWEST_JOINTS = 5  # limb joints in plain sight, for a person to be found
_OWN_SHARE = 0.1  # of a keypoint's variance, at least, that other cameras do not share
_FOUND, _SWAPPED, _SIGMA, _ERROR_RATIO, _OUTLIERS, _ACROSS, _DEPTH, _LOOKS = range(len(EFFECTS))
_FIRST_LIMB_JOINT = LIMB_JOINTS.start
#: One record with the numbers of a KeypointErrors, or of its Extras, as compiled code can take them.
Packed = Any


class ModelledDetector:
    def __init__(self, seed: int = 0, errors: KeypointErrors | None = None, room: Room | None = None) -> None:
        """`room` hides people as they hide each other."""
        errors = errors or KeypointErrors()
        self._errors, self._room = errors, room
        self._packed, self._extras = _packed(errors), errors.extras and _packed(errors.extras)
        self._luck, self._random = Luck(errors, np.random.default_rng(seed)), np.random.default_rng([seed, 1])
        share = errors.limb_share
        self._limb_mixing = np.linalg.cholesky(share * SAME_LIMB + (1 - share) * np.eye(JOINT_COUNT))
        self._traits: dict[int, np.ndarray] = {}  # by person: each joint's offset, then their looks
        self._last: dict[str, tuple[float, list[int]]] = {}  # by camera: its stamp, and whom it found

    def observe(self, cameras: Sequence[Camera], truth: Skeletons) -> list[Observation]:
        return [Observation(truth.stamp, camera, self.detect(camera, truth)) for camera in cameras]

    def detect(self, camera: Camera, truth: Skeletons) -> Detections:
        errors, ids = self._errors, truth.ids.tolist()
        traits = np.array([self._traits_of(person) for person in ids]).reshape(
            -1, 3 * JOINT_COUNT + LOOK_SIZE
        )
        viewing = Viewing.of(camera, _displaced(truth.joints, traits, errors.shared_sigma), self._room)
        trends, drawn = viewing.conditions @ errors.trends, self._luck.draw(camera.name, truth, viewing.pose)

        then, before = self._last.get(camera.name, (-math.inf, []))
        pace = min(max(abs(truth.stamp - then) / USUAL_PERIOD, 1e-3), 1e3)
        lost_odds = min(errors.refound + math.log(pace), 0.0) if errors.refound else 0.0
        odds = np.array([0.0 if person in before else lost_odds for person in ids])
        found, order, keypoints, sigma = _detect(
            self._packed, viewing.pixels, viewing.scale, viewing.seen, trends, drawn, odds, self._limb_mixing
        )
        self._last[camera.name] = truth.stamp, [ids[row] for row in found.tolist()]
        if self._extras is None:
            return Detections(keypoints, sigma, np.ones(len(found)))
        extras = _describe(self._extras, found, order, viewing.pose, viewing.steepness, trends, drawn, traits)
        return Detections(keypoints, sigma, np.ones(len(found)), *extras)

    def _traits_of(self, person: int) -> np.ndarray:
        if person not in self._traits:
            self._traits[person] = self._random.standard_normal(3 * JOINT_COUNT + LOOK_SIZE)
        return self._traits[person]


def _packed(values: object) -> Packed:
    numbers = {
        name: value
        for name, value in vars(values).items()
        if isinstance(value, (int, float)) and name != "reach"
    }
    return np.array([tuple(numbers.values())], [(name, float) for name in numbers])


@kernel
def _displaced(joints: np.ndarray, traits: np.ndarray, sigma: float) -> np.ndarray:
    """Where all cameras take the joints to be. The offsets turn with the hips."""
    displaced = np.empty(joints.shape)
    for person in range(len(joints)):
        left = joints[person, 11] - joints[person, 12]
        heading = math.atan2(-left[0], left[1])
        cosine, sine = math.cos(heading), math.sin(heading)
        for joint in range(JOINT_COUNT):
            x, y, z = traits[person, 3 * joint], traits[person, 3 * joint + 1], traits[person, 3 * joint + 2]
            for axis, offset in enumerate((cosine * x - sine * y, sine * x + cosine * y, z)):
                displaced[person, joint, axis] = joints[person, joint, axis] + sigma * offset
    return displaced


@kernel
def _detect(
    packed: Packed,
    pixels: np.ndarray,
    scales: np.ndarray,
    seen: np.ndarray,
    trends: np.ndarray,
    drawn: np.ndarray,
    odds: np.ndarray,
    mixing: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Who is found, shuffled; the order in which their joints are reported; their pixels and sigma."""
    errors, count = packed[0], 0
    found, orders = np.empty(len(pixels), np.int64), np.empty((len(pixels), JOINT_COUNT), np.int64)
    keypoints, sigmas = np.full(pixels.shape, np.nan), np.full(scales.shape, np.inf)
    ranks, done = drawn[:, luck.OF_POSE, luck.ORDER], np.zeros(len(pixels), np.bool_)
    for _ in range(len(pixels)):
        person = -1
        for other in range(len(pixels)):
            if not done[other] and (person < 0 or ranks[other] < ranks[person]):
                person = other
        done[person] = True
        trend, numbers, of_pose = trends[person], drawn[person], drawn[person, luck.OF_POSE]
        plain = 0
        for joint in range(_FIRST_LIMB_JOINT, JOINT_COUNT):
            plain += seen[person, joint] and not _happens(numbers[luck.MISSING, joint], errors.missing, 0.0)
        finding = _mean(trend, _FOUND) + odds[person]
        if plain < FEWEST_JOINTS or not _happens(of_pose[luck.FINDING], errors.found, finding):
            continue
        swapped = _happens(of_pose[luck.SWAP], errors.swapped, _mean(trend, _SWAPPED))
        for joint in range(JOINT_COUNT):
            place = orders[count, joint] = MIRROR[joint] if swapped else joint
            shown = math.isfinite(pixels[person, joint, 0]) if errors.guesses else seen[person, joint]
            if shown and not _happens(numbers[luck.MISSING, joint], errors.missing, 0.0):
                x, y, sigma = _keypoint_error(errors, joint, trend[joint], numbers, mixing[joint])
                keypoints[count, place, 0] = pixels[person, joint, 0] + x * scales[person, joint]
                keypoints[count, place, 1] = pixels[person, joint, 1] + y * scales[person, joint]
                sigmas[count, place] = sigma * scales[person, joint]
        found[count] = person
        count += 1
    return found[:count], orders[:count], keypoints[:count], sigmas[:count]


@helper
def _keypoint_error(
    errors: Packed, joint: int, trend: np.ndarray, numbers: np.ndarray, mixing: np.ndarray
) -> tuple[float, float, float]:
    """In metres: along the image's x and y, and the sigma that is reported."""
    x = y = far_off = 0.0
    for other in range(joint + 1):
        x, y = x + mixing[other] * numbers[luck.X, other], y + mixing[other] * numbers[luck.Y, other]
        far_off += mixing[other] * numbers[luck.FAR_OFF, other]
    of_pose = errors.pose_spread * numbers[luck.OF_POSE, luck.TROUBLE]
    doubt = errors.sigma_spread * numbers[luck.DOUBT, joint] + of_pose
    sigma = errors.sigma * math.exp(trend[_SIGMA] + doubt)
    surprise = errors.error_slope * doubt + errors.error_spread * numbers[luck.SURPRISE, joint]
    variance = (sigma * errors.error_ratio * math.exp(trend[_ERROR_RATIO] + surprise)) ** 2
    true_sigma = math.sqrt(max(variance - errors.shared_sigma**2, _OWN_SHARE * variance))
    if _happens(far_off, errors.outliers, trend[_OUTLIERS] + errors.outlier_slope * of_pose):
        true_sigma = errors.outlier_sigma
    return x * true_sigma, y * true_sigma, sigma


@kernel
def _describe(
    packed: Packed,
    found: np.ndarray,
    orders: np.ndarray,
    poses: np.ndarray,
    steepness: np.ndarray,
    trends: np.ndarray,
    drawn: np.ndarray,
    traits: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The monocular 3d and the appearance of those who were found."""
    extras = packed[0]
    monocular, appearance = np.empty((len(found), JOINT_COUNT, 3)), np.empty((len(found), LOOK_SIZE))
    for row, person in enumerate(found):
        trend, numbers, of_pose, pose = (
            trends[person],
            drawn[person],
            drawn[person, luck.OF_POSE],
            monocular[row],
        )
        lean = (
            extras.lean + extras.steep_lean * steepness[person] + extras.lean_spread * of_pose[luck.LEANING]
        )
        for joint in range(JOINT_COUNT):
            x, y, z = poses[person, joint, 0], poses[person, joint, 1], poses[person, joint, 2]
            across = extras.across * math.exp(trend[joint, _ACROSS])
            depth = extras.depth * math.exp(trend[joint, _DEPTH])
            place = orders[row, joint]
            pose[place, 0] = extras.width_gain * x + across * numbers[luck.ACROSS, joint]
            pose[place, 1] = extras.width_gain * y + across * numbers[luck.DOWN, joint]
            pose[place, 2] = extras.depth_gain * z + depth * numbers[luck.DEPTH, joint] + lean * y
        for axis in range(3):
            middle = (pose[11, axis] + pose[12, axis]) / 2
            for joint in range(JOINT_COUNT):
                pose[joint, axis] -= middle

        change, looks = of_pose[luck.LOOK : luck.LOOK + LOOK_SIZE], appearance[row]
        distance = extras.looks * math.exp(_mean(trend, _LOOKS) + extras.looks_spread * of_pose[luck.CHANGE])
        distance /= _length(change)
        for index in range(LOOK_SIZE):
            usual = traits[person, 3 * JOINT_COUNT + index] * extras.looks_apart / math.sqrt(2 * LOOK_SIZE)
            looks[index] = usual + distance * change[index]
        size = max(_length(looks), 1.0)
        for index in range(LOOK_SIZE):
            looks[index] /= size
    return monocular, appearance


@helper
def _happens(normal: float, usual: float, log_odds: float) -> bool:
    """With the chance `usual`, after `log_odds` have been added to its own."""
    raised = usual * math.exp(log_odds)
    return math.erfc(-normal / math.sqrt(2)) / 2 < raised / (raised + 1 - usual)


@helper
def _mean(trend: np.ndarray, effect: int) -> float:
    total = 0.0
    for joint in range(JOINT_COUNT):
        total += trend[joint, effect]
    return total / JOINT_COUNT


@helper
def _length(values: np.ndarray) -> float:
    total = 0.0
    for value in values:
        total += value**2
    return math.sqrt(total)
