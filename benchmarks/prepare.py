"""`avp prepare` against the bare cost of its decoding and inference, on the Pose2Sim demo's real videos.

The bare cost is that of plain loops on one core: PyAV decodes each video up to its last sampled frame, and
the networks run on the sampled ones. Divided by the cores, it is the best that a simple script could do.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter, process_time

import av
import cv2
import typer

from avp.perception.estimator import PoseEstimator
from avp.recordings.open import open_recording
from avp.recordings.sampling import sample

DEMO = Path(os.environ.get("AVP_DATA", Path(__file__).parents[2] / "shared/data")) / "pose2sim_demo"


def bare_costs(source: Path, fps: float) -> tuple[int, dict[str, float]]:
    """The number of images, and the CPU seconds of each part."""
    cv2.setNumThreads(1)
    recording, estimator = open_recording(source), PoseEstimator(threads=1)
    indexes = [stream.index() for stream in recording.streams]
    _, rows = sample(recording, [index.stamps for index in indexes], fps)
    seconds = dict.fromkeys(("plain decoding", "our decoding", "networks"), 0.0)
    for index, column in zip(indexes, rows.T, strict=True):
        wanted, start = column[column >= 0].tolist(), process_time()
        with av.open(str(index.files[0])) as container:
            container.streams.video[0].thread_count = 1
            for number, frame in zip(range(wanted[-1] + 1), container.decode(video=0), strict=False):
                if number in wanted:
                    frame.to_ndarray(format="rgb24")
        seconds["plain decoding"] += process_time() - start
        start = process_time()
        for image in index.excerpt(wanted)():
            decoded = process_time()
            seconds["our decoding"] += decoded - start
            estimator.estimate_apart([image])
            start = process_time()
            seconds["networks"] += start - decoded
    return int((rows >= 0).sum()), seconds


def main(source: Path = DEMO, fps: float = 2.0, copies: int = 10) -> None:
    """`copies` of the recording are prepared at once, so that start-up does not outweigh the work."""
    images, bare = bare_costs(source, fps)
    for part, seconds in bare.items():
        print(f"{part:16}{1000 * seconds / images:6.0f} ms of CPU an image")
    with tempfile.TemporaryDirectory() as scratch:
        takes = [Path(scratch, f"take{number}") for number in range(copies)]
        for take in takes:
            take.mkdir()
            for part in source.resolve().iterdir():
                (take / part.name).symlink_to(part)
        store, start = Path(scratch, "store"), perf_counter()
        command = [sys.executable, "-m", "avp", "prepare", *takes, "-o", store, "--fps", str(fps), "--json"]
        foretold = json.loads(subprocess.check_output(command))["foretold_seconds"]
        wall, size = perf_counter() - start, sum(file.stat().st_size for file in store.glob("*/*"))
    used, cores, total = (
        resource.getrusage(resource.RUSAGE_CHILDREN),
        len(os.sched_getaffinity(0)),
        copies * images,
    )
    ideal = copies * (bare["plain decoding"] + bare["networks"]) / cores
    print(
        f"{'avp prepare':16}{1000 * (used.ru_utime + used.ru_stime) / total:6.0f} ms of CPU an image in all"
    )
    print(f"{total} images on {cores} cores: {wall:.1f} s, against {ideal:.1f} s of bare cost")
    print(f"It foretold {foretold:.1f} s for the work after its sample")
    print(f"Largest process {used.ru_maxrss / 1024:.0f} MB; store {size / total / 1000:.1f} kB an image")


if __name__ == "__main__":
    typer.run(main)
