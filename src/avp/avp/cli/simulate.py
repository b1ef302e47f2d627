"""`avp simulate`: recordings with truth."""

from dataclasses import asdict
from pathlib import Path
from time import perf_counter
from typing import Annotated

from typer import Option, Typer

from avp.cli.inputs import Units, Up, check_calibration_given
from avp.cli.output import JsonOption, explaining_errors, progress, report

simulate = Typer(no_args_is_help=True, help="Write a simulated recording, with truth.")


@simulate.command()
@explaining_errors
def dome(
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="A new or empty folder.")],
    people: Annotated[int, Option(metavar="N", help="From 0 to 10.")] = 3,
    seconds: Annotated[float, Option(metavar="S", help="The recording's length.")] = 5.0,
    fps: Annotated[
        float, Option(metavar="F", help="Frames a second. 30 gives videos; fewer give numbered images.")
    ] = 30.0,
    calibration: Annotated[
        Path | None,
        Option(metavar="FILE", help="A rig's calibration, in place of our dome."),
    ] = None,
    units: Units = None,
    up: Up = None,
    cameras: Annotated[
        str, Option(metavar="N|A,B|all", help="So many cameras, spread around the dome, or those named.")
    ] = "all",
    size: Annotated[int, Option(metavar="PIXELS", help="Each image's longer side.")] = 960,
    motion: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Captured motion: a .bvh, an .npz, or their folder. May be repeated."),
    ] = None,
    clips: Annotated[
        str | None, Option(metavar="A,B", help="Use only these clips (05_01) or subjects (05) of --motion.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The same options and seed give the same files.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Film simulated people in a dome of cameras, in CMU Panoptic's layout."""
    from avp.recordings.calibration.read import placed_rig
    from avp.sim.clips import read_clips
    from avp.sim.dome import Dome, builtin_rig
    from avp.sim.dome_recording import write_recording
    from avp.sim.dome_scene import DomeScene

    start = perf_counter()
    check_calibration_given(calibration, units, up)
    placed, world = placed_rig(calibration.expanduser(), units, up) if calibration else (builtin_rig(), None)
    rig = Dome.around(placed).resized(size)
    if cameras != "all":
        rig = rig.spread(int(cameras)) if cameras.isdecimal() else rig.only(_names(cameras))
    captured = read_clips(
        [path.expanduser() for path in motion or ()], None if clips is None else _names(clips)
    )
    scene = DomeScene.build(rig, people, seconds, fps, seed, captured)
    frames = len(scene.frame_numbers)
    with progress("Rendering images", frames * len(rig.cameras)) as advance:
        write_recording(scene, output.expanduser(), advance)

    summary = {
        "output": str(output),
        "frames": frames,
        "people": people,
        "cameras": [camera.name for camera in rig.cameras],
        "world": world.summary() if world else None,
        "clips": list(scene.clips),
        "images_per_second": frames * len(rig.cameras) / (perf_counter() - start),
    }
    text = (
        f"frames        {frames}, from {len(rig.cameras)} cameras\n"
        f"people        {people}\n"
        f"motion        {', '.join(scene.clips) or 'built in'}\n"
        f"speed         {summary['images_per_second']:.0f} images a second\n"
        f"wrote         {output}"
    )
    report(summary, text, as_json)


@simulate.command()
@explaining_errors
def flight(
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="A new or empty folder.")],
    people: Annotated[int, Option(metavar="N", help="From 0 to 10.")] = 2,
    seconds: Annotated[float, Option(metavar="S", help="Between take-off and landing.")] = 30.0,
    drones: Annotated[int, Option(metavar="N", help="From 1 to 5.")] = 1,
    policy: Annotated[str, Option(metavar="NAME|FILE", help="What chooses the viewpoints.")] = "scout",
    motion: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Captured motion: a .bvh, an .npz, or their folder. May be repeated."),
    ] = None,
    clips: Annotated[
        str | None, Option(metavar="A,B", help="Use only these clips (05_01) or subjects (05) of --motion.")
    ] = None,
    still: Annotated[bool, Option("--still", help="The people do not move.")] = False,
    aideck: Annotated[bool, Option("--aideck", help="Film through a simulated AI-deck.")] = False,
    modelled: Annotated[
        bool, Option("--modelled", help="A modelled detector, in place of rendering: the bag has no images.")
    ] = False,
    seed: Annotated[int, Option(metavar="N", help="The same options and seed give the same flight.")] = 0,
    as_json: JsonOption = False,
) -> None:
    """Fly simulated drones around people, into a bag such as record:= writes."""
    from avp.ros.installation import require_ros

    require_ros()  # for the messages' types
    from avp.ros.simulated_bag import record_flight
    from avp.sim.clips import read_clips
    from avp.sim.flight.setup import check_seconds, usual_setup
    from avp.sim.flight_summary import summarise
    from avp.sim.motion import flight_motion, frozen

    check_seconds(seconds)
    setup = usual_setup(drones, aideck, modelled)
    captured = read_clips(
        [path.expanduser() for path in motion or ()], None if clips is None else _names(clips)
    )
    moves = flight_motion(captured, people, seconds, seed)
    with progress("Flying", seconds) as advance:
        flown = record_flight(
            output.expanduser(), frozen(moves) if still else moves, policy, seconds, setup, seed, advance
        )

    summary = summarise(flown)
    lines = {
        "flight": f"{summary.seconds:.1f} s, {len(flown.shots)} images in all",
        "error": f"{summary.error_mm:.0f} mm, with a recall of {summary.recall:.1%}" if people else "nobody",
        **{robot: f"landed early: {fault}" for robot, fault in flown.faults.items()},
        "wrote": output,
    }
    extras = {"output": str(output), "people": people, "drones": drones, "faults": dict(flown.faults)}
    report(extras | asdict(summary), "\n".join(f"{name:<14}{text}" for name, text in lines.items()), as_json)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
