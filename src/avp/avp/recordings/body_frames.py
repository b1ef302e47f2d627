"""People as REP-155's tf frames."""

import re

import numpy as np

from avp.geometry.skeleton import JOINT, neck, pelvis

_LIMBS = [
    (side, links)
    for links in (("shoulder", "elbow", "wrist"), ("hip", "knee", "ankle"))
    for side in ("left", "right")
]
#: Each gets `_<id>` appended. The first is the parent of the others.
LINKS = ("body", "torso", "head", *(f"{side[0]}_{link}" for side, links in _LIMBS for link in links))
_LIMB_JOINTS = np.array([[JOINT[f"{side}_{link}"] for link in links] for side, links in _LIMBS])
_BENDS = np.array([1, 1, -1, -1])[:, None]  # elbows bend forward, and knees back
_CLEAR_BEND = 0.5  # the sine of 30 degrees; a straighter limb tells less and less of its hinge's axis
_A_PERSON = re.compile(rb"\0body_(\d+)\0.*\0torso_\1\0.*\0r_ankle_\1\0", re.DOTALL)


def link_poses(joints: np.ndarray) -> np.ndarray:
    """(N, 17, 3) joints to (N, 15, 4, 4) `T_world_link`, in the order of `LINKS`. NaN where undefined.

    The axes are those of the REP's model. For someone who stands with hanging arms, all have x forward and z
    up. A limb runs down its frame's -z and bends about y. Wrists and ankles turn with the limb above them.
    """

    def across(name: str) -> np.ndarray:
        return joints[:, JOINT[f"left_{name}"]] - joints[:, JOINT[f"right_{name}"]]

    def middle(name: str) -> np.ndarray:
        return joints[:, JOINT[f"right_{name}"]] + across(name) / 2

    with np.errstate(invalid="ignore", divide="ignore"):
        spine = neck(joints) - pelvis(joints)
        body, torso = _axes(across("hip"), spine), _axes(across("shoulder"), spine)
        # The eyes are a little above the ears and the nose a little below, so their middle is ahead.
        ahead = (middle("eye") + joints[:, JOINT["nose"]]) / 2 - middle("ear")
        head = _axes(across("ear"), np.cross(ahead, across("ear")))
        limbs = joints[:, _LIMB_JOINTS]
        limb_axes = _limb_axes(limbs, np.stack([torso, torso, body, body], axis=1))

    poses = np.tile(np.eye(4), (len(joints), len(LINKS), 1, 1))
    poses[:, :3, :3, :3] = np.stack([body, torso, head], axis=1)
    poses[:, :3, :3, 3] = np.stack([pelvis(joints), neck(joints), middle("ear")], axis=1)
    poses[:, 3:, :3, :3] = limb_axes.reshape(-1, _LIMB_JOINTS.size, 3, 3)
    poses[:, 3:, :3, 3] = limbs.reshape(-1, _LIMB_JOINTS.size, 3)
    return poses


def holds_people(serialized: bytes) -> bool:
    """Whether a TFMessage is one of people's frames. Decoding it to find out would cost far more."""
    return _A_PERSON.search(serialized) is not None


def _limb_axes(limbs: np.ndarray, trunk: np.ndarray) -> np.ndarray:
    upper, lower = _unit(limbs[:, :, 0] - limbs[:, :, 1]), _unit(limbs[:, :, 1] - limbs[:, :, 2])
    bend = _BENDS * np.cross(lower, upper)
    # A straight limb is taken to have swung there from hanging, with no twist.
    left, up = trunk[..., 1], trunk[..., 2]
    untwisted = left - (up + upper) * _dot(left, upper) / np.maximum(1 + _dot(up, upper), 1e-6)
    hinge = bend + untwisted * np.maximum(1 - np.sqrt(_dot(bend, bend)) / _CLEAR_BEND, 0)
    return _axes(hinge[:, :, None], np.stack([upper, lower, lower], axis=2))


def _axes(left: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The rotation with z along `up`, and y as near to `left` as that allows."""
    z = _unit(up)
    x = _unit(np.cross(left, z))
    return np.stack([x, np.cross(z, x), z], axis=-1)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(_dot(vectors, vectors))


def _dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first * second).sum(axis=-1, keepdims=True)
