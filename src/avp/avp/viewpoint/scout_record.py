"""Scout's record of how well each look at each person went. Walls and a network's blind spots show in it."""

import math

import numpy as np

from avp.compiled import helper, kernel
from avp.fusion.observation import Observation
from avp.geometry.skeleton import JOINT_COUNT, LIMB_JOINTS, Skeletons, pelvis
from avp.geometry.small_algebra import Vector, add, cross, dot, length, row_of, subtract, unit, vector_at

RECORD_FEATURES = 8
_KEPT = 192  # looks
_PLACE, _EYE, _STAMP, _QUALITY = 0, 3, 6, 7  # a look's columns
_THEIRS = 0.25  # m from a person's middle to a detection's, across the line of sight
_FAIR_SIGMA = 0.03  # m; a keypoint with this sigma has half the best quality
_USUAL_QUALITY = 0.55
_SAME_PLACE = 0.5  # m
#: Over how many radians and seconds a look says something: of its own camera, and of the neighbours.
_REACHES = np.array([(0.1, 10.0), (0.5, 2.0)])
_FIRST_LIMB_JOINT = LIMB_JOINTS.start


class LookRecord:
    """Looks are kept by place, not by id: ids come late, and a wall hides whoever stands behind it."""

    def __init__(self) -> None:
        self._looks = np.zeros((0, _QUALITY + 1))

    def add(self, view: Observation, people: Skeletons) -> None:
        camera, found, joints = view.camera, view.detections, people.moved_to(view.stamp).joints
        looks = np.empty((len(people), _QUALITY + 1))
        looks[:, _PLACE:_EYE], looks[:, _EYE:_STAMP], looks[:, _STAMP] = (
            pelvis(joints),
            camera.position,
            view.stamp,
        )
        angles = found.sigma / camera.intrinsics.focal
        looks[:, _QUALITY] = _qualities(joints, camera.position.copy(), camera.rays(found.keypoints), angles)
        self._looks = np.concatenate([self._looks, looks])[-_KEPT:]

    def features(self, people: Skeletons, eyes: np.ndarray) -> np.ndarray:
        """(cameras, people, RECORD_FEATURES)."""
        return _features(self._looks, pelvis(people.joints), eyes, float(people.stamp))


@kernel
def _qualities(joints: np.ndarray, eye: np.ndarray, rays: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """For each person: 0 if no detection is theirs, and up to 1 for one with all its keypoints sharp."""
    misses, qualities = np.full(len(joints), _THEIRS), np.zeros(len(joints))
    for found in range(len(rays)):
        nearest, least, best = -1, _THEIRS, 0.0
        for person in range(len(joints)):
            miss, quality = _fit(joints[person], vector_at(eye, 0), rays[found], angles[found])
            if miss < least:
                nearest, least, best = person, miss, quality
        if nearest >= 0 and least < misses[nearest]:
            misses[nearest], qualities[nearest] = least, best
    return qualities


@helper
def _fit(joints: np.ndarray, eye: Vector, rays: np.ndarray, angles: np.ndarray) -> tuple[float, float]:
    """Means over the joints, which a swap of left and right leaves alone."""
    sight = ray = (0.0, 0.0, 0.0)
    count, quality = 0, 0.0
    for joint in range(_FIRST_LIMB_JOINT, JOINT_COUNT):
        if math.isfinite(angles[joint] + rays[joint, 0]):
            offset = subtract(row_of(joints, joint), eye)
            sight, ray, count = add(sight, offset, 1.0), add(ray, row_of(rays, joint), 1.0), count + 1
            quality += 1 / (1 + angles[joint] ** 2 * dot(offset, offset) / _FAIR_SIGMA**2)
    miss = length(cross(sight, unit(ray))) / count if dot(sight, ray) > 0 else np.inf
    return miss, quality / (JOINT_COUNT - _FIRST_LIMB_JOINT)


@kernel
def _features(looks: np.ndarray, hips: np.ndarray, eyes: np.ndarray, stamp: float) -> np.ndarray:
    """For each reach, how many like looks there were and how they went. Then the hits and misses of late."""
    features = np.zeros((len(eyes), len(hips), RECORD_FEATURES), np.float32)
    for person in range(len(hips)):
        place, out = row_of(hips, person), features[:, person]
        for look in looks:
            apart, age = length(subtract(vector_at(look, _PLACE), place)), abs(stamp - look[_STAMP])
            if apart > 2 * _SAME_PLACE:
                continue
            nearness = math.exp(-((apart / _SAME_PLACE) ** 2))
            direction = unit(subtract(vector_at(look, _EYE), place))
            for view in range(len(eyes)):
                chord = 2 - 2 * dot(
                    direction, unit(subtract(row_of(eyes, view), place))
                )  # the angle, squared
                for reach in range(len(_REACHES)):
                    decay = chord / _REACHES[reach, 0] ** 2 + age / _REACHES[reach, 1]
                    if decay < 5:
                        weight = nearness * math.exp(-decay)
                        out[view, 2 * reach] += weight
                        out[view, 2 * reach + 1] += weight * (look[_QUALITY] - _USUAL_QUALITY)
                if age == 0:
                    out[view, 4 + (look[_QUALITY] == 0)] += nearness / 2
                else:
                    out[view, 6 + (look[_QUALITY] == 0)] += nearness / 2 * (age < 0.6)
        for view in range(len(eyes)):
            for column in (0, 2):
                out[view, column + 1] *= 3 / (out[view, column] + 0.5)
                out[view, column] /= out[view, column] + 0.5
            for column in range(4, RECORD_FEATURES):
                out[view, column] = 2 * out[view, column] / (out[view, column] + 1)
    return features
