"""CMU Panoptic's own files: 3d labels to read and write, and calibrations to write.

They are in centimetres with y down, on a floor at y = 0.
"""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from avp.errors import InputError
from avp.geometry.camera import Camera
from avp.geometry.skeleton import JOINT_COUNT, JOINT_NAMES, Skeletons, neck, pelvis
from avp.recordings.numbered import numbered_files
from avp.recordings.open import PANOPTIC_FPS
from avp.recordings.world import TO_Z_UP

LABELS = "hdPose3d_stage1_coco19"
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
_MAX_LABEL_BYTES = 1_000_000  # ten people take 7 kB


def read_labels(sequence: Path) -> Iterator[Skeletons]:
    """Each labelled frame, in metres with z up, stamped as its images are. A missing joint is NaN."""
    folder = sequence / LABELS
    # Some of Panoptic's archives unpack into a further folder, hd/.
    files = numbered_files(folder, (".json",)) or numbered_files(folder / "hd", (".json",))
    if not files:
        raise InputError(f"There are no labels in {folder}. If they are in a .tar file, unpack it.")
    return (_read_frame(Path(path), number / PANOPTIC_FPS) for number, path in files.items())


def _read_frame(path: Path, stamp: float) -> Skeletons:
    try:
        if path.stat().st_size > _MAX_LABEL_BYTES:
            raise ValueError(f"it is larger than {_MAX_LABEL_BYTES // 10**6} MB")
        bodies = json.loads(path.read_bytes())["bodies"]
        ids = np.array([body["id"] for body in bodies], int)
        values = np.array([body["joints19"] for body in bodies], float).reshape(len(ids), len(JOINTS_19), 4)
    except KeyError as error:
        raise InputError(f"Cannot read the labels {path}: {error} is missing.") from error
    except (OSError, ValueError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"Cannot read the labels {path}: {error}.") from error
    values = values[:, COCO_IN_19]
    joints = np.where(values[..., 3:] > 0, values[..., :3], np.nan) @ _R_WORLD_DOME.T / _CM
    return Skeletons(stamp, ids, joints, np.zeros((len(ids), JOINT_COUNT, 3, 3)), np.zeros((len(ids), 3)))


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
