"""The keypoint network on each GPU back end: agreement with the CPU, latency and throughput.

Times run from crops in the host's memory to outputs in the host's memory, so both copies count.
Cutting the crops and decoding the outputs, which are the CPU's work on any device, do not.
"""

import argparse
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from time import perf_counter

import av
import numpy as np

from avp.errors import InputError
from avp.inference.catalog import KEYPOINT_MODELS, MODELS
from avp.inference.download import fetch
from avp.inference.network import Network
from avp.inference.session import Session
from avp.perception.blazepose import INPUT_SIZE, BlazePose
from avp.perception.crops import Crop
from avp.perception.estimator import Frame, PoseEstimator

DATA = Path(os.environ.get("AVP_DATA", Path(__file__).resolve().parents[2] / "shared/data"))
FRAME_STEP = 12
SMALL_BATCH = 8
THREADS = 4  # which keep the next batch staged while one runs
SECONDS = 3.0  # for each timing

Crops = list[tuple[np.ndarray, Crop]]


def real_crops(network: BlazePose) -> Crops:
    """Around everyone whom the CPU finds in Pose2Sim's demo."""
    videos = sorted((DATA / "pose2sim_demo").rglob("*.mp4"))
    if not videos:
        raise InputError(f"No videos in {DATA / 'pose2sim_demo'}. Set AVP_DATA.")
    estimator, crops = PoseEstimator(device="cpu"), []
    for path in videos:
        with av.open(str(path)) as video:
            for frame in islice(video.decode(video=0), 0, None, FRAME_STEP):
                image = frame.to_ndarray(format="rgb24")
                (people,) = estimator.estimate([Frame(str(path), frame.time, image)])
                crops += [(image, crop) for crop in map(network.crop_for_keypoints, people.keypoints) if crop]
    return crops


def joints(network: BlazePose, crops: Crops) -> np.ndarray:
    return np.array([pose.keypoints for pose in network.estimate(crops)])


def durations(work: Callable[[], object]) -> np.ndarray:
    work()
    stamps = [perf_counter()]
    while stamps[-1] - stamps[0] < SECONDS:
        work()
        stamps.append(perf_counter())
    return np.diff(stamps)


def row(model: str, device: str, crops: Crops, expected: np.ndarray) -> str:
    gaps = np.linalg.norm(joints(BlazePose(model, device, None), crops) - expected, axis=-1)
    session = Session(Network.from_file(fetch(MODELS[model]), INPUT_SIZE), device)
    images = np.stack([crop.cut(image, INPUT_SIZE) for image, crop in crops])
    small, large = (images[np.arange(size) % len(images)] for size in (SMALL_BATCH, session.largest_batch))
    latency = 1000 * durations(lambda: session.run(small))
    with ThreadPoolExecutor(THREADS) as pool:
        batches = [large] * 8 * THREADS
        rate = len(batches) * len(large) / durations(lambda: list(pool.map(session.run, batches))).mean()
    return (
        f"| {device} | {np.median(gaps):.2f} | {gaps.max():.2f} | {(gaps <= 1).mean():.1%} "
        f"| {np.median(latency):.2f} | {np.percentile(latency, 99):.2f} | {rate:,.0f} | {len(large)} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("devices", nargs="*", default=["torch", "cuda", "tensorrt"])
    parser.add_argument("--model", choices=KEYPOINT_MODELS, default="full")
    options = parser.parse_args()

    cpu = BlazePose(options.model, "cpu", None)
    crops = real_crops(cpu)
    expected, rows = joints(cpu, crops), []
    for device in options.devices:
        try:
            rows.append(row(options.model, device, crops, expected))
        except InputError as error:
            print(error, file=sys.stderr)
    if not rows:
        raise InputError("No device loaded, so nothing was measured.")
    side = np.median([crop.side for _, crop in crops])
    print(f"BlazePose {options.model}, on {len(crops)} real crops with a median side of {side:.0f} px.\n")
    print(
        "| device | px from the CPU, median | largest | joints within 1 px "
        f"| ms for {SMALL_BATCH} crops, median | 99th percentile | crops a second | in batches of |"
    )
    print("| --- " * 8 + "|", *rows, sep="\n")


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(str(error))
