"""Keypoints with a network's kinds of error, made from the truth without rendering anything."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri

from avp.fusion.observation import Observation
from avp.geometry.camera import Camera
from avp.geometry.skeleton import JOINT_COUNT, LIMB_JOINTS, MIRROR, Skeletons, pelvis
from avp.perception.detections import Detections
from avp.recordings.prepared.room import Room
from avp.sim.viewing import CONDITIONS, Viewing

#: What changes with a joint's conditions: the logarithm of a size, or of a chance's odds.
EFFECTS = ("found", "swapped", "sigma", "error_ratio", "outliers", "across", "depth", "looks")
FEWEST_JOINTS = 5  # limb joints in plain sight, for a person to be found
_LOOK_SIZE = 8  # numbers in an appearance; few, so that some people happen to look alike
# Each joint's limb: the head, the trunk, an arm or a leg.
_LIMB = np.array([0, 0, 0, 0, 0, 1, 1, 2, 3, 2, 3, 1, 1, 4, 5, 4, 5])
SAME_LIMB = _LIMB[:, None] == _LIMB
_OWN_SHARE = 0.1  # of a keypoint's variance, at least, that other cameras do not share


@dataclass(frozen=True)
class Extras:
    """The errors of monocular 3d and of appearance."""

    width_gain: float  # by which a pose is scaled across the line of sight
    depth_gain: float  # and along it
    lean: float  # m of depth for each metre down the pose, from a level camera
    steep_lean: float  # added from straight above
    lean_spread: float  # from pose to pose
    across: float  # m of noise
    depth: float  # m of noise
    looks: float  # distance from one view's appearance to the person's mean
    looks_spread: float  # of its logarithm
    looks_apart: float  # distance between two people's means


@dataclass(frozen=True, eq=False)
class KeypointErrors:
    """The defaults are about OpenPose's, judged by how its views of real people disagree."""

    sigma: float = 0.022  # m, of a typical joint
    sigma_spread: float = 0.35  # of its logarithm; the detector reports each joint's sigma
    lasting_share: float = 0.8  # of the variance, which stays from frame to frame in one camera
    memory: float = 0.8  # s for which it stays
    outliers: float = 0.015  # share of joints that are far off without warning
    outlier_sigma: float = 0.2  # m
    missing: float = 0.04  # share of joints
    swapped: float = 0.02  # share of poses

    found: float = 1.0  # share of people
    guesses: bool = False  # whether it reports the joints that it cannot see
    pose_spread: float = 0.0  # as `sigma_spread`, for all of a pose's joints at once
    error_ratio: float = 1.0  # of the true sigma to the reported one
    error_slope: float = 0.0  # of that ratio's logarithm, against what the two spreads added
    error_spread: float = 0.0  # of that logarithm
    outlier_slope: float = 0.0  # of an outlier's log odds, against what `pose_spread` added
    shared_sigma: float = 0.0  # m by which all cameras misplace a joint alike
    limb_share: float = 0.0  # of a keypoint's variance, that the rest of its limb shares
    extras: Extras | None = None
    #: (CONDITIONS, EFFECTS). The values above hold where all conditions are 0.
    trends: np.ndarray = field(default_factory=lambda: np.zeros((len(CONDITIONS), len(EFFECTS))))


