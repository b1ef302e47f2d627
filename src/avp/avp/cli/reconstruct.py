"""`avp reconstruct`: 3d poses from a recording."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from avp.cli import inputs
from avp.cli.output import JsonOption, note, progress, report
from avp.errors import InputError

if TYPE_CHECKING:
    from avp.viewpoint.chooser import Views


def reconstruct(
    source: inputs.Source,
    outputs: Annotated[
        list[Path],
        Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A .npz, .csv, .trc, .c3d, .html or .mp4 to write. May be repeated.",
        ),
    ],
    calibration: inputs.Calibration = None,
    cameras: inputs.Cameras = None,
    every: inputs.Every = 1,
    fps: inputs.Fps = None,
    units: inputs.Units = None,
    up: inputs.Up = None,
    pose_topic: inputs.PoseTopic = None,
    views: Annotated[
        str,
        Option(
            metavar="K|auto|all", help="Views looked at per frame. With auto, --policy says when to stop."
        ),
    ] = "all",
    policy: Annotated[
        str | None,
        Option(
            metavar="NAME|FILE",
            help="Chooses the views: scout, greedy, actor, pose_drl, max_azim, random or a trained file. "
            "By default scout with auto or over 8 cameras, and else greedy.",
        ),
    ] = None,
    fusion: Annotated[
        str, Option(metavar="NAME", help="filter, or a baseline: pairwise (ACTOR's), monocular (Pose-DRL's).")
    ] = "filter",
    causal: Annotated[
        bool, Option("--causal", help="Use no later frames, as when live: do not smooth.")
    ] = False,
    seed: Annotated[
        int, Option(metavar="N", min=0, help="The same input and seed give the same result.")
    ] = 0,
    model: inputs.Model = "full",
    detector: inputs.Detector = None,
    device: inputs.Device = "auto",
    as_json: JsonOption = False,
) -> None:
    """Reconstruct people's 3d poses from calibrated cameras."""
    with inputs.importing():
        from avp.recordings import exports
        from avp.recordings.open import open_recording

    view_count = _view_count(views)
    names = inputs.camera_names(cameras)
    recording = open_recording(
        source, calibration, names, every, fps, units=units, up=up, pose_topic=pose_topic
    )
    outputs = list(dict.fromkeys(path.expanduser() for path in outputs))
    for path in outputs:
        exports.check_output(path, recording.inputs)

    with inputs.importing():  # the slowest import, so after the quick refusals
        from avp.pipeline import reconstruct as pipeline
        from avp.pipeline.outputs import write_output

    settings = pipeline.ReconstructSettings(
        views=view_count,
        policy=policy,
        causal=causal,
        seed=seed,
        model=model,
        device=device,
        detector=detector,
        fusion=fusion,
    )
    spool_folder = exports.existing_folder(outputs[0])  # the system's temporary folder may be in memory
    bars = partial(progress, total=recording.frame_count)
    result = pipeline.reconstruct(recording, settings, bars, spool_folder)
    recording = result.recording

    # Tables first: they are safe on disk if the long drawing is interrupted.
    files = {}
    for path in sorted(outputs, key=lambda path: list(exports.WRITERS).index(path.suffix.lower())):
        steps = len(result.frames) if path.suffix.lower() == ".mp4" else None
        with progress(f"{'Drawing' if steps else 'Writing'} {path.name}", steps) as advance:
            files[path] = write_output(path, result, advance)
    written = [str(file) for path in outputs for file in files[path]]

    people = len(exports.track_ids(result.frames))
    if not people:
        note(f"Warning: nobody was found. {_advice(result.views_per_frame, fusion)}")
    summary = {
        "frames": len(result.frames),
        "people": people,
        "cameras": [camera.name for camera in recording.cameras],
        "views_per_frame": result.views_per_frame,
        "skipped_views": result.skipped_views,
        "complete": result.complete,
        "world": recording.world.summary(),
        "suspects": list(result.findings.faults),
        "left_out": result.left_out,
        "shifted_s": result.shifted,
        "check": result.findings.as_json(),
        "device": result.device,
        "ms_per_frame": result.ms_per_frame,
        "outputs": written,
    }
    stages = ", ".join(f"{stage} {ms:.1f}" for stage, ms in result.ms_per_frame.items())
    checked = ("\n" + " " * 14).join([result.findings.verdict, *result.remedy.notes, *result.findings.untold])
    text = (
        f"frames        {len(result.frames)}\n"
        f"people        {people}\n"
        f"views         {result.views_per_frame:.1f} a frame, of {len(recording.cameras)} cameras\n"
        f"world         {recording.world.describe()}\n"
        f"check         {checked}\n"
        f"device        {result.device}\n"
        f"ms a frame    {stages}\n"
        f"wrote         {', '.join(written)}"
    )
    report(summary, text, as_json)
    if not result.complete:
        raise InputError(f"{source} broke off. The outputs hold its first {len(result.frames)} frames.")


def _advice(views_per_frame: float, fusion: str) -> str:
    if views_per_frame > 1:
        return "If people are in view, check the calibration and the cameras' sync."
    if fusion == "pairwise":
        return "The pairwise fusion needs two views of the same instant."
    return "One view a frame needs several frames of a person, close in time: see --every and --fps."


def _view_count(views: str) -> "Views | None":
    if views == "all":
        return None
    if views == "auto":
        return "auto"
    if not views.isdecimal() or int(views) < 1:
        raise InputError(f"--views must be a number from 1 up, 'auto' or 'all', not {views!r}.")
    return int(views)
