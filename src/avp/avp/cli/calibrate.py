"""`avp calibrate`: a lens from a board, a rig from the people in it, and a mount from a flight."""

import math
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from avp.cli import inputs
from avp.cli.output import JsonOption, explaining_errors, note, progress, report
from avp.errors import InputError

if TYPE_CHECKING:
    from avp.pipeline.calibrate.mount import MountFit

calibrate = Typer(no_args_is_help=True, help="Calibrate a lens, a rig, or a robot's camera.")

BoardOption = Annotated[
    str,
    Option(
        "--board",
        metavar="CxR[,BITS[,MARKER]]",
        help="Squares across and down, bits along a marker's side, and its width as a share of a square's.",
    ),
]
_USUAL_BOARD = "9x7,4,0.7"
_LONGEST_DELAY = 2.0  # s, that the camera node takes
#: The motion that shows each of the mount's unknowns.
_REMEDIES = {
    "roll": "turn on the spot, or fly sideways",
    "pitch": "turn on the spot, or fly forwards and back",
    "yaw": "fly a few metres in several directions",
    "delay": "turn left and right",
}


@calibrate.command()
@explaining_errors
def board(
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="A new .png.")],
    pattern: BoardOption = _USUAL_BOARD,
    as_json: JsonOption = False,
) -> None:
    """Write a ChArUco board, to print at any size."""
    import cv2

    from avp.files import atomic_path
    from avp.pipeline.calibrate.board import Board

    chosen, output = Board.parse(pattern), _new_file(output, ".png")
    with atomic_path(output) as partial:
        partial.write_bytes(cv2.imencode(".png", chosen.picture())[1].tobytes())
    report({"board": str(chosen), "output": str(output)}, _table({"board": chosen, "wrote": output}), as_json)


