"""How well a camera sees each joint: what a network's errors depend on."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from avp.compiled import helper, kernel
from avp.geometry.camera import Camera
from avp.geometry.skeleton import FACE, JOINT_COUNT, JOINT_NAMES
from avp.geometry.small_algebra import (
    Vector,
    add,
    cross,
    dot,
    length,
    matrix_at,
    row_of,
    scale,
    store_vector,
    subtract,
    times_vector,
    transpose,
    unit,
)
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

_CONDITION_COUNT, _FACE_JOINTS, _LIMB_JOINTS = len(CONDITIONS), FACE.stop, JOINT_COUNT - FACE.stop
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
        pixels, lens = camera.project(joints), camera.intrinsics
        if room is None:
            in_sight = np.ones(joints.shape[:2], bool)
        else:
            in_sight = room.in_sight(camera.position, np.maximum(joints, [-np.inf, -np.inf, SHOE_HEIGHT]))
        rays = joints - camera.position
        return cls(pixels, *_view(rays, camera.T_world_camera, lens.focal, lens.contains(pixels), in_sight))


@kernel
def _view(
    rays: np.ndarray, T_world_camera: np.ndarray, focal: float, inside: np.ndarray, in_sight: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """`rays` run from the camera to the joints. Gives the fields of Viewing that follow `pixels`."""
    count = len(rays)
    scales, seen = np.empty((count, JOINT_COUNT)), np.empty((count, JOINT_COUNT), np.bool_)
    poses, steepness = np.empty((count, JOINT_COUNT, 3)), np.empty(count)
    conditions = np.empty((count, JOINT_COUNT, _CONDITION_COUNT))
    balls = np.zeros((count, len(_BALLS), 3))
    for person, ball, joint in np.ndindex(count, len(_BALLS), JOINT_COUNT):
        for axis in range(3):
            balls[person, ball, axis] += _BALLS[ball, joint] * rays[person, joint, axis]

    for person in range(count):
        pose = poses[person]
        steepness[person] = _in_view_axes(rays[person], T_world_camera, pose)
        shoulders = unit(subtract(row_of(pose, 6), row_of(pose, 5)))
        limbs_covered = limbs_outside = face_covered = face_outside = 0.0
        for joint in range(JOINT_COUNT):
            ray, outside = row_of(rays[person], joint), not inside[person, joint]
            in_front, behind, own = _near_misses(ray, person, balls)
            in_front *= in_sight[person, joint]
            covered = in_front < _BODY_RADIUS and not outside
            scales[person, joint], seen[person, joint] = focal / length(ray), not (covered or outside)
            row = conditions[person, joint]
            row[0], row[1] = math.log(_USUAL_SCALE / scales[person, joint]), covered
            row[2], row[3], row[4], row[5] = (
                _nearness(in_front),
                _nearness(behind),
                own < _BODY_RADIUS,
                outside,
            )
            if joint < _FACE_JOINTS:
                face_covered, face_outside = face_covered + covered, face_outside + outside
            else:
                limbs_covered, limbs_outside = limbs_covered + covered, limbs_outside + outside
        for joint in range(JOINT_COUNT):
            row = conditions[person, joint]
            row[6], row[7] = limbs_covered / _LIMB_JOINTS, limbs_outside / _LIMB_JOINTS
            row[8], row[9] = face_covered / _FACE_JOINTS, face_outside / _FACE_JOINTS
            row[10], row[11], row[12] = shoulders[0], shoulders[2] ** 2, steepness[person]
            for kind in range(len(_KINDS)):
                row[13 + kind] = _KINDS[kind, joint]
    return scales, seen, poses, steepness, conditions


@helper
def _in_view_axes(rays: np.ndarray, T_world_camera: np.ndarray, pose: np.ndarray) -> float:
    """Fills in one person's `pose`, and gives the steepness."""
    hips = scale(add(row_of(rays, 11), row_of(rays, 12), 1.0), 0.5)
    sight, image_down = unit(hips), transpose(matrix_at(T_world_camera, 0, 0))[1]
    right = unit(cross(image_down, sight))
    axes = right, cross(sight, right), sight
    for joint in range(JOINT_COUNT):
        store_vector(pose[joint], 0, times_vector(axes, subtract(row_of(rays, joint), hips)))
    return -sight[2]


@helper
def _near_misses(ray: Vector, person: int, balls: np.ndarray) -> Vector:
    """Metres from a line of sight to the middle of a body in front, one behind, and one's own."""
    distance, in_front, behind, own = length(ray), 1.0, 1.0, 1.0
    for other, index in np.ndindex(len(balls), len(_BALLS)):
        ball = balls[other, index, 0], balls[other, index, 1], balls[other, index, 2]
        along = dot(ray, ball) / distance
        squared = max(dot(ball, ball) - along**2, 0.0)
        if along <= 0:
            continue
        if other == person:
            own = min(own, squared) if along < distance - _BODY_RADIUS / 2 else own
        elif along < distance:
            in_front = min(in_front, squared)
        else:
            behind = min(behind, squared)
    return math.sqrt(in_front), math.sqrt(behind), math.sqrt(own)


@helper
def _nearness(miss: float) -> float:
    return max(1 - max(miss - _BODY_RADIUS, 0.0) / (_ARMS_REACH - _BODY_RADIUS), 0.0)
