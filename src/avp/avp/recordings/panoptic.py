"""CMU Panoptic's own files: 3d labels to read and write, and calibrations to write.

They are in centimetres with y down, on a floor at y = 0.
"""

import json
import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from avp.errors import InputError
from avp.geometry.camera import Camera
from avp.geometry.skeleton import JOINT_COUNT, JOINT_NAMES, Skeletons, neck, pelvis
from avp.recordings.panoptic_files import LABELS, LabelFile, label_files
from avp.recordings.recording import Labels, Split
from avp.recordings.world import TO_Z_UP

_log = logging.getLogger(__name__)

PANOPTIC_FPS = 30000 / 1001
_SIDE = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle")
#: The older 15-joint labels are the first 15 of these, with the head in place of the nose.
JOINTS_19 = (
    *("neck", "nose", "mid_hip"),
    *(f"{side}_{joint}" for side in ("left", "right") for joint in _SIDE),
    *("left_eye", "left_ear", "right_eye", "right_ear"),
)
COCO_IN_19 = [JOINTS_19.index(name) for name in JOINT_NAMES]

_R_WORLD_DOME = TO_Z_UP["-y"]
_CM = 100.0  # in a metre
#: Of Pirinen, Gärtner and Sminchisescu, "Domes to Drones", 2019.
_SPLITS: dict[Split, str] = {
    "train": "141216_pose2 141217_pose2 141217_pose3 141217_pose4 160224_mafia2 160224_ultimatum1 "
    "160226_mafia1 171026_pose3 171204_pose1 171204_pose6",
    "val": "141217_pose1 160224_mafia1 160422_ultimatum1 171026_pose1",
    "test": "141216_pose1 141216_pose5 141217_pose5 160224_ultimatum2 160226_mafia2 171204_pose2",
}


def split_of(sequence_name: str) -> Split | None:
    """Where ACTOR's and Pose-DRL's split puts a sequence, if it has it."""
    return next((split for split, names in _SPLITS.items() if sequence_name in names.split()), None)


def open_labels(sequence: Path, fps: float = PANOPTIC_FPS) -> Labels | None:
    """The labels by stamp, or None if there are none. A damaged frame's are left out, with a warning."""
    files = label_files(sequence)
    if not files:
        return None

    def at(stamp: float) -> Skeletons | None:
        file = files.get(round(stamp * fps))
        try:
            return _read_frame(file, stamp) if file else None
        except InputError as error:
            _log.warning("%s That frame goes without.", error)
            return None

    return Labels(at, list(dict.fromkeys(file.path for file in files.values())))


def read_labels(sequence: Path) -> Iterator[Skeletons]:
    """Each labelled frame, in metres with z up, stamped as its images are. A missing joint is NaN."""
    files = label_files(sequence)
    if not files:
        raise InputError(f"There are no labels in {sequence / LABELS}, or in a .tar file of that name.")
    return (_read_frame(file, number / PANOPTIC_FPS) for number, file in files.items())


def _read_frame(file: LabelFile, stamp: float) -> Skeletons:
    try:
        bodies = json.loads(file.read())["bodies"]
        ids = np.array([body["id"] for body in bodies], int)
        if len(set(ids.tolist())) < len(ids):
            raise ValueError("two people have one id")
        values = np.array([_as_19(body) for body in bodies]).reshape(len(ids), len(JOINTS_19), 4)
    except KeyError as error:
        raise InputError(f"Cannot read the labels {file}: {error} is missing.") from error
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"Cannot read the labels {file}: {error}.") from error
    values = values[:, COCO_IN_19]
    known = (values[..., 3:] > 0) & np.isfinite(values).all(axis=-1, keepdims=True)
    joints = np.where(known, values[..., :3], np.nan) @ _R_WORLD_DOME.T / _CM
    return Skeletons(stamp, ids, joints, np.zeros((len(ids), JOINT_COUNT, 3, 3)), np.zeros((len(ids), 3)))


def _as_19(body: dict) -> np.ndarray:
    """(19, 4) x, y, z and confidence. The 15-joint labels have no face: their head is not the nose."""
    if "joints15" not in body or "joints19" in body:
        return np.array(body["joints19"], float).reshape(len(JOINTS_19), 4)
    values = np.zeros((len(JOINTS_19), 4))
    values[:15] = np.reshape(body["joints15"], (15, 4))
    values[JOINTS_19.index("nose")] = 0
    return values


def write_labels(sequence: Path, frame_number: int, people: Skeletons) -> None:
    """One frame's file, with every joint certain."""
    joints = np.empty((len(people), len(JOINTS_19), 3))
    joints[:, COCO_IN_19] = people.joints
    joints[:, JOINTS_19.index("neck")] = neck(people.joints)
    joints[:, JOINTS_19.index("mid_hip")] = pelvis(people.joints)
    values = np.insert(joints @ _R_WORLD_DOME * _CM, 3, 1.0, axis=-1).round(3)
    document = {
        "version": 0.7,
        "univTime": round(1000 * people.stamp, 3),
        "fpsType": "hd_29_97",
        "bodies": [
            {"id": int(person), "joints19": body.ravel().tolist()}
            for person, body in zip(people.ids, values, strict=True)
        ],
    }
    (sequence / LABELS).mkdir(exist_ok=True)
    (sequence / LABELS / f"body3DScene_{frame_number:08d}.json").write_text(json.dumps(document))


def write_calibration(path: Path, cameras: Sequence[Camera], source: str) -> None:
    """Cameras named as Panoptic's HD ones are, `00_<node>`. The format has no fisheye lens."""
    entries = []
    for camera in cameras:
        lens, (panel, node) = camera.intrinsics, map(int, camera.name.split("_"))
        rotation = camera.rotation.T @ _R_WORLD_DOME
        entries.append(
            {
                "name": camera.name,
                "type": "hd",
                "resolution": [lens.width, lens.height],
                "panel": panel,
                "node": node,
                "K": lens.K.tolist(),
                "distCoef": np.pad(lens.distortion, (0, max(5 - lens.distortion.size, 0))).tolist(),
                "R": rotation.tolist(),
                "t": (-_CM * camera.position @ camera.rotation)[:, None].tolist(),
            }
        )
    path.write_text(json.dumps({"calibDataSource": source, "cameras": entries}, indent=1))
