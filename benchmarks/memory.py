"""The memory of `avp reconstruct` over an hour of modelled keypoints, in which people come and go."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from avp.fusion.warm_up import warm_up
from avp.recordings.panoptic import write_calibration
from avp.sim.modelled_detector import ModelledDetector
from avp.sim.motion import open_motion
from avp.sim.ring import ring

CAMERAS = [replace(camera, name=f"00_{index:02}") for index, camera in enumerate(ring(3))]
SCENE = 45  # s, repeated; nobody's looks are known, so each visit is a new track
ARRIVALS = np.array([0, 4, 8, 12])  # s into the scene
STAY = 25  # s
MOMENTS = (0.1, 0.25, 0.5, 0.75, 1.0)  # shares of a stage's time
SAMPLE_PERIOD = 0.05  # s


def record(folder: Path, minutes: int, fps: int) -> None:
    """OpenPose folders with a file for each frame. Repeats of the scene are links, to spare the disk."""
    motion, detector = open_motion("builtin", len(ARRIVALS)), ModelledDetector()
    for camera in CAMERAS:
        (folder / camera.name).mkdir(parents=True)
    write_calibration(folder / "calibration.json", CAMERAS, "modelled")
    frames = 60 * minutes * fps
    for frame in range(min(SCENE * fps, frames)):
        stayed = frame / fps - ARRIVALS
        truth = motion.at(frame / fps).select((stayed >= 0) & (stayed < STAY))
        for camera in CAMERAS:
            keypoints = np.nan_to_num(np.insert(detector.detect(camera, truth).keypoints, 2, 0.8, axis=-1))
            people = [{"pose_keypoints_2d": person.round(2).ravel().tolist()} for person in keypoints]
            first = folder / camera.name / f"{frame}_keypoints.json"
            first.write_text(json.dumps({"people": people}))
            for repeat in range(frame + SCENE * fps, frames, SCENE * fps):
                first.with_name(f"{repeat}_keypoints.json").hardlink_to(first)


def watch(folder: Path, options: list[str]) -> tuple[dict, dict[str, list[tuple[float, int]]]]:
    """The command's summary, and for each stage that it announces, times and resident bytes."""
    samples, stage, log = defaultdict(list), "Starting", folder / "log.txt"
    command = [sys.executable, "-m", "avp", "reconstruct", "input", "--json", *options]
    with (
        log.open("w") as errors,
        log.open() as lines,
        psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=errors) as process,
    ):
        while process.poll() is None:
            stage = [stage, *(line[:-4] for line in lines if line.endswith("...\n"))][-1]
            samples[stage].append((time.monotonic(), process.memory_info().rss))
            time.sleep(SAMPLE_PERIOD)
        if process.returncode:
            sys.exit(log.read_text())
        return json.load(process.stdout), samples


def rows(folder: Path, minutes: int, options: list[str]) -> None:
    summary, samples = watch(folder, options)
    for stage, series in samples.items():
        if stage == "Starting":
            continue
        times, resident = np.transpose(series)
        times -= times[0]
        peaks = [f"{resident[times <= share * times[-1]].max() / 1e6:.0f}" for share in MOMENTS]
        written = folder / stage.split()[-1]
        size = f"{written.stat().st_size / 1e6:.0f}" if written.exists() else ""
        cells = [minutes, summary["frames"], summary["people"], stage, *peaks, f"{times[-1]:.0f}", size]
        print(f"| {' | '.join(map(str, cells))} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fps", type=int, default=5, help="25 takes about five times as long")
    parser.add_argument("--fusion", default="filter")
    arguments = parser.parse_args()
    options = ["--fps", str(arguments.fps), "--fusion", arguments.fusion]
    warm_up(smoother=True)  # or the first run might hold a compiler's memory
    moments = " | ".join(f"peak MB by {share:.0%}" for share in MOMENTS)
    print(f"| minutes | frames | tracks | stage | {moments} | s | file MB |")
    print("| --- " * (6 + len(MOMENTS)) + "|")
    for minutes in (6, 60):  # the short run shows what grows with the input before the first frame
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            record(folder / "input", minutes, arguments.fps)
            rows(folder, minutes, [*options, "-o", "poses.npz", "-o", "poses.csv"])
            rows(folder, minutes, [*options, "--every", "5", "-o", "overlay.mp4"])  # drawing is slow


if __name__ == "__main__":
    main()
