"""Time and memory of `avp reconstruct` and `avp check`, on a recording and on one ten times as long.

The recordings hold modelled keypoints of people who come and go, as OpenPose folders and as a bag.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import psutil
from rclpy.serialization import serialize_message
from tf2_msgs.msg import TFMessage

from avp.fusion.warm_up import warm_up
from avp.perception.detections import Detections
from avp.recordings.bag_writer import BagWriter
from avp.recordings.panoptic import write_calibration
from avp.ros import convert, names
from avp.ros.nodes.recorder import message_definition
from avp.ros.tf import to_transform_stamped
from avp.sim.modelled_detector import ModelledDetector
from avp.sim.motion import open_motion
from avp.sim.ring import ring

CAMERAS = [replace(camera, name=f"00_{index:02}") for index, camera in enumerate(ring(3))]
FPS = 5
SCENE = 45  # s, repeated; nobody's looks are known, so each visit is a new track
ARRIVALS = np.array([0, 4, 8, 12])  # s into the scene
STAY = 25  # s
LONGER = 10  # times
OUTPUTS = (".npz", ".csv", ".trc", ".c3d", ".html")
SAMPLE_PERIOD = 0.01  # s

Scene = list[list[Detections]]  # by frame, then by camera


def modelled_scene() -> Scene:
    motion, detector, scene = open_motion("builtin", len(ARRIVALS)), ModelledDetector(), []
    for frame in range(SCENE * FPS):
        stayed = frame / FPS - ARRIVALS
        truth = motion.at(frame / FPS).select((stayed >= 0) & (stayed < STAY))
        scene.append([detector.detect(camera, truth) for camera in CAMERAS])
    return scene


def write_folders(folder: Path, scene: Scene, frames: int) -> list[str]:
    """A file for each frame; repeats of the scene are links, to spare the disk. Returns the options due."""
    for camera in CAMERAS:
        (folder / camera.name).mkdir(parents=True)
    write_calibration(folder / "calibration.json", CAMERAS, "modelled")
    for frame, views in enumerate(scene[:frames]):
        for camera, found in zip(CAMERAS, views, strict=True):
            keypoints = np.nan_to_num(np.insert(found.keypoints, 2, 0.8, axis=-1))
            people = [{"pose_keypoints_2d": person.round(2).ravel().tolist()} for person in keypoints]
            first = folder / camera.name / f"{frame}_keypoints.json"
            first.write_text(json.dumps({"people": people}))
            for repeat in range(frame + len(scene), frames, len(scene)):
                first.with_name(f"{repeat}_keypoints.json").hardlink_to(first)
    return ["--fps", str(FPS)]


def write_bag(folder: Path, scene: Scene, frames: int) -> list[str]:
    """Each camera's `poses` and `camera_info`, and its place on /tf_static."""
    places = [to_transform_stamped(0.0, names.WORLD, each.name, each.T_world_camera) for each in CAMERAS]
    infos = [convert.to_camera_info(convert.to_header(0.0, each.name), each.intrinsics) for each in CAMERAS]
    repeated = [
        [convert.to_detection_array(info.header, info, each) for info, each in zip(infos, views, strict=True)]
        for views in scene
    ]
    with closing(BagWriter(folder, message_definition)) as bag:

        def write(topic: str, stamp: float, message: object) -> None:
            bag.write(topic, round(stamp * 1e9), bag.trimmed(topic, serialize_message(message)))

        bag.add_topic("/tf_static", "tf2_msgs/msg/TFMessage", True)
        write("/tf_static", 0.0, TFMessage(transforms=places))
        for number in range(len(CAMERAS)):
            bag.add_topic(f"/cam{number}/camera_info", "sensor_msgs/msg/CameraInfo", False)
            bag.add_topic(f"/cam{number}/poses", "avp_interfaces/msg/DetectionArray", False)
        for frame in range(frames):
            stamp = 1 + frame / FPS
            for number, (info, poses) in enumerate(zip(infos, repeated[frame % len(scene)], strict=True)):
                info.header = poses.header = convert.to_header(stamp, info.header.frame_id)
                write(f"/cam{number}/camera_info", stamp, info)
                write(f"/cam{number}/poses", stamp, poses)
    return []


