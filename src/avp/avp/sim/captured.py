"""Captured motion: any named skeleton to COCO's joints, and its playback."""

import logging
import re
from collections.abc import Sequence

import numpy as np

from avp.errors import InputError
from avp.geometry.skeleton import ANKLES, FACE, JOINT_COUNT, JOINT_NAMES, LIMB_JOINTS, Skeletons, neck, pelvis
from avp.sim.body import human_mesh
from avp.sim.rig import limb_length
from avp.sim.room import CLEAR_HALF_WIDTH, TAKEOFF_SPOT
from avp.sim.routes import TAKEOFF_CLEARANCE
from avp.sim.vectors import frame

#: What skeletons call each joint, or the bone that starts at it, with the surest name first: a "shoulder" or
#: a "hip" is often the bone that leads to that joint.
_ALIASES = {
    "shoulder": ("upperarm", "uparm", "arm", "shldr", "humerus", "shoulder"),
    "elbow": ("forearm", "lowerarm", "lowarm", "radius", "elbow"),
    "wrist": ("wrist", "hand"),
    "hip": ("upleg", "upperleg", "thigh", "femur", "hip"),
    "knee": ("knee", "lowerleg", "lowleg", "shin", "calf", "tibia", "leg"),
    "ankle": ("ankle", "foot"),
}
_PLANTED = 10  # percentile of the lower ankle's height at which a foot is taken to be flat on the floor


def find_joints(names: Sequence[str]) -> list[int]:
    """Where COCO's 12 limb joints are among `names`, such as LeftUpLeg, lThigh, thigh.L or left_hip."""
    plain = [_plain(name) for name in names]
    found, missing = [], []
    for wanted in JOINT_NAMES[LIMB_JOINTS]:
        side, joint = wanted.split("_")
        spellings = [
            spelling
            for alias in _ALIASES[joint]
            for spelling in (side + alias, side[0] + alias, alias + side, alias + side[0])
        ]
        matches = [plain.index(spelling) for spelling in spellings if spelling in plain]
        found += matches[:1]
        missing += [] if matches else [wanted]
    if missing:
        raise InputError(
            f"The skeleton has no joint that is named like {', '.join(missing)}. "
            f"Its joints are: {', '.join(names[:80])}."
        )
    return found


def coco_joints(joints: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """(..., J, 3) named joints to (..., 17, 3), in the same axes and units.

    The face is that of our mesh. It looks where the chest does, and tilts towards a joint named "head".
    """
    if joints.shape[-2:] != (len(names), 3):
        raise InputError(
            f"{len(names)} names need joints of shape (..., {len(names)}, 3), not {joints.shape}."
        )
    coco = np.empty((*joints.shape[:-2], JOINT_COUNT, 3))
    coco[..., LIMB_JOINTS, :] = joints[..., find_joints(names), :]

    rest = human_mesh().joints.mean(axis=0)
    size = limb_length(coco)[..., None] / limb_length(rest)
    up = neck(coco) - pelvis(coco)
    plain = [_plain(name) for name in names]
    if "head" in plain:
        # Skeletons put this joint anywhere from the skull's base to the eyes, so the spine keeps a say.
        up = 0.3 * up + joints[..., plain.index("head"), :] - neck(coco)
    axes = frame(up, coco[..., 5, :] - coco[..., 6, :]) * size[..., None]
    coco[..., FACE, :] = neck(coco)[..., None, :] + (rest[FACE] - neck(rest)) @ axes.swapaxes(-1, -2)
    return coco


def _plain(name: str) -> str:
    """A joint's name without a rig's prefix (mixamorig:, Bip01), case or separators."""
    return re.sub(r"^.*:|^mixamorig|^bip\d+|[\W_]", "", name.lower())


class Clip:
    """Captured people, set down on the floor."""

    def __init__(self, joints: np.ndarray, fps: float) -> None:
        """`joints` is (frames, people, 17, 3), in metres with z up."""
        if joints.ndim != 4 or joints.shape[2:] != (JOINT_COUNT, 3) or joints.size == 0:
            raise InputError(f"A motion needs joints of shape (frames, people, 17, 3), not {joints.shape}.")
        if not np.isfinite(joints).all():
            raise InputError("The motion has joints that are not finite numbers.")
        if not 0 < fps < np.inf:
            raise InputError(f"A motion needs a positive number of frames a second, not {fps}.")
        rest = human_mesh().joints.mean(axis=0)
        ankle_height = rest[ANKLES, 2].mean() * np.median(limb_length(joints)) / limb_length(rest)
        floor = np.percentile(joints[..., ANKLES, 2].min(axis=-1), _PLANTED) - ankle_height
        self.joints = joints - [0.0, 0.0, floor]
        self.fps = fps


def played(frames: np.ndarray, position: np.ndarray | float) -> np.ndarray:
    """`frames` at fractional positions, which run forwards and backwards in turn so that nobody jumps."""
    last = len(frames) - 1
    position = np.clip(last - np.abs(position % max(2 * last, 1) - last), 0, last)
    before = position.astype(int)
    start, end = frames[before], frames[np.minimum(before + 1, last)]
    share = np.reshape(position - before, position.shape + (1,) * (frames.ndim - 1))
    return start + share * (end - start)


class PlayedMotion:
    """(frames, people, 17, 3) joints, where they are."""

    def __init__(self, joints: np.ndarray, fps: float) -> None:
        self._joints, self._fps = joints, fps

    def at(self, time: float) -> Skeletons:
        half = 0.5 / self._fps
        velocity = (pelvis(self._pose(time + half)) - pelvis(self._pose(time - half))) * self._fps
        return Skeletons.exact(time, self._pose(time), velocity)

    def _pose(self, time: float) -> np.ndarray:
        return played(self._joints, time * self._fps)


class CapturedMotion(PlayedMotion):
    """One clip, centred in the room, then pushed back if anyone starts near the take-off spot."""

    def __init__(self, joints: np.ndarray, fps: float) -> None:
        joints = Clip(joints, fps).joints
        places = pelvis(joints)[..., :2]
        middle = (places.min(axis=(0, 1)) + places.max(axis=(0, 1))) / 2
        x, y = (places[0] - middle - TAKEOFF_SPOT).T
        too_near = np.abs(y) < TAKEOFF_CLEARANCE
        push = np.max(np.sqrt(TAKEOFF_CLEARANCE**2 - y[too_near] ** 2) - x[too_near], initial=0.0)
        super().__init__(joints - [middle[0] - push, middle[1], 0.0], fps)
        if (reach := np.abs(self._joints[..., :2]).max()) > CLEAR_HALF_WIDTH:
            logging.getLogger(__name__).warning(
                f"The motion goes {reach:.1f} m from the middle of the room, through its furniture or walls."
            )
