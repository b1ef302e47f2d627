"""BVH motion capture files, which state neither their unit nor their up axis."""

import gzip
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from avp.errors import InputError
from avp.geometry.skeleton import ANKLES, LIMB_JOINTS, neck
from avp.sim.body import human_mesh
from avp.sim.captured import coco_joints
from avp.sim.rig import limb_length
from avp.sim.vectors import UP

LARGEST_FILE = 128 * 2**20  # bytes of text: some 20 minutes of a whole body at 120 frames a second
MOST_JOINTS = 1000
_UNITS = np.array([1.0, 0.01, 0.001, 0.0254, 0.0254 / 0.45])  # m: metre, cm, mm, inch, and CMU's unit
_ADULT = 1.25  # an adult's limbs are within this factor of our mesh's
_JUMP = 0.3  # m that some joint moves in one frame, which only an added rest pose explains
_CHANNELS = [axis + kind for kind in ("position", "rotation") for axis in "xyz"]


@dataclass
class _Joint:
    name: str
    parent: int | None
    offset: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    channels: list[str] = field(default_factory=list)


def read_bvh(path: Path) -> tuple[np.ndarray, float]:
    """The (frames, 17, 3) joints, in metres with z up, and the frames a second. The file may be gzipped."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            content = stream.read(LARGEST_FILE + 1)
        if len(content) > LARGEST_FILE:
            raise InputError(f"it is larger than {LARGEST_FILE // 2**20} MB")
        skeleton, values, fps = _parse(content.decode("utf-8-sig", errors="replace"))
        joints = coco_joints(_positions(skeleton, values), [joint.name for joint in skeleton])
        joints = _upright(joints * _metres_per_unit(joints))
    except (OSError, EOFError, zlib.error, ValueError) as error:
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise InputError(f"Cannot read the BVH file {path}: {cause}.") from error
    has_rest_pose = len(joints) > 1 and np.abs(joints[1] - joints[0])[LIMB_JOINTS].max() > _JUMP
    return joints[1:] if has_rest_pose else joints, fps


def _parse(text: str) -> tuple[list[_Joint], np.ndarray, float]:
    lines = iter(text.splitlines())
    hierarchy: list[str] = []
    for line in lines:
        if line.strip().upper() == "MOTION":
            break
        hierarchy += [line]
    else:
        raise InputError("it has no MOTION section")
    skeleton = _parse_hierarchy("\n".join(hierarchy).replace("{", "\n{\n").replace("}", "\n}\n").split("\n"))
    rows = (line for line in lines if line.strip())
    frames, interval = _header(rows, "frames"), _header(rows, "frame time")
    if not 0 < interval < np.inf:
        raise InputError(f"its frame time is {interval}")
    table = list(rows)
    if not table or len(table) != frames:
        raise InputError(f"it announces {frames:g} frames and holds {len(table)}")
    width = sum(len(joint.channels) for joint in skeleton)
    for number, row in enumerate(table, start=1):
        if (count := len(row.split())) != width:
            raise InputError(f"frame {number} has {count} values for {width} channels")
    values = np.loadtxt(table, ndmin=2, comments=None)
    if not np.isfinite(values).all():
        raise InputError("it has values that are not finite")
    return skeleton, values, 1 / interval


def _header(rows: Iterator[str], name: str) -> float:
    key, _, value = next(rows, "").partition(":")
    if key.lower().split() != name.split():
        raise InputError(f"its MOTION section lacks the line '{name.title()}:'")
    return float(value)


def _parse_hierarchy(lines: list[str]) -> list[_Joint]:
    skeleton: list[_Joint] = []
    open_joints: list[int] = []
    for line in filter(str.strip, lines):
        keyword, *words = line.split()
        match keyword.upper():
            case "HIERARCHY" | "{":
                pass
            case "ROOT" | "JOINT" | "END":
                if len(skeleton) == MOST_JOINTS:
                    raise InputError(f"it has more than {MOST_JOINTS} joints")
                if skeleton and not open_joints:
                    raise InputError("it holds more than one skeleton")
                skeleton.append(_Joint(" ".join(words), open_joints[-1] if open_joints else None))
                open_joints.append(len(skeleton) - 1)
            case "}" if open_joints:
                open_joints.pop()
            case "OFFSET" if open_joints and len(words) == 3:
                skeleton[open_joints[-1]].offset = [float(word) for word in words]
            case "CHANNELS" if (
                open_joints and len(words) <= 7 and {*map(str.lower, words[1:])} <= {*_CHANNELS}
            ):
                skeleton[open_joints[-1]].channels = [word.lower() for word in words[1:]]
            case _:
                raise InputError(f"the line {line.strip()[:60]!r} makes no sense in its hierarchy")
    if open_joints or not skeleton:
        raise InputError("its hierarchy is incomplete")
    return skeleton


def _positions(skeleton: list[_Joint], values: np.ndarray) -> np.ndarray:
    """Forward kinematics: (frames, joints, 3), in the file's axes and unit."""
    if len(values) * len(skeleton) > LARGEST_FILE // 16:
        raise InputError(f"{len(values)} frames of {len(skeleton)} joints are too many")
    positions = np.empty((len(values), len(skeleton), 3))
    rotations: list[Rotation] = []
    columns = iter(values.T)
    for index, joint in enumerate(skeleton):
        offset = np.tile(joint.offset, (len(values), 1))
        rotation = Rotation.identity(len(values)) if joint.parent is None else rotations[joint.parent]
        parent_rotation = rotation
        for channel in joint.channels:
            if channel.endswith("position"):  # takes the offset's place
                offset[:, "xyz".index(channel[0])] = next(columns)
            else:
                rotation = rotation * Rotation.from_euler(channel[0], next(columns)[:, None], degrees=True)
        origin = 0.0 if joint.parent is None else positions[:, joint.parent]
        positions[:, index] = origin + parent_rotation.apply(offset)
        rotations.append(rotation)
    return positions


def _metres_per_unit(joints: np.ndarray) -> float:
    """The usual unit that makes an adult of the skeleton, or else the scale that gives it our mesh's size."""
    length = np.median(limb_length(joints))
    if not 0 < length < np.inf:
        raise InputError("its limbs have no length")
    fitting = float(limb_length(human_mesh().joints.mean(axis=0)) / length)
    misfit = np.abs(np.log(_UNITS / fitting))
    return float(_UNITS[misfit.argmin()]) if misfit.min() < np.log(_ADULT) else fitting


def _upright(joints: np.ndarray) -> np.ndarray:
    """Turn the axis along which the neck is, on average, above the ankles to +z."""
    rise = (neck(joints) - joints[:, ANKLES].mean(axis=1)).mean(axis=0)
    axis = int(np.abs(rise).argmax())
    up = np.sign(rise[axis]) * np.roll(UP, axis + 1)
    ahead = np.roll(UP, axis + 2)
    return joints @ np.stack([ahead, np.cross(up, ahead), up], axis=-1)
