"""How well a camera sees each joint: what a network's errors depend on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from avp.geometry.camera import Camera
from avp.geometry.skeleton import FACE, JOINT_COUNT, JOINT_NAMES, LIMB_JOINTS, pelvis
from avp.recordings.prepared.room import SHOE_HEIGHT, Room

#: Each is about 0 for a shoulder in plain sight, and about 1 where it applies in full.
CONDITIONS = (
    "small",  # the logarithm of how much smaller than usual in the image
    "covered",  # by someone else, or by the room
    "fringe",  # near someone who stands in front
    "backdrop",  # near someone who stands behind
    "far side",  # behind the person's own body
    "outside",  # of the image
    "share covered",  # this and the next three: of the person's joints
    "share outside",
    "face covered",
    "face outside",
    "back",  # 1 from behind, -1 from in front
    "side",  # 1 in profile
    "steep",  # the sine of the angle down to the person
    "face",  # this and the rest: which joint it is
    "hip",
    "elbow or knee",
    "wrist or ankle",
)

_USUAL_SCALE = 150.0  # px a metre
_BODY_RADIUS = 0.17  # m
_ARMS_REACH = 0.5  # m
_KINDS = np.array(
    [
        [name.endswith(kind) for name in JOINT_NAMES]
        for kind in (("nose", "eye", "ear"), "hip", ("elbow", "knee"), ("wrist", "ankle"))
    ]
)
#: A body as balls: each row averages the joints of the head, the neck, the chest, the hips or the knees.
_BALLS = np.array(
    [
        np.bincount(joints, minlength=JOINT_COUNT) / len(joints)
        for joints in ([0], [5, 6], [5, 6, 11, 12], [11, 12], [13, 14])
    ]
)


@dataclass(frozen=True, eq=False)
class Viewing:
    """Of N people, by one camera."""

    pixels: np.ndarray  # (N, 17, 2)
    scale: np.ndarray  # (N, 17) px a metre
    seen: np.ndarray  # (N, 17) bool: in the image, and hidden by nothing else
    pose: np.ndarray  # (N, 17, 3): what `Detections.monocular` would be without error
    steepness: np.ndarray  # (N,)
    conditions: np.ndarray  # (N, 17, CONDITIONS)

    @classmethod
    def of(cls, camera: Camera, joints: np.ndarray, room: Room | None = None) -> Viewing:
        pixels, hips = camera.project(joints), pelvis(joints)
        scale = camera.intrinsics.focal / np.linalg.norm(joints - camera.position, axis=-1)
        outside = ~camera.intrinsics.contains(pixels)
        in_front, behind, own = _near_misses(joints - camera.position)
        if room is not None:
            in_front *= room.in_sight(camera.position, np.maximum(joints, [-np.inf, -np.inf, SHOE_HEIGHT]))
        covered = (in_front < _BODY_RADIUS) & ~outside

        sight = _unit(hips - camera.position)
        x, y, z = camera.rotation[:, 1]
        crossing = np.array([[0, z, -y], [-z, 0, x], [y, -x, 0]])  # np.cross takes ten times as long
        right = _unit(sight @ crossing)
        down = _unit(camera.rotation[:, 1] - sight * (sight @ camera.rotation[:, 1:2]))
        pose = (joints - hips[:, None]) @ np.stack([right, down, sight], axis=-1)
        shoulders = _unit(pose[:, 6] - pose[:, 5])

        of_joints = (np.log(_USUAL_SCALE / scale), covered, _nearness(in_front), _nearness(behind))
        of_people = (
            *(flags[:, part].mean(axis=1) for part in (LIMB_JOINTS, FACE) for flags in (covered, outside)),
            shoulders[:, 0],
            shoulders[:, 2] ** 2,
            -sight[:, 2],
        )
        columns = (*of_joints, own < _BODY_RADIUS, outside, *(each[:, None] for each in of_people), *_KINDS)
        conditions = np.empty((*scale.shape, len(CONDITIONS)))
        for index, column in enumerate(columns):
            conditions[..., index] = column
        return cls(pixels, scale, ~covered & ~outside, pose, -sight[:, 2], conditions)


def _near_misses(joints: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Metres from each line of sight to the middle of a body in front, one behind, and one's own."""
    balls = _BALLS @ joints
    distances = np.linalg.norm(joints, axis=-1)[..., None, None]
    along = np.tensordot(joints, balls, (-1, -1)) / distances  # (person, joint, other, ball)
    misses = np.where(along > 0, (balls**2).sum(axis=-1) - along**2, np.inf)
    own = np.eye(len(joints), dtype=bool)[:, None, :, None]
    groups = (
        (along < distances) & ~own,
        (along >= distances) & ~own,
        (along < distances - _BODY_RADIUS / 2) & own,
    )
    in_front, behind, itself = (misses.min(axis=(2, 3), where=group, initial=1.0) for group in groups)
    return np.sqrt(in_front.clip(0)), np.sqrt(behind.clip(0)), np.sqrt(itself.clip(0))


def _nearness(miss: np.ndarray) -> np.ndarray:
    return np.maximum(1 - np.maximum(miss - _BODY_RADIUS, 0) / (_ARMS_REACH - _BODY_RADIUS), 0)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt((vectors**2).sum(axis=-1, keepdims=True))