class ModelledDetector:
    def __init__(self, seed: int = 0, errors: KeypointErrors | None = None, room: Room | None = None) -> None:
        """`room` hides people as they hide each other."""
        self._errors, self._room = errors or KeypointErrors(), room
        # Two streams, so that how the keypoints scatter is the same whatever else is modelled.
        self._random, self._more_random = np.random.default_rng(seed), np.random.default_rng([seed, 1])
        share = self._errors.limb_share
        self._limb_mixing = np.linalg.cholesky(share * SAME_LIMB + (1 - share) * np.eye(JOINT_COUNT))
        self._scatter = _Lasting(self._random, (JOINT_COUNT, 3), self._errors.memory)
        self._luck = _Lasting(self._more_random, (3,), self._errors.memory)
        self._offsets = _Lasting(self._more_random, (JOINT_COUNT, 3), np.inf)
        self._looks = _Lasting(self._more_random, (_LOOK_SIZE,), np.inf)

    def observe(self, cameras: Sequence[Camera], truth: Skeletons) -> list[Observation]:
        return [Observation(truth.stamp, camera, self.detect(camera, truth)) for camera in cameras]

    def detect(self, camera: Camera, truth: Skeletons) -> Detections:
        errors, random, shape = self._errors, self._random, (len(truth), JOINT_COUNT)
        joints = truth.joints + errors.shared_sigma * self._offsets.of("", truth)
        viewing = Viewing.of(camera, joints, self._room)
        trend = dict(zip(EFFECTS, np.moveaxis(viewing.conditions @ errors.trends, -1, 0), strict=True))
        finding, trouble, leaning = self._luck.of(camera.name, truth).T
        keypoints, sigma = self._keypoints(viewing, trend, self._scatter.of(camera.name, truth), trouble)

        kept = random.random(shape) >= errors.missing
        seen = viewing.seen & kept
        reported = kept & np.isfinite(keypoints[..., 0]) if errors.guesses else seen
        keypoints[~reported], sigma[~reported] = np.nan, np.inf
        swapped = random.random(len(truth)) < _chance(errors.swapped, trend["swapped"].mean(axis=1))
        keypoints[swapped], sigma[swapped] = keypoints[swapped][:, MIRROR], sigma[swapped][:, MIRROR]
        noticed = ndtr(finding) <= _chance(errors.found, trend["found"].mean(axis=1))
        found = random.permutation(
            np.flatnonzero(noticed & (seen[:, LIMB_JOINTS].sum(axis=1) >= FEWEST_JOINTS))
        )
        if errors.extras is None:
            return Detections(keypoints[found], sigma[found], np.ones(len(found)))

        monocular = self._monocular(errors.extras, viewing, trend, leaning)
        monocular[swapped] = monocular[swapped][:, MIRROR]
        appearance = self._appearance(errors.extras, truth, trend["looks"].mean(axis=1))
        return Detections(
            keypoints[found], sigma[found], np.ones(len(found)), monocular[found], appearance[found]
        )

    def _keypoints(
        self, viewing: Viewing, trend: dict[str, np.ndarray], lasting: np.ndarray, trouble: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Every joint's pixel and reported sigma."""
        errors, random, shape = self._errors, self._random, viewing.scale.shape
        noise = np.sqrt(errors.lasting_share) * lasting[..., :2]
        noise += np.sqrt(1 - errors.lasting_share) * random.standard_normal((*shape, 2))
        noise = self._limb_mixing @ noise
        of_pose = errors.pose_spread * trouble[:, None]
        doubt = errors.sigma_spread * lasting[..., 2] + of_pose
        sigma = errors.sigma * np.exp(trend["sigma"] + doubt)

        surprise = errors.error_slope * doubt + errors.error_spread * self._more_random.standard_normal(shape)
        variance = (sigma * errors.error_ratio * np.exp(trend["error_ratio"] + surprise)) ** 2
        true_sigma = np.sqrt(np.maximum(variance - errors.shared_sigma**2, _OWN_SHARE * variance))
        far_off = ndtr(ndtri(random.random(shape)) @ self._limb_mixing.T) < _chance(
            errors.outliers, trend["outliers"] + errors.outlier_slope * of_pose
        )
        true_sigma[far_off] = errors.outlier_sigma
        return viewing.pixels + noise * (true_sigma * viewing.scale)[..., None], sigma * viewing.scale

    def _monocular(
        self, extras: Extras, viewing: Viewing, trend: dict[str, np.ndarray], leaning: np.ndarray
    ) -> np.ndarray:
        across, depth = extras.across * np.exp(trend["across"]), extras.depth * np.exp(trend["depth"])
        pose = viewing.pose * [extras.width_gain, extras.width_gain, extras.depth_gain]
        pose += np.stack([across, across, depth], axis=-1) * self._more_random.standard_normal(pose.shape)
        lean = extras.lean + extras.steep_lean * viewing.steepness + extras.lean_spread * leaning
        pose[..., 2] += lean[:, None] * viewing.pose[..., 1]
        return pose - pelvis(pose)[:, None]

    def _appearance(self, extras: Extras, truth: Skeletons, trend: np.ndarray) -> np.ndarray:
        normal = self._more_random.standard_normal
        distance = extras.looks * np.exp(trend + extras.looks_spread * normal(len(truth)))
        change = normal((len(truth), _LOOK_SIZE))
        looks = self._looks.of("", truth) * extras.looks_apart / np.sqrt(2 * _LOOK_SIZE)
        looks += change * (distance / np.linalg.norm(change, axis=-1))[:, None]
        return looks / np.maximum(np.linalg.norm(looks, axis=-1, keepdims=True), 1.0)


class _Lasting:
    """Standard normal numbers for each camera and person, which take `memory` seconds to change."""

    def __init__(self, random: np.random.Generator, shape: tuple[int, ...], memory: float) -> None:
        self._random, self._shape, self._memory = random, shape, memory
        self._latest: dict[tuple[str, int], tuple[float, np.ndarray]] = {}

    def of(self, camera: str, truth: Skeletons) -> np.ndarray:
        noise = self._random.standard_normal((len(truth), *self._shape))
        for row, person in enumerate(truth.ids.tolist()):
            if (camera, person) in self._latest:
                then, before = self._latest[camera, person]
                kept = math.exp(-abs(truth.stamp - then) / self._memory)
                noise[row] = kept * before + math.sqrt(1 - kept**2) * noise[row]
            self._latest[camera, person] = truth.stamp, noise[row]
        return noise


def _chance(usual: float, trend: np.ndarray) -> np.ndarray:
    return expit(logit(usual) + trend)
