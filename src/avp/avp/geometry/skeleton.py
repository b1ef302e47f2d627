"""COCO's 17 joints, and a set of people's 3d poses at one instant."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

JOINT_NAMES = (
    "nose",
    "left_eye",
    "right_eye",
    "left_ear",
    "right_ear",
    "left_shoulder",
    "right_shoulder",
    "left_elbow",
    "right_elbow",
    "left_wrist",
    "right_wrist",
    "left_hip",
    "right_hip",
    "left_knee",
    "right_knee",
    "left_ankle",
    "right_ankle",
)
JOINT_COUNT = len(JOINT_NAMES)
JOINT = {name: index for index, name in enumerate(JOINT_NAMES)}

FACE = slice(0, 5)
LIMB_JOINTS = slice(5, 17)
SHOULDERS = slice(5, 7)
HIPS = slice(11, 13)
ANKLES = slice(15, 17)

#: `joints[MIRROR]` exchanges left and right.
MIRROR = np.array([0, *(index + 1 if index % 2 else index - 1 for index in range(1, JOINT_COUNT))])

#: Upper arms, forearms, thighs and shins, left before right.
LIMBS = ((5, 7), (6, 8), (7, 9), (8, 10), (11, 13), (12, 14), (13, 15), (14, 16))
#: The lines of a drawn skeleton.
BONES = (*LIMBS, (5, 6), (11, 12), (5, 11), (6, 12), (0, 1), (0, 2), (1, 3), (2, 4), (3, 5), (4, 6))


def pelvis(joints: np.ndarray) -> np.ndarray:
    """The hips' midpoint: (..., 17, D) to (..., D)."""
    return joints[..., HIPS, :].mean(axis=-2)


def neck(joints: np.ndarray) -> np.ndarray:
    """The shoulders' midpoint: (..., 17, D) to (..., D)."""
    return joints[..., SHOULDERS, :].mean(axis=-2)


@dataclass(frozen=True)
class Skeletons:
    """N people at one instant, in world coordinates."""

    stamp: float
    ids: np.ndarray  # (N,) integers that stay with a person
    joints: np.ndarray  # (N, 17, 3) m
    covariance: np.ndarray  # (N, 17, 3, 3) m^2
    velocity: np.ndarray  # (N, 3) m/s, of the trunk

    @classmethod
    def exact(cls, stamp: float, joints: np.ndarray, velocity: np.ndarray | None = None) -> Skeletons:
        """People with no uncertainty, numbered from 1."""
        count = len(joints)
        velocity = np.zeros((count, 3)) if velocity is None else velocity
        return cls(stamp, np.arange(1, count + 1), joints, np.zeros((count, JOINT_COUNT, 3, 3)), velocity)

    @classmethod
    def nobody(cls, stamp: float) -> Skeletons:
        return cls.exact(stamp, np.zeros((0, JOINT_COUNT, 3)))

    @classmethod
    def joined(cls, stamp: float, groups: Sequence[Skeletons]) -> Skeletons:
        """Everyone in `groups`, taken to be at `stamp`."""
        arrays = [
            (each.ids, each.joints, each.covariance, each.velocity) for each in groups or [cls.nobody(0)]
        ]
        return cls(stamp, *map(np.concatenate, zip(*arrays, strict=True)))

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def sigma(self) -> np.ndarray:
        """(N, 17) m: the root mean square of each joint's standard deviations along x, y and z."""
        return np.sqrt(np.trace(self.covariance, axis1=-2, axis2=-1) / 3)

    def select(self, rows: Sequence[int] | np.ndarray) -> Skeletons:
        """Some of the people, by index or by mask."""
        rows = np.asarray(rows)
        return Skeletons(
            self.stamp, self.ids[rows], self.joints[rows], self.covariance[rows], self.velocity[rows]
        )

    def moved_to(self, stamp: float) -> Skeletons:
        """The same poses, carried along at their trunks' velocity. The covariance does not grow."""
        return replace(self, stamp=stamp, joints=self.joints + (stamp - self.stamp) * self.velocity[:, None])
