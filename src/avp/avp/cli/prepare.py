"""`avp prepare`: run the networks once over recordings, for training."""

from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Annotated, Any, cast

from typer import Argument, Option

from avp.cli.inputs import PoseTopic, Units, Up, check_calibration_given
from avp.cli.output import JsonOption, note, progress, report
from avp.errors import InputError, unknown_name

if TYPE_CHECKING:
    from avp.recordings.recording import Split
    from avp.training.simulated import SimulatedScene

_SPLITS = ("train", "val", "test")
_SCENES = 12  # two of each number of people
_MOST_SCENES = 10_000  # their names have four digits


def prepare(
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="The store. Running again continues the work.")
    ],
    inputs: Annotated[
        list[Path] | None,
        Argument(
            metavar="INPUT...",
            help="Panoptic sequences, bags, Habitat recordings, or folders as `reconstruct` takes them.",
            show_default=False,
        ),
    ] = None,
    fps: Annotated[float | None, Option(metavar="F", help="Frames to take a second.  [default: 2]")] = None,
    input_fps: Annotated[
        float | None, Option(metavar="F", help="INPUT's own frames a second, where it has no stamps.")
    ] = None,
    calibration: Annotated[
        Path | None,
        Option(metavar="FILE", help="The cameras' calibration, where INPUT holds none."),
    ] = None,
    units: Units = None,
    up: Up = None,
    cameras: Annotated[str | None, Option(metavar="A,B", help="Use only these cameras.")] = None,
    pose_topic: PoseTopic = None,
    split: Annotated[
        str | None,
        Option(metavar="NAME", help="train, val or test. Panoptic's sequences have the papers' by default."),
    ] = None,
    simulated: Annotated[
        str | None,
        Option(metavar="SPLIT", help="In place of INPUT, the simulated scenes of train, val or test."),
    ] = None,
    scenes: Annotated[
        int | None,
        Option(
            metavar="N", min=1, max=_MOST_SCENES, help=f"With --simulated: how many.  [default: {_SCENES}]"
        ),
    ] = None,
    motion: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="With --simulated: CMU's captured motion. May be repeated."),
    ] = None,
    rig: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE", help="With --simulated: builtin (the default), random, or a calibration."
        ),
    ] = None,
    model: Annotated[
        str,
        Option(
            metavar="NAME|FILE",
            help="Keypoint network: a name from `avp models`, or an RTMPose or RTMO file.",
        ),
    ] = "full",
    device: Annotated[str, Option(metavar="NAME", help="auto, tensorrt, cuda, torch or cpu.")] = "auto",
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler, in place of this machine's cores.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Run the networks once over recordings, into a store for `avp train`."""
    start, output = perf_counter(), output.expanduser()
    if simulated is None:
        if not inputs:
            raise InputError("Name the recordings to prepare, or give --simulated.")
        _refuse({"--scenes": scenes, "--motion": motion, "--rig": rig}, "without")
    else:
        for_recordings = {"--fps": fps, "--calibration": calibration, "--cameras": cameras, "--split": split}
        _refuse(
            {"INPUT": inputs or None, "--input-fps": input_fps, "--pose-topic": pose_topic, **for_recordings},
            "with",
        )
        check_calibration_given(None if rig in ("builtin", "random") else rig, units, up)

    from avp.training.inputs import recordings_in
    from avp.training.prepare import run

    settings = run.PrepareSettings(model, device, scheduler)
    try:
        if simulated is None:
            done = run.prepare_recordings(
                [each for path in inputs or [] for each in recordings_in(path) or [path]],
                output,
                settings,
                progress,
                fps=run.FPS if fps is None else fps,
                input_fps=input_fps,
                calibration=calibration,
                pose_topic=pose_topic,
                cameras=None if cameras is None else [*filter(None, map(str.strip, cameras.split(",")))],
                split=None if split is None else _split(split),
                units=units,
                up=up,
            )
        else:
            numbered = _simulated(
                _split(simulated), scenes or _SCENES, motion or [], rig or "builtin", units, up
            )
            done = run.prepare_simulated(numbered, output, settings, progress)
    except KeyboardInterrupt:
        note("Stopped. The same command goes on from here.")
        raise

    summary = {
        "output": str(output),
        "scenes": [folder.name for folder in done.scenes],
        "rooms": [folder.name for folder in done.rooms],
        "worlds": {name: world.summary() for name, world in done.worlds.items()},
        "frames": done.frames,
        "new_frames": done.new_frames,
        "foretold_seconds": done.foretold_seconds,
        "seconds": perf_counter() - start,
    }
    text = (
        f"scenes        {len(done.scenes)}, with {done.frames} frames\n"
        f"rooms         {len(done.rooms)}\n"
        f"new frames    {done.new_frames}, in {summary['seconds']:.0f} s\n"
        f"wrote         {output}"
    )
    worlds = "".join(f"\n{name:<13} {world.describe()}" for name, world in done.worlds.items())
    report(summary, text + worlds, as_json)


def _refuse(options: dict[str, object], word: str) -> None:
    if given := [name for name, value in options.items() if value is not None]:
        raise InputError(f"{', '.join(given)} cannot be given {word} --simulated.")


def _split(name: str) -> "Split":
    if name not in _SPLITS:
        raise unknown_name("split", name, _SPLITS)
    return cast("Split", name)


def _simulated(
    split: "Split", count: int, motion: list[Path], rig: str, units: str | None, up: str | None
) -> "list[SimulatedScene]":
    from avp.recordings.calibration.read import read_rig
    from avp.sim.clips import read_clips
    from avp.training.simulated import SUBJECTS, SimulatedScene

    clips = read_clips([path.expanduser() for path in motion], SUBJECTS[split]) if motion else None
    cameras: Any = rig if rig in ("builtin", "random") else read_rig(Path(rig).expanduser(), units, up)
    return [SimulatedScene(split, number, clips, cameras) for number in range(count)]
