"""Where people were, by the word of cameras other than the one that is being judged."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from avp.geometry.skeleton import LIMB_JOINTS, Skeletons
from avp.pipeline.survey_matching import Matches

_REWEIGHTINGS = 2
_OUTLIER = 3.0  # sigmas at which a ray counts half
_FEWEST_JOINTS = 6
_LIMBS = np.array([(0, 6), (6, 8), (8, 10), (1, 7), (7, 9), (9, 11)])  # shoulder to ankle, among the 12
_STRIDE = 0.7  # m
_SHOULDER_TO_ANKLE = 1.33  # m along an adult's bones


@dataclass(frozen=True, eq=False)
class Reference:
    """M sightings of a person's 12 limb joints."""

    instants: np.ndarray  # (M,) indices into the survey's
    joints: np.ndarray  # (M, 12, 3); NaN where unknown
    covariance: np.ndarray  # (M, 12, 3, 3)
    metre: float  # in the calibration's unit, going by the people's size

    @classmethod
    def of_tracks(cls, instants: np.ndarray, people: Sequence[Skeletons]) -> Reference:
        """From the people at some of the survey's instants."""
        everyone = Skeletons.joined(0.0, people)
        rows = np.repeat(instants, [len(each) for each in people])
        joints = everyone.joints[:, LIMB_JOINTS]
        return cls(rows, joints, everyone.covariance[:, LIMB_JOINTS], _metre(joints))

    def __len__(self) -> int:
        return len(self.instants)

    def places(self) -> int:
        """How many spots, a stride apart, the people are seen at."""
        left, count = np.nanmean(self.joints, axis=1), 0
        while len(left):
            left, count = left[np.linalg.norm(left - left[0], axis=1) > _STRIDE * self.metre], count + 1
        return count


class Triangulation:
    """Each joint's robust least squares over all cameras, from which any one can be taken out again."""

    def __init__(self, matches: Matches) -> None:
        self._instants, self._names = matches.instants, [camera.name for camera in matches.cameras]
        pixels, sigma = matches.pixels[:, :, LIMB_JOINTS], matches.sigma[:, :, LIMB_JOINTS].swapaxes(0, 1)
        rays = np.stack([camera.rays(pixels[:, index]) for index, camera in enumerate(matches.cameras)])
        self._seen = np.isfinite(rays[..., 0]) & np.isfinite(sigma)
        rays = np.where(self._seen[..., None], rays, 0.0)
        self._eyes = np.array([camera.position for camera in matches.cameras])[:, None, None]
        focals = np.array([camera.intrinsics.focal for camera in matches.cameras])[:, None, None]
        precision = np.where(self._seen, (focals / sigma) ** 2, 0.0)
        self._across = np.eye(3) - rays[..., :, None] * rays[..., None, :]
        self._pulls = self._eyes - rays * (rays * self._eyes).sum(axis=-1, keepdims=True)
        self._weights = precision
        for _ in range(_REWEIGHTINGS):
            offsets = np.nan_to_num(self._solve(self._weights)[0]) - self._eyes
            squares = np.maximum(np.einsum("...i,...i", offsets, offsets), 1e-12)
            misses = (1 - np.einsum("...i,...i", offsets, rays) ** 2 / squares) * precision
            self._weights = precision / squares / (1 + misses / _OUTLIER**2)
        self.misses = np.sqrt(np.abs(misses[self._seen & (self._seen.sum(axis=0) >= 2)]))  # in sigmas
        self._metre = _metre(self._solve(self._weights)[0])

    def without(self, name: str) -> Reference:
        others = np.array([other != name for other in self._names])[:, None, None]
        joints, covariance = self._solve(self._weights * others)
        whole = np.isfinite(joints[..., 0]).sum(axis=1) >= _FEWEST_JOINTS
        return Reference(self._instants[whole], joints[whole], covariance[whole], self._metre)

    def _solve(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        placed = (weights > 0).sum(axis=0) >= 2
        information = np.einsum("cmk,cmkij->mkij", weights, self._across)
        damping = 1e-9 * weights.sum(axis=0) + ~placed  # parallel rays, and none, must still invert
        covariance = np.linalg.inv(information + damping[..., None, None] * np.eye(3))
        joints = np.einsum("mkij,mkj->mki", covariance, np.einsum("cmk,cmki->mki", weights, self._pulls))
        return np.where(placed[..., None], joints, np.nan), covariance


def _metre(joints: np.ndarray) -> float:
    bones = np.linalg.norm(joints[:, _LIMBS[:, 0]] - joints[:, _LIMBS[:, 1]], axis=-1)
    sides = bones.reshape(-1, 3).sum(axis=1)
    sides = sides[sides > 0]
    return float(np.median(sides)) / _SHOULDER_TO_ANKLE if len(sides) else 1.0