@dataclass
class Stage:
    """From one line of progress to the next."""

    name: str
    start: float = field(default_factory=time.monotonic)
    peak: int = 0  # resident bytes


def watch(folder: Path, arguments: list[str]) -> dict[str, tuple[float, float]]:
    """Seconds and peak MB for each stage that the command announces."""
    stages, log = [Stage("Starting")], []
    command = [sys.executable, "-m", "avp", *arguments]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with psutil.Popen(command, cwd=folder, text=True, **pipes) as process:

        def sample() -> None:
            with suppress(psutil.NoSuchProcess):
                stage = stages[-1]
                stage.peak = max(stage.peak, process.memory_info().rss)

        def follow() -> None:
            for line in process.stderr:
                log.append(line)
                if line.endswith("...\n"):
                    stages.append(Stage(line.removesuffix("...\n")))
                    sample()

        follower = threading.Thread(target=follow)
        follower.start()
        while follower.is_alive():
            sample()
            follower.join(SAMPLE_PERIOD)
    if process.returncode:
        sys.exit("".join(log))
    totals: dict[str, tuple[float, float]] = {}
    for stage, end in zip(stages, [*(each.start for each in stages[1:]), time.monotonic()], strict=True):
        seconds, peak = totals.get(stage.name, (0.0, 0.0))  # a stage may run twice
        totals[stage.name] = seconds + end - stage.start, max(peak, stage.peak / 1e6)
    return totals


def written(folder: Path, stage: str) -> str:
    """MB in the stage's output, which may be a file for each person."""
    suffix = Path(stage.split()[-1]).suffix
    return f"{sum(path.stat().st_size for path in folder.glob(f'*{suffix}')) / 1e6:.1f}" if suffix else ""


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def compare(label: str, folders: list[Path], arguments: list[str]) -> None:
    short, long = (watch(folder, arguments) for folder in folders)
    for stage in short | long:
        (seconds, peak), (long_seconds, long_peak) = (run.get(stage, (np.nan,) * 2) for run in (short, long))
        times = f"{seconds:.2f}", f"{long_seconds:.2f}", f"{long_seconds / seconds:.1f}"
        sizes = (written(folder, stage) for folder in folders)
        row(label, arguments[0], stage, *times, f"{peak:.0f}", f"{long_peak:.0f}", *sizes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=4, help="of the shorter recording")
    parser.add_argument("--fusion", default="filter")
    parser.add_argument("--overlay", action="store_true", help="also draw every fifth frame, which is slow")
    arguments = parser.parse_args()
    reconstruct = ["reconstruct", "input", "--fusion", arguments.fusion]
    commands = [[*reconstruct, *(f"--output=poses{suffix}" for suffix in OUTPUTS)], ["check", "input"]]
    if arguments.overlay:
        commands.append([*reconstruct, "--every", "5", "--output=overlay.mp4"])

    warm_up(smoother=True)  # or the first run might hold a compiler's memory
    scene, lengths = modelled_scene(), (arguments.minutes, LONGER * arguments.minutes)
    seconds, peaks, files = (
        [f"{of}, {each:g} min" for each in lengths] for of in ("s", "peak MB", "file MB")
    )
    header = ["input", "command", "stage", *seconds, "times as long", *peaks, *files]
    row(*header)
    row(*["---"] * len(header))
    for label, write in (("folders", write_folders), ("bag", write_bag)):
        with tempfile.TemporaryDirectory() as name:
            folders = [Path(name, "short"), Path(name, "long")]
            for folder, minutes in zip(folders, lengths, strict=True):
                folder.mkdir()
                options = write(folder / "input", scene, round(60 * minutes * FPS))
            for command in commands:
                compare(label, folders, [*command, *options])


if __name__ == "__main__":
    main()
