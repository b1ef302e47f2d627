"""One camera's keypoints against the reference, under a guess at what is really so with that camera."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from avp.geometry.camera import Camera
from avp.geometry.skeleton import LIMB_JOINTS
from avp.perception.detections import Detections
from avp.pipeline.check.reference import Reference
from avp.pipeline.survey import Survey
from avp.pipeline.survey_matching import FEWEST_JOINTS, LIMB_MIRROR, MOST_PEOPLE

#: A person's cost is the mean of log(1 + (sigmas / 2)^2) over their joints.
_IN_PLACE = 1.2  # up to this, 3 sigmas, a detection is where it should be
STRANGER = 3.5  # from this, 11 sigmas or about 25 cm, it is someone else
_JOINT_BIAS = 0.012  # m by which networks place a joint differently from different sides

#: The parts of a step: along and about the optical axes, and the logarithms of two kinds of scale.
SHIFT, TURN, FOCAL, RESOLUTION = [0, 1, 2], [3, 4, 5], [6], [7]


class Footage:
    """A camera's detections at each of a survey's T instants, as (T, people, 12, ...) on its plane z = 1."""

    def __init__(self, survey: Survey, name: str, camera: Camera) -> None:
        """`camera` is the calibration to read them by."""
        self.camera, nobody = camera, Detections.nobody()
        found = [
            next((view.detections for view in views if view.camera.name == name), None)
            for views in survey.instants
        ]
        self.taken = np.array([each is not None for each in found], bool)
        self.runs = np.repeat(np.arange(len(survey.runs)), [len(run) for run in survey.runs])
        views = [nobody, *(each or nobody for each in found)]
        keypoints = np.concatenate([each.keypoints for each in views])[:, LIMB_JOINTS]
        sigma = np.concatenate([each.sigma for each in views])[:, LIMB_JOINTS]
        instants = np.repeat(np.arange(-1, len(found)), [len(each) for each in views])
        whole = np.isfinite(sigma).sum(axis=1) >= FEWEST_JOINTS
        instants, keypoints, sigma = instants[whole], keypoints[whole], sigma[whole]
        slots = np.arange(len(instants)) - np.searchsorted(instants, instants)
        kept = slots < MOST_PEOPLE
        places = instants[kept], slots[kept]
        self.counts = np.bincount(places[0], minlength=len(found))
        shape = (len(found), self.counts.max(initial=1), len(LIMB_MIRROR))
        points, variance = np.full((*shape, 2), np.nan), np.full(shape, np.nan)
        points[places] = camera.intrinsics.normalize(keypoints[kept])
        variance[places] = (sigma[kept] / camera.intrinsics.focal) ** 2
        # Everyone twice, the second time with left and right exchanged.
        self.points = np.concatenate([points, points[:, :, LIMB_MIRROR]], axis=1)
        self.variance = np.concatenate([variance, variance[:, :, LIMB_MIRROR]], axis=1)


@dataclass(frozen=True, eq=False)
class Guess:
    """The camera's real pose, scales and timing."""

    rotation: np.ndarray
    position: np.ndarray
    focal: float = 1.0  # scale of the image about its principal point
    resolution: float = 1.0  # and about its corner
    lag: int = 0  # instants by which its frames come late

    def stepped(self, step: np.ndarray) -> Guess:
        focal, resolution = np.exp(step[FOCAL + RESOLUTION].clip(-1, 1))
        return Guess(
            self.rotation @ cv2.Rodrigues(step[TURN])[0],
            self.position + self.rotation @ step[SHIFT],
            self.focal * focal,
            self.resolution * resolution,
            self.lag,
        )


