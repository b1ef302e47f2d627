"""Skinning: bend a body's mesh so that its 17 joints land on any given 17 joints."""

import numpy as np

from avp.geometry.skeleton import ANKLES, HIPS, LIMBS, SHOULDERS, neck, pelvis
from avp.sim.body import Body, human_mesh
from avp.sim.vectors import FORWARD, LEFT, UP, across, frame, unit

# The mesh's bones: pelvis, chest and head, the eight of `LIMBS`, then the feet.
PELVIS, CHEST, HEAD = range(3)
UPPER_ARMS, FOREARMS, THIGHS, SHINS, FEET = (slice(start, start + 2) for start in range(3, 13, 2))

_LIMB_STARTS, _LIMB_ENDS = np.array(LIMBS).T
_EYES, _EARS = slice(1, 3), slice(3, 5)
_FOOT_LENGTH = 0.19  # m from the ankle to the toes
_TOES_UP = 0.2  # rad; the furthest that a foot tips back


class Rig:
    """One body, ready to pose. Its limbs stretch to the joints that it is given."""

    def __init__(self, body: Body) -> None:
        self._weights = human_mesh().weights
        self._ankle_height = body.joints[ANKLES, 2].mean()
        self._size = limb_length(body.joints)
        rest = self._bones(body.joints, 1.0)
        rest[FEET, :3, :3] = np.eye(3)  # the mesh's feet are flat and point forward
        self._T_bone_rest = np.linalg.inv(rest)
        # Each vertex is a point and a direction, so that one product moves both.
        self._rest = np.zeros((len(body.vertices), 2, 4), np.float32)
        self._rest[:, 0, :3], self._rest[:, 0, 3] = body.vertices, 1
        self._rest[:, 1, :3] = _vertex_normals(body.vertices, human_mesh().faces)

    def pose(self, joints: np.ndarray) -> np.ndarray:
        """(17, 3) joints to (V, 2, 3) float32 positions and normals, the latter not of unit length."""
        moves = self._bones(joints, float(limb_length(joints) / self._size)) @ self._T_bone_rest
        blended = self._weights @ moves[:, :3].transpose(0, 2, 1).reshape(-1, 12).astype(np.float32)
        return self._rest @ blended.reshape(-1, 4, 3)

    def _bones(self, joints: np.ndarray, girth: float) -> np.ndarray:
        """(13, 4, 4) transforms from each bone's own axes, scaled to its size, to the world."""
        spine = neck(joints) - pelvis(joints)
        widths = np.stack([-np.diff(joints[pair], axis=0)[0] for pair in (HIPS, SHOULDERS)])
        trunk = frame(spine, widths)
        ears = joints[_EARS].mean(axis=0)
        ear_line = joints[_EARS][0] - joints[_EARS][1]
        head = frame(np.cross(joints[_EYES].mean(axis=0) - ears, ear_line), ear_line)

        limbs = joints[_LIMB_STARTS] - joints[_LIMB_ENDS]
        upper_arms, forearms, thighs, shins = unit(limbs).reshape(4, 2, 3)
        # Joints say nothing of a straight limb's twist, so the trunk has a small say in each hinge's axis.
        elbows = np.cross(forearms, upper_arms) + 0.2 * _carried(trunk[CHEST], upper_arms)
        knees = np.cross(thighs, shins) + 0.4 * _carried(trunk[PELVIS], thighs)
        limb_axes = frame(limbs, np.concatenate([elbows, elbows, knees, knees]))

        scales = np.full((13, 3), girth)
        scales[:HEAD, 1] = np.linalg.norm(widths, axis=-1)
        scales[:HEAD, 2] = np.linalg.norm(spine)
        scales[UPPER_ARMS.start : SHINS.stop, 2] = np.linalg.norm(limbs, axis=-1)
        axes = np.concatenate([trunk, [head], limb_axes, self._feet(joints, limb_axes[-2:], girth)])
        bones = np.tile(np.eye(4), (13, 1, 1))
        bones[:, :3, :3] = axes * scales[:, None]
        bones[:, :3, 3] = np.vstack(
            [pelvis(joints), neck(joints), ears, joints[_LIMB_STARTS], joints[ANKLES]]
        )
        return bones

    def _feet(self, joints: np.ndarray, shins: np.ndarray, girth: float) -> np.ndarray:
        """Feet at right angles to their shins, but never with toes or heel in the floor."""
        left = unit(across(shins[:, :, 1], UP) + 1e-6 * LEFT)
        ahead = np.cross(left, UP)
        pitch = np.arctan2((shins[:, :, 2] * ahead).sum(axis=-1), shins[:, 2, 2])
        clearance = np.clip((joints[ANKLES, 2] / girth - self._ankle_height) / _FOOT_LENGTH, 0, 1)
        pitch = np.clip(pitch, -np.minimum(_TOES_UP, 3 * clearance), np.arcsin(clearance))[:, None]
        return frame(np.cos(pitch) * UP + np.sin(pitch) * ahead, left)


def limb_length(joints: np.ndarray) -> np.ndarray:
    """The limbs' total length, a size that no pose changes: (..., 17, 3) to (...)."""
    return np.linalg.norm(joints[..., _LIMB_STARTS, :] - joints[..., _LIMB_ENDS, :], axis=-1).sum(axis=-1)


def _carried(trunk: np.ndarray, limb_ups: np.ndarray) -> np.ndarray:
    """The trunk's left axis, carried along the shortest turn from the trunk's up axis to each limb's."""
    left, up = trunk @ LEFT, trunk @ UP
    halfway = unit(limb_ups + up + 1e-6 * trunk @ FORWARD)
    return left - 2 * (halfway @ left)[:, None] * halfway


def _vertex_normals(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    a, b, c = vertices[faces.T]
    normals = np.zeros_like(vertices)
    np.add.at(normals, faces, np.cross(b - a, c - a)[:, None])
    return unit(normals)