@calibrate.command()
@explaining_errors
def lens(
    source: Annotated[Path, Argument(metavar="INPUT", help="A video of the board, or a folder of images.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="A new camera_info .yaml.")],
    fisheye: Annotated[
        bool, Option("--fisheye", help="The equidistant model, for a very wide lens.")
    ] = False,
    pattern: BoardOption = _USUAL_BOARD,
    as_json: JsonOption = False,
) -> None:
    """Find a camera's intrinsics from its views of a ChArUco board."""
    from avp.pipeline.calibrate.board import Board
    from avp.pipeline.calibrate.footage import open_footage
    from avp.pipeline.calibrate.lens import fit_lens
    from avp.recordings.calibration.write import write_intrinsics

    chosen, output = Board.parse(pattern), _new_file(output, ".yaml", ".yml")
    footage = open_footage(source.expanduser())
    with progress("Finding the board", footage.count) as advance:
        fit = fit_lens(footage.images(), chosen, fisheye, advance)
    found = fit.intrinsics
    write_intrinsics(output, found, output.stem)

    values = dict(zip(("fx", "fy", "cx", "cy"), found.K[(0, 1, 0, 1), (0, 1, 2, 2)].tolist(), strict=True))
    sigmas = dict(zip(values, fit.sigmas.tolist(), strict=True))
    summary = {
        "model": "equidistant" if fisheye else "plumb_bob",
        "size": [found.width, found.height],
        **values,
        "sigma_px": sigmas,
        "distortion": found.distortion.tolist(),
        "error_px": fit.error,
        "views": fit.views,
        "coverage": fit.coverage,
        "output": str(output),
    }
    lines = {
        "model": f"{summary['model']}, {found.width}x{found.height}",
        **{name: f"{value:.1f} +- {sigmas[name]:.1f} px" for name, value in values.items()},
        "distortion": ", ".join(f"{value:.4f}" for value in found.distortion),
        "error": f"{fit.error:.2f} px, in {fit.views} views that cover {fit.coverage:.0%} of the image",
        "wrote": output,
    }
    report(summary, _table(lines), as_json)


@calibrate.command()
@explaining_errors
def rig(
    source: inputs.Source,
    output: Annotated[Path, Option("--output", "-o", metavar="FILE", help="A new .toml.")],
    calibration: inputs.Calibration = None,
    cameras: inputs.Cameras = None,
    every: inputs.Every = 1,
    fps: inputs.Fps = None,
    units: inputs.Units = None,
    up: inputs.Up = None,
    model: inputs.Model = "full",
    detector: inputs.Detector = None,
    device: inputs.Device = "auto",
    as_json: JsonOption = False,
) -> None:
    """Refine the poses of fixed cameras, from the people who move among them."""
    from avp.pipeline.calibrate.rig import refine_recording
    from avp.recordings.calibration.write import write_rig
    from avp.recordings.open import open_recording

    output = _new_file(output, ".toml")
    recording = open_recording(
        source, calibration, inputs.camera_names(cameras), every, fps, units=units, up=up
    )
    with progress("Finding people", recording.frame_count) as advance:
        fit, world = refine_recording(recording, model, detector, device, advance)
    write_rig(output, fit.cameras)

    changes = {
        each.name: {
            "moved_m": each.moved,
            "turned_deg": math.degrees(each.turned),
            "error_before_px": each.before,
            "error_px": each.after,
        }
        for each in fit.changes
    }
    rows = [
        (name, "moved {:.3f} m, turned {:.2f} degrees; error from {:.1f} to {:.1f} px".format(*each.values()))
        for name, each in changes.items()
    ]
    summary = {"cameras": changes, "poses": fit.poses, "world": world.summary(), "output": str(output)}
    text = f"{_table(dict(rows))}\n{_table({'poses': fit.poses, 'world': world.describe(), 'wrote': output})}"
    report(summary, text, as_json)


@calibrate.command()
@explaining_errors
def mount(
    bag: Annotated[Path, Argument(metavar="BAG", help="Of a flight that turns and travels.")],
    delay: Annotated[
        float | None,
        Option(metavar="S", help="The camera's `delay` in that flight. An AI-deck with none set had 0.05."),
    ] = None,
    calibration: Annotated[
        Path | None, Option(metavar="FILE", help="The lens, in place of the bag's camera_info.")
    ] = None,
    cameras: inputs.Cameras = None,
    pose_topic: inputs.PoseTopic = None,
    as_json: JsonOption = False,
) -> None:
    """Find how a robot's camera is turned and how late its images are, as the camera node's parameters."""
    from avp.pipeline.calibrate.flight import carried_cameras, fit_stream
    from avp.recordings.bag import open_bag
    from avp.recordings.calibration.read import read_calibration

    if delay is not None and not 0 <= delay <= _LONGEST_DELAY:
        raise InputError(f"--delay is in seconds, from 0 to {_LONGEST_DELAY:g}, not {delay:g}.")
    names, given = (
        inputs.camera_names(cameras),
        read_calibration(calibration.expanduser()) if calibration else None,
    )
    recording = open_bag(
        bag.expanduser(), names, 1, keypoints_first=True, calibration=given, pose_topic=pose_topic
    )
    results = {}
    for stream, carrier in carried_cameras(recording).items():
        with progress(f"Following the room in {stream.camera.name}", stream.frame_count) as advance:
            fit = fit_stream(stream, carrier, advance)
        results[stream.camera.name] = _mount_summary(
            stream.camera.name, fit, carrier.body_frame, delay or 0.0
        )
    if delay is None:
        note("Warning: a bag does not tell what `delay` was set. This takes 0: give any other as --delay.")
    report({"cameras": results}, "\n\n".join(_mount_text(*each) for each in results.items()), as_json)


def _mount_summary(camera: str, fit: "MountFit", parent_frame: str, delay_set: float) -> dict[str, Any]:
    from avp.pipeline.calibrate.mount import UNKNOWNS

    unshown = [name for name, shown in zip(UNKNOWNS, fit.shown, strict=True) if not shown]
    if len(unshown) == len(UNKNOWNS):
        raise InputError(
            f"{camera}: this flight shows neither the mount nor the delay. Turn left and right, and fly a "
            "few metres each way, for two minutes."
        )
    for name in unshown:
        note(
            f"Warning: {camera}: this flight does not show the {name}, so it is unchanged: {_REMEDIES[name]}."
        )
    delay = delay_set + float(fit.changes[3])
    if not -3 * fit.sigmas[3] < delay <= _LONGEST_DELAY:
        note(
            f"Warning: {camera}: the delay comes to {delay:.3f} s, which the camera node does not take. "
            "Check --delay, and the clocks that stamp the images and the poses."
        )
    return {
        "mount": [round(value, 4) + 0.0 for value in fit.parameter],
        "delay": round(min(max(delay, 0.0), _LONGEST_DELAY), 3),
        "parent_frame": parent_frame,
        "changes": dict(zip(UNKNOWNS, fit.changes.tolist(), strict=True)),
        "sigmas": dict(zip(UNKNOWNS, fit.sigmas.tolist(), strict=True)),
        "not_shown": unshown,
        "delay_set": delay_set,
        "seconds": fit.seconds,
    }


def _mount_text(camera: str, result: dict[str, Any]) -> str:
    """YAML, to paste among the camera's parameters."""
    lines = [f"# {camera} on {result['parent_frame']}, from {result['seconds']:.0f} s of flight"]
    for name, change in result["changes"].items():
        factor, unit = (1000, "ms") if name == "delay" else (math.degrees(1), "degrees")
        amount = f"{factor * change:+.2f} +- {factor * result['sigmas'][name]:.2f} {unit}"
        lines.append(f"# {name:<6}{'not shown by this flight' if name in result['not_shown'] else amount}")
    return "\n".join([*lines, f"mount: {result['mount']}", f"delay: {result['delay']}"])


def _new_file(path: Path, *suffixes: str) -> Path:
    """Refuse before the long work. A calibration is dear, so none is replaced, be it the input or not."""
    from avp.recordings.exports import existing_folder

    path = path.expanduser()
    if path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {path}: the suffix must be {' or '.join(suffixes)}.")
    if path.exists():
        raise InputError(f"Cannot write {path}: it exists. Choose another name, or remove it.")
    try:
        tempfile.TemporaryFile(dir=existing_folder(path)).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error
    return path


def _table(lines: dict[str, object]) -> str:
    return "\n".join(f"{name:<13} {text}" for name, text in lines.items())
