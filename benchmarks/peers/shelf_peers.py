"""aniposelib and Pose2Sim on OpenPose's detections, as `shelf_data` gives them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from peers.environment import run_in_peer
from scipy.optimize import linear_sum_assignment
from scipy.spatial.transform import Rotation

from avp.geometry.camera import Camera
from avp.geometry.skeleton import JOINT_COUNT, LIMB_JOINTS, Skeletons
from avp.geometry.transforms import invert
from avp.recordings.openpose import BODY_25

ANIPOSELIB = "aniposelib==0.8.0"
POSE2SIM = "pose2sim==0.10.49"
_HERE = Path(__file__).parent

# These are the best of a search on the very labels that score the peers, which favours the peers.
_ANIPOSE_MIN_SCORE = 0.3  # it weighs all keypoints alike, so weak ones must go
_SAME_PERSON = 50.0  # px from a projected label, as a median over the limb joints
_POSE2SIM_SETTINGS = {
    "personAssociation": {"multi_person": {"reconstruction_error_threshold": 0.2, "min_affinity": 0.2}},
    "triangulation": {
        "reproj_error_threshold_triangulation": 20,
        "likelihood_threshold_triangulation": 0.2,
        "min_chunk_size": 1,  # its default of 10 drops short tracks, which costs 7 mm
        "make_c3d": False,
    },
}

#: By frame and camera, (people, 25, 3) BODY_25 keypoints and scores.
People = Sequence[Sequence[np.ndarray]]


@dataclass(frozen=True)
class PeerRun:
    frames: list[Skeletons]  # with no covariance
    ms_per_frame: float
    batch_ms_per_frame: float | None = None  # with all frames in one call


def aniposelib(cameras: Sequence[Camera], people: People, truths: Sequence[Skeletons]) -> PeerRun:
    """Its default triangulation of 17 joints. It does no matching, so the labels say who is who."""
    grouped = [_identified(cameras, views, truth) for views, truth in zip(people, truths, strict=True)]
    ends = np.cumsum([group.shape[1] for group in grouped])
    with TemporaryDirectory() as name:
        folder = Path(name)
        _write_calibration(folder / "calibration.toml", cameras)
        np.savez(folder / "keypoints.npz", keypoints=np.concatenate(grouped, axis=1), ends=ends)
        run_in_peer("aniposelib", [ANIPOSELIB], _HERE / "aniposelib_script.py", folder)
        result = dict(np.load(folder / "result.npz"))
    frames = [
        _skeletons(truth.stamp, truth.ids, joints[: len(truth)])
        for truth, joints in zip(truths, np.split(result["joints"], ends[:-1]), strict=True)
    ]
    return PeerRun(frames, *(1000 * float(result[key]) / len(frames) for key in ("live", "batch")))


def pose2sim(cameras: Sequence[Camera], people: People, fps: float) -> PeerRun:
    """Its matching and triangulation, from OpenPose's files to its own. It fills gaps from later frames."""
    with TemporaryDirectory() as name:
        folder = Path(name)
        _write_calibration(folder / "calibration" / "calibration.toml", cameras)
        _write_openpose(folder / "pose", people)
        project = {"project_dir": name, "multi_person": True, "frame_rate": fps}
        config = {"project": project, "pose": {"pose_model": "BODY_25"}, **_POSE2SIM_SETTINGS}
        (folder / "config.json").write_text(json.dumps(config))
        run_in_peer("pose2sim", [POSE2SIM], _HERE / "pose2sim_script.py", folder, len(people))
        result = dict(np.load(folder / "result.npz"))
    frames = [
        _skeletons(frame / fps, np.arange(1, len(joints) + 1), joints[:, BODY_25])
        for frame, joints in enumerate(result["joints"])
    ]
    return PeerRun(frames, 1000 * float(result["seconds"]) / len(frames))


def _identified(cameras: Sequence[Camera], views: Sequence[np.ndarray], truth: Skeletons) -> np.ndarray:
    """(cameras, people, 17, 2) pixels: the labelled people, then the other detections in any order.

    The others give no pose that is scored. They are there so that the peer has as much work as we do.
    """
    grouped = np.full((len(cameras), max(len(truth), *map(len, views)), JOINT_COUNT, 2), np.nan)
    for slots, camera, view in zip(grouped, cameras, views, strict=True):
        pixels = np.where(view[:, BODY_25, 2:] >= _ANIPOSE_MIN_SCORE, view[:, BODY_25, :2], np.nan)
        offsets = (camera.project(truth.joints)[:, None] - pixels)[:, :, LIMB_JOINTS]
        distances = np.ma.median(np.ma.masked_invalid(np.linalg.norm(offsets, axis=-1)), axis=-1)
        costs = np.minimum(np.ma.filled(distances, _SAME_PERSON), _SAME_PERSON)
        labels, found = linear_sum_assignment(costs)
        near = costs[labels, found] < _SAME_PERSON
        slots[labels[near]] = pixels[found[near]]
        others = np.delete(pixels, found[near], axis=0)[: len(slots) - len(truth)]
        slots[len(truth) : len(truth) + len(others)] = others
    return grouped


def _skeletons(stamp: float, ids: np.ndarray, joints: np.ndarray) -> Skeletons:
    people = Skeletons(stamp, ids, joints, np.zeros((*joints.shape, 3)), np.zeros((len(ids), 3)))
    return people.select(np.isfinite(joints).any(axis=(1, 2)))


def _write_calibration(path: Path, cameras: Sequence[Camera]) -> None:
    lines = []
    for index, camera in enumerate(cameras):
        lens, T_camera_world = camera.intrinsics, invert(camera.T_world_camera)
        entry = {
            "name": f"cam{index}",
            "size": [lens.width, lens.height],
            "matrix": lens.K.tolist(),
            "distortions": lens.distortion.tolist(),
            "rotation": Rotation.from_matrix(T_camera_world[:3, :3]).as_rotvec().tolist(),
            "translation": T_camera_world[:3, 3].tolist(),
        }
        lines += [f"[cam_{index}]", *(f"{key} = {json.dumps(value)}" for key, value in entry.items())]
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(lines))


def _write_openpose(folder: Path, people: People) -> None:
    for frame, views in enumerate(people):
        for index, view in enumerate(views):
            path = folder / f"cam{index}_json" / f"cam{index}_{frame:06d}.json"
            path.parent.mkdir(parents=True, exist_ok=True)
            found = [{"pose_keypoints_2d": person.ravel().tolist()} for person in view]
            path.write_text(json.dumps({"version": 1.3, "people": found}))
