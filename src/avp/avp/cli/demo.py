"""`avp demo`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from avp.cli.output import JsonOption, progress, report


def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", help="Each run makes a new folder in this one.")
    ] = Path("out"),
    duration: Annotated[float, typer.Option(help="Seconds between take-off and landing.")] = 30.0,
    drones: Annotated[int, typer.Option(min=1, help="How many fly, up to 4.")] = 1,
    people: Annotated[int, typer.Option(min=1, help="How many people are in the room, up to 10.")] = 2,
    motion: Annotated[str, typer.Option(help="still, builtin, or a BVH file.")] = "builtin",
    policy: Annotated[str, typer.Option(help="What chooses the viewpoints.")] = "greedy",
    seed: Annotated[int, typer.Option(help="Settles how the people look and move.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Fly a simulated drone around people, score its 3d poses, and leave a video and a bag."""
    from avp.ros.installation import require_ros

    require_ros()
    from avp.ros.demo import run_demo

    arguments = {
        "drones": str(drones),
        "people": str(people),
        "motion": motion,
        "policy": policy,
        "seed": str(seed),
    }
    result = run_demo(output, duration, arguments, progress)
    extras = {"peak_memory_mb": result.peak_memory_mb, "video": str(result.video), "bag": str(result.bag)}
    report(asdict(result.summary) | extras, result.describe(), as_json)
