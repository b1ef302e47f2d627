"""The demo: a simulated flight through the real node graph, then its summary and its video."""

import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import psutil

from avp.errors import InputError
from avp.recordings.bag_reader import BagReader
from avp.ros.flight_bag import IMAGES, read_flight, write_video
from avp.ros.launcher import running
from avp.sim.flight_summary import FlightSummary, summarise

#: Takes a description and a number of steps, and yields a function to call with the steps done since.
Progress = Callable[[str, float | None], AbstractContextManager[Callable[..., None]]]

LONGEST_FLIGHT = 300.0  # s; the bag grows by 14 MB a second
_SAMPLE_PERIOD = 0.25  # s between readings of memory
_TAKEOFF_AND_LANDING = 15.0  # s, with start-up; only the progress bar relies on it


@dataclass(frozen=True)
class Demo:
    summary: FlightSummary
    peak_memory_mb: float  # resident, summed over all processes, so shared libraries count many times
    video: Path
    bag: Path

    def describe(self) -> str:
        summary = self.summary
        rows = {
            "Error against truth": f"{summary.error_mm:.0f} mm, mean of limb joints, in world coordinates",
            "Recall": f"{summary.recall:.1%}",
            "Identity switches": summary.identity_switches,
            "Frame rate": f"{summary.frames_per_second:.1f} a second through the pipeline, "
            f"of the camera's {summary.frames / summary.seconds:.1f}",
            "Closest approach": f"{summary.closest_approach_m:.2f} m to a person, horizontally",
            "Peak memory": f"{self.peak_memory_mb:.0f} MB, all processes together",
            "Video": self.video,
            "Bag": self.bag,
        }
        lines = [f"  {name:<21}{value}" for name, value in rows.items()]
        return "\n".join([f"Simulated flight of {summary.seconds:.1f} s", *lines])


def run_demo(parent: Path, duration: float, arguments: Mapping[str, str], progress: Progress) -> Demo:
    """Fly `drone_pose` with these further launch arguments, into a new folder under `parent`."""
    if not 1 <= duration <= LONGEST_FLIGHT:
        raise InputError(f"The demo flies for 1 to {LONGEST_FLIGHT:.0f} s, not {duration:g}.")
    folder = _new_folder(parent)
    bag_path, video_path = folder / "bag", folder / "flight.mp4"
    try:
        with progress("Flying", duration + _TAKEOFF_AND_LANDING) as advance:
            peak = _fly({**arguments, "duration": str(duration), "record": str(bag_path.resolve())}, advance)
    finally:
        with suppress(OSError):
            folder.rmdir()  # only if nothing was recorded
    with BagReader(bag_path) as bag:
        flight = read_flight(bag)
        summary = summarise(flight)
        with progress("Making the video", bag.counts.get(IMAGES)) as advance:
            write_video(bag, flight, video_path, advance)
    return Demo(summary, peak / 1e6, video_path, bag_path)


def _new_folder(parent: Path) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        folder = parent / f"demo-{number}"
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def _fly(arguments: dict[str, str], advance: Callable[..., None]) -> int:
    """Run the graph to its end, and return the peak of its memory, in bytes."""
    peak = 0
    with running("drone_pose", arguments) as graph:
        shown = time.monotonic()
        while (status := graph.wait(_SAMPLE_PERIOD)) is None:
            peak = max(peak, _resident_bytes())
            before, shown = shown, time.monotonic()
            advance(shown - before)
    if status != 0:
        raise InputError(f"The flight ended with exit status {status}; the nodes' messages above say why.")
    return peak


def _resident_bytes() -> int:
    """Of this process and all that it started."""
    total = 0
    for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total
