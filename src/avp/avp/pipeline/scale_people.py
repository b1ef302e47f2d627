"""Measure the people in a survey, at whatever scale its cameras have."""

from dataclasses import dataclass

import numpy as np

from avp.geometry.skeleton import ANKLES, JOINT, JOINT_COUNT, LIMB_JOINTS, LIMBS, neck, pelvis
from avp.pipeline.calibrate.bundle import adjust_cameras
from avp.pipeline.survey import Survey
from avp.pipeline.survey_matching import match_people, whole_people

_INSTANTS = 24  # a unit is a factor of ten, and needs few
_BONES = np.array(
    [*LIMBS, *((JOINT[f"{side}_shoulder"], JOINT[f"{side}_hip"]) for side in ("left", "right"))]
)
#: Of a person's height, between COCO's keypoints: upper arm, forearm, thigh, shin and trunk.
_SHARES = np.repeat([0.165, 0.145, 0.24, 0.24, 0.295], 2)
_FEWEST_BONES = 4
_WORST_MISS = np.radians(3)  # median, between a person's rays and their joints
_MISSHAPEN = 0.25  # median share by which bones may differ from a body's proportions
_BODY_DEPTH = 0.3  # of the joints' spread across the line of sight: their usual spread along it
_PRECISE = 0.98  # share of the spread in depth that is not noise
_STRAIGHT = 0.95  # distance from the ankles to the neck, over the way through knees and hips
_KNEES = slice(JOINT["left_knee"], JOINT["right_knee"] + 1)


@dataclass(frozen=True, eq=False)
class People:
    """N sightings that several cameras agree on, and that are shaped like a body."""

    joints: np.ndarray  # (N, 17, 3); NaN where unknown, as the face is
    statures: np.ndarray  # (N,) from the bones, so whatever the posture
    straight: np.ndarray  # (N,) whether the person stands or lies at full length
    precise: np.ndarray  # (N,) whether views from far apart fix the depth, as a stereo camera's do not
    explained: float  # their share of all that the views show


def measure_people(survey: Survey) -> People:
    matches = match_people(survey, _INSTANTS)
    joints = np.full((len(matches), JOINT_COUNT, 3), np.nan)
    if not len(matches):
        return People(joints, np.zeros(0), np.zeros(0, bool), np.zeros(0, bool), 0.0)
    count = len(matches.cameras)
    pixels, sigma = (np.moveaxis(each[:, :, LIMB_JOINTS], 1, 2) for each in (matches.pixels, matches.sigma))
    fit = adjust_cameras(matches.cameras, pixels.reshape(-1, count, 2), sigma.reshape(-1, count), free=[])
    joints[:, LIMB_JOINTS] = fit.points.reshape(len(matches), -1, 3)
    seen = np.isfinite(sigma).any(axis=1)
    places = np.array([camera.position for camera in matches.cameras])
    noise = _median((sigma / [camera.intrinsics.focal for camera in matches.cameras]).reshape(len(seen), -1))
    steadied = [_steadied(joints[row], places[seen[row]], noise[row]) for row in range(len(seen))]
    steady, trust = map(np.array, zip(*steadied, strict=True))

    estimates = np.linalg.norm(steady[:, _BONES[:, 0]] - steady[:, _BONES[:, 1]], axis=-1) / _SHARES
    statures = _median(np.where(estimates > 0, estimates, np.nan))
    sound = (
        (np.isfinite(estimates).sum(axis=1) >= _FEWEST_BONES)
        & (_median(fit.misses.reshape(len(seen), -1)) < _WORST_MISS)
        & (_median(np.abs(estimates / statures[:, None] - 1)) < _MISSHAPEN)
    )
    instants = survey.instants
    shown = np.mean([sum(len(whole_people(view)) for view in instants[i]) for i in set(matches.instants)])
    explained = seen[sound].sum() / shown / min(_INSTANTS, len(instants))
    return People(
        joints[sound], statures[sound], _is_straight(steady[sound]), trust[sound] > _PRECISE, float(explained)
    )


def _steadied(joints: np.ndarray, cameras: np.ndarray, noise: float) -> tuple[np.ndarray, float]:
    """Flattened as far as depth is noise, which would stretch every bone that a stereo camera sees.

    Also gives the share of the depth that was kept.
    """
    known = joints[np.isfinite(joints[:, 0])]
    if not len(known):
        return joints, 0.0
    eye = cameras[0]
    distance = np.median(np.linalg.norm(known - eye, axis=-1))
    sights = (joints - eye) / np.linalg.norm(joints - eye, axis=-1, keepdims=True)
    directions = known.mean(axis=0) - cameras
    directions /= np.linalg.norm(directions, axis=-1, keepdims=True)
    parallax = np.linalg.norm(directions - directions[0], axis=-1).max()
    signal = (_BODY_DEPTH * np.linalg.norm(np.nanstd(sights, axis=0)) * parallax) ** 2
    trust = signal / (signal + noise**2)
    return trust * joints + (1 - trust) * (eye + distance * sights), trust


def _is_straight(joints: np.ndarray) -> np.ndarray:
    way = np.stack([joints[:, ANKLES].mean(1), joints[:, _KNEES].mean(1), pelvis(joints), neck(joints)], 1)
    length = np.linalg.norm(np.diff(way, axis=1), axis=-1).sum(axis=1)
    return np.linalg.norm(way[:, -1] - way[:, 0], axis=-1) > _STRAIGHT * length


def _median(rows: np.ndarray) -> np.ndarray:
    """Of each row's finite values, or NaN."""
    return np.ma.median(np.ma.masked_invalid(rows), axis=1).filled(np.nan)