class Comparison:
    """Pairs each of the reference's M people with the nearest detection, whoever that was matched with."""

    def __init__(self, footage: Footage, reference: Reference, guess: Guess | None = None) -> None:
        self.footage, self.reference = footage, reference
        self.guess = guess = guess or Guess(footage.camera.rotation, footage.camera.position)
        K = footage.camera.intrinsics.K
        self._corner = K[:2, 2] / K.diagonal()[:2]
        local = (reference.joints - guess.position) @ guess.rotation
        self._nearness = 1 / np.where(local[..., 2:] > 0, local[..., 2:], np.nan)
        self._plane = local[..., :2] * self._nearness
        self._points = (self._plane * guess.focal + self._corner) * guess.resolution - self._corner

        self.instants = (reference.instants + guess.lag).clip(0, len(footage.runs) - 1)
        #: (M,) whether the camera's frame of that moment is in the survey.
        self.taken = footage.taken[self.instants] & (self.instants == reference.instants + guess.lag)
        self.taken &= footage.runs[self.instants] == footage.runs[reference.instants]

        scale = guess.focal * guess.resolution * self._nearness[..., None]
        slopes = (guess.rotation.T[:2] - self._plane[..., None] * guess.rotation[:, 2]) * scale
        covariance = reference.covariance + (_JOINT_BIAS * reference.metre) ** 2 * np.eye(3)
        spread = (slopes @ covariance @ slopes.swapaxes(-1, -2))[:, None]
        variance = footage.variance[self.instants]
        misses = footage.points[self.instants] - self._points[:, None]
        # Whitened by Cholesky's factor of each 2x2 covariance.
        first = np.sqrt(spread[..., 0, 0] + variance)
        lean = spread[..., 0, 1] / first**2
        second = np.sqrt(np.abs(spread[..., 1, 1] + variance - lean * spread[..., 0, 1]))
        squares = (misses[..., 0] / first) ** 2 + ((misses[..., 1] - lean * misses[..., 0]) / second) ** 2
        known = np.isfinite(squares) & np.isfinite(variance)
        counts = known.sum(axis=-1)
        costs = np.where(known, np.log1p(squares / 4), 0).sum(axis=-1) / np.maximum(counts, 1)
        costs[(counts < FEWEST_JOINTS) | ~self.taken[:, None]] = STRANGER
        nearest = np.arange(len(costs)), costs.argmin(axis=1)
        self.costs = np.minimum(costs[nearest], STRANGER)
        self._paired = known[nearest] & (self.costs < STRANGER)[:, None]
        self._misses = misses[nearest][self._paired]
        self._factor = [each[nearest][self._paired][:, None] for each in (first, lean, second)]

    @cached_property
    def expected(self) -> np.ndarray:
        """(M,) who should be in the image."""
        left, top, right, bottom = self.footage.camera.intrinsics.bounds
        inside = ((self._points > (left, top)) & (self._points < (right, bottom))).all(axis=-1)
        return self.taken & (inside.sum(axis=1) >= FEWEST_JOINTS)

    @property
    def placed(self) -> np.ndarray:
        """(M,) who has a detection where they should be."""
        return self.costs < _IN_PLACE

    @property
    def in_place(self) -> int:
        return int(self.placed.sum())

    @cached_property
    def chances(self) -> int:
        """How many could be in place: at each instant, the fewer of its people and its detections."""
        people = np.bincount(self.instants[self.taken], minlength=len(self.footage.counts))
        return int(np.minimum(people, self.footage.counts).sum())

    @cached_property
    def distance(self) -> float:
        """To the people, as a median."""
        return float(1 / np.median(self._nearness[self._paired])) if self._paired.any() else 0.0

    @property
    def error_px(self) -> float:
        """The median over the half of the joints that the reference is surest of in this image."""
        misses = np.linalg.norm(self._misses, axis=-1) * self.footage.camera.intrinsics.focal
        doubts = np.hypot(self._factor[0], self._factor[2])[:, 0]
        misses = misses[np.argsort(doubts)[: (len(doubts) + 1) // 2]]
        return float(np.median(misses)) if len(misses) else np.nan

    @cached_property
    def linearised(self) -> tuple[np.ndarray, np.ndarray]:
        """The paired joints' whitened (N, 2) misses, and their (N, 2, 8) slopes by a step."""
        (x, y), near = self._plane[self._paired].T, self._nearness[self._paired][:, 0]
        zero, scale = np.zeros_like(x), self.guess.focal * self.guess.resolution
        corner_x, corner_y = (self._points[self._paired] + self._corner).T / scale
        across = scale * np.stack([-near, zero, x * near, x * y, -1 - x * x, y, x, corner_x], axis=1)
        down = scale * np.stack([zero, -near, y * near, 1 + y * y, -x * y, -x, y, corner_y], axis=1)
        across, down = np.hstack([self._misses[:, :1], across]), np.hstack([self._misses[:, 1:], down])
        first, lean, second = self._factor
        whitened = np.stack([across / first, (down - lean * across) / second], axis=1)
        return whitened[..., 0], whitened[..., 1:]
