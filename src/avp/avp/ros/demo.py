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
from avp.ros.domain import SPARE_DOMAINS, Claim, claim_first_free, users_domain
from avp.ros.flight_bag import image_topics, read_flight, write_video
from avp.ros.launcher import running
from avp.sim.flight_summary import FlightSummary, summarise

#: Takes a description and a number of steps, and yields a function to call with the steps done since.
Progress = Callable[[str, float | None], AbstractContextManager[Callable[..., None]]]

LONGEST_FLIGHT = 300.0  # s, of all drones together; each adds 14 MB a second to the bag
_SAMPLE_PERIOD = 0.25  # s between readings of memory
_TAKEOFF_AND_LANDING = 15.0  # s, with start-up; only the progress bar relies on it
_FIRST_DDS_PORT, _PORTS_A_DOMAIN = 7400, 250  # by the RTPS standard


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
            f"of a camera's {summary.frames / summary.seconds:.1f}",
            "Closest approach": f"{summary.closest_approach_m:.2f} m to a person, horizontally",
            "Peak memory": f"{self.peak_memory_mb:.0f} MB, all processes together",
            "Video": self.video,
            "Bag": self.bag,
        }
        lines = [f"  {name:<21}{value}" for name, value in rows.items()]
        return "\n".join([f"Simulated flight of {summary.seconds:.1f} s", *lines])


def run_demo(parent: Path, duration: float, arguments: Mapping[str, str], progress: Progress) -> Demo:
    """Fly `drone_pose` with these further launch arguments, into a new folder under `parent`."""
    longest = LONGEST_FLIGHT / int(arguments.get("drones", 1))
    if not 1 <= duration <= longest:
        raise InputError(f"The demo flies for 1 to {longest:.0f} s, not {duration:g}.")
    folder = _new_folder(parent)
    bag_path, video_path = folder / "bag", folder / "flight.mp4"
    # Whatever AVP_NETWORK says: a domain that is free here may be in use on another machine.
    fixed = {"duration": str(duration), "record": str(bag_path.resolve()), "network": "loopback"}
    try:
        claim = claim_spare_domain()
        description = f"Flying in ROS domain {claim.domain}"
        with claim.holder, progress(description, duration + _TAKEOFF_AND_LANDING) as advance:
            peak = _fly({**arguments, **fixed}, claim, advance)
    finally:
        with suppress(OSError):
            folder.rmdir()  # only if nothing was recorded
    with BagReader(bag_path) as bag:
        flight = read_flight(bag)
        summary = summarise(flight)
        with progress("Making the video", sum(bag.counts[topic] for topic in image_topics(bag))) as advance:
            write_video(bag, flight, video_path, advance)
    return Demo(summary, peak / 1e6, video_path, bag_path)


def claim_spare_domain() -> Claim:
    """One that is not the user's own, and in which no DDS program on this machine has a port."""
    ports = [connection.laddr.port for connection in psutil.net_connections("udp") if connection.laddr]
    taken = {users_domain(), *((port - _FIRST_DDS_PORT) // _PORTS_A_DOMAIN for port in ports)}
    if claim := claim_first_free(domain for domain in SPARE_DOMAINS if domain not in taken):
        return claim
    raise InputError(
        f"The demo needs a ROS domain of its own, and {SPARE_DOMAINS[0]} to {SPARE_DOMAINS[-1]} are all in "
        "use. Stop another demo first."
    )


def _new_folder(parent: Path) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        folder = parent / f"demo-{number}"
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def _fly(arguments: dict[str, str], claim: Claim, advance: Callable[..., None]) -> int:
    """Run the graph to its end, and return the peak of its memory, in bytes."""
    peak = 0
    with running("drone_pose", arguments, claim) as graph:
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
