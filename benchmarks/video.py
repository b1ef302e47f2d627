"""From video files to 3d on Pose2Sim's demo: `avp reconstruct` beside MediaPipe with aniposelib."""

import argparse
import json
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from peers.environment import run_in_peer
from scipy.optimize import linear_sum_assignment
from shelf_data import DATA

from avp.fusion.observation import Observation
from avp.fusion.tracker import Tracker
from avp.geometry.camera import Camera
from avp.geometry.skeleton import JOINT_COUNT, LIMB_JOINTS
from avp.inference.catalog import MODELS, model_folder
from avp.inference.download import fetch
from avp.perception.estimator import Frame, PoseEstimator
from avp.recordings.open import open_recording

DEMO = DATA / "pose2sim_demo"
PEER = ["mediapipe==0.10.21", "aniposelib==0.8.0"]  # the last MediaPipe whose wheel carries its networks
SETTINGS = ["", "--model lite", "--views 2", "--views 2 --model lite", "--views 1", "--views 1 --model lite"]
SCORED_EVERY = 3  # frames; heavy is slow, and this shares no factor with the four cameras' turns

#: The `avp` command, with the clocks read after its first frame and after it has written its output.
TIMED_AVP = """
import contextlib, json, sys, time
import avp.cli.output
clocks = []
def read_clocks(): clocks.append((time.time(), time.process_time()))
avp.cli.output.progress = lambda *_: contextlib.nullcontext(read_clocks)
from avp.cli.main import app
app(sys.argv[1:], standalone_mode=False)
read_clocks()
print(json.dumps([clocks[0], clocks[-1]]))
"""

#: Runs a system. Gives its standard output, which ends in the clocks, and (frames, people, 17, 3) joints.
System = Callable[[], tuple[str, np.ndarray]]


@dataclass(frozen=True)
class Reference:
    cameras: list[Camera]
    keypoints: np.ndarray  # (cameras, scored frames, people, 17, 2) px; NaN where heavy found nobody
    guides: np.ndarray  # (cameras, frames, people, 17, 2) px: roughly where each person is, if in view


def make_reference() -> Reference:
    """Heavy finds and crops people in each camera alone. The tracker only says who is who."""
    recording = open_recording(DEMO, every=SCORED_EVERY)
    cameras, estimator, tracker = recording.cameras, PoseEstimator("heavy"), Tracker()
    found, tracked = [], []
    for instant in recording.instants():
        frames = [Frame(camera.name, instant.stamp, instant.read(camera.name)) for camera in cameras]
        found.append(estimator.estimate(frames))
        tracker.update([Observation(instant.stamp, *view) for view in zip(cameras, found[-1], strict=True)])
        tracked.append(tracker.skeletons())
    people = tracked[0].ids.tolist()
    joints = np.array([each.joints[[each.ids.tolist().index(one) for one in people]] for each in tracked])
    guides = np.array([camera.project(joints) for camera in cameras])

    keypoints = np.full_like(guides, np.nan)
    for view, frame in np.ndindex(guides.shape[:2]):
        poses, expected = found[frame][view].keypoints, guides[view, frame]
        distances = np.median(np.linalg.norm(expected[:, None] - poses, axis=-1), axis=-1)
        for person, pose in zip(*linear_sum_assignment(np.nan_to_num(distances, nan=1e9)), strict=True):
            if distances[person, pose] < np.ptp(poses[pose], axis=0).max() / 4:
                inside = cameras[view].intrinsics.contains(poses[pose])
                keypoints[view, frame, person, inside] = poses[pose, inside]
    guides = np.where(np.isfinite(keypoints).any(axis=(1, 3, 4), keepdims=True), guides, np.nan)
    frame_count = open_recording(DEMO).frame_count
    return Reference(cameras, keypoints, guides.repeat(SCORED_EVERY, axis=1)[:, :frame_count])


def run_avp(setting: str, folder: Path) -> tuple[str, np.ndarray]:
    output = folder / "avp.npz"
    command = [sys.executable, "-c", TIMED_AVP, "reconstruct", str(DEMO), "-o", str(output), *setting.split()]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    with np.load(output) as result:
        return printed, result["joints"]


def run_peer(model: str, folder: Path) -> tuple[str, np.ndarray]:
    fetch(MODELS[model])
    printed = run_in_peer(
        "mediapipe",
        PEER,
        Path(__file__).parent / "peers" / "mediapipe_video.py",
        DEMO / "calibration" / "Calib_qualisys.toml",
        folder / "guides.npy",
        folder / "peer.npy",
        model,
        model_folder() / MODELS[model].file,
        *sorted((DEMO / "videos").glob("*.mp4")),
    ).stdout
    return printed, np.load(folder / "peer.npy")


def timed(system: System) -> tuple[np.ndarray, np.ndarray]:
    """Seconds to the first frame, from there to the end, and of CPU from there to the end; and the joints."""
    start = time.time()
    printed, joints = system()
    (first, first_cpu), (end, end_cpu) = json.loads(printed.splitlines()[-1])
    return np.array([first - start, end - first, end_cpu - first_cpu]), joints


def quality(joints: np.ndarray, reference: Reference) -> str:
    """Each reference person is paired with one track for the whole clip. Missing poses add no error."""
    projected = np.array([camera.project(joints[::SCORED_EVERY]) for camera in reference.cameras])
    offsets = reference.keypoints[:, :, :, None] - projected[:, :, None]
    errors = np.ma.masked_invalid(np.linalg.norm(offsets, axis=-1)[..., LIMB_JOINTS])
    people, tracks = linear_sum_assignment(errors.mean(axis=(0, 1, 4)).filled(1e9))
    posed = np.isfinite(joints).all(axis=-1).sum(axis=-1) == JOINT_COUNT
    wanted = len(joints) * reference.keypoints.shape[2]
    errors = errors[:, :, people, tracks].reshape(len(reference.cameras), -1)
    means, medians = (
        " / ".join(f"{px:.1f}" for px in by(errors, axis=1)) for by in (np.ma.mean, np.ma.median)
    )
    return f"{posed[:, tracks].sum()} of {wanted} | {joints.shape[1]} | {means} | {medians}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--settings", nargs="*", default=SETTINGS, help="options of `avp reconstruct`")
    parser.add_argument("--runs", type=int, default=3, help="of each system, in turns; the fastest counts")
    options = parser.parse_args()

    reference = make_reference()
    with TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "guides.npy", reference.guides)
        systems: dict[str, System] = {
            "MediaPipe, stock (full)": partial(run_peer, "full", folder),
            "MediaPipe, lite": partial(run_peer, "lite", folder),
        }
        for setting in options.settings:
            systems[f"avp `{setting}`" if setting else "avp, default"] = partial(run_avp, setting, folder)
        rounds = [[timed(system) for system in systems.values()] for _ in range(options.runs)]

    seconds = np.min([[clocks for clocks, _ in results] for results in rounds], axis=0)
    print(
        "| system | start-up, s | the rest, s | speed-up | in all, s | speed-up | CPU for the rest, s "
        "| poses | tracks | mean error by camera, px | median, px |"
    )
    print("| --- " * 11 + "|")
    for system, (start_up, rest, cpu), (_, joints) in zip(systems, seconds, rounds[0], strict=True):
        print(
            f"| {system} | {start_up:.2f} | {rest:.2f} | {seconds[0, 1] / rest:.1f} | {start_up + rest:.2f} "
            f"| {seconds[0, :2].sum() / (start_up + rest):.1f} | {cpu:.2f} | {quality(joints, reference)} |"
        )


if __name__ == "__main__":
    main()
