"""`avp check`: the camera that is badly calibrated or out of step."""

import math
from typing import TYPE_CHECKING

import typer

from avp.cli import inputs
from avp.cli.output import JsonOption, progress, report

if TYPE_CHECKING:
    from avp.pipeline.check.findings import Findings

SUSPECT = 1  # exit status


def check(
    source: inputs.Source,
    calibration: inputs.Calibration = None,
    cameras: inputs.Cameras = None,
    every: inputs.Every = 1,
    fps: inputs.Fps = None,
    units: inputs.Units = None,
    up: inputs.Up = None,
    pose_topic: inputs.PoseTopic = None,
    model: inputs.Model = "full",
    detector: inputs.Detector = None,
    device: inputs.Device = "auto",
    as_json: JsonOption = False,
) -> None:
    """Find the camera that is badly calibrated or out of step, by the people in view."""
    with inputs.importing():
        from avp.recordings.open import open_recording

    names = inputs.camera_names(cameras)
    recording = open_recording(
        source, calibration, names, every, fps, units=units, up=up, pose_topic=pose_topic
    )
    with inputs.importing():
        from avp.perception.estimator import PoseEstimator
        from avp.pipeline.check.recording import check_recording

    estimator = PoseEstimator(model, device, detector=detector) if recording.has_images else None
    with progress("Checking", recording.frame_count) as advance:
        recording, findings = check_recording(recording, estimator, advance)
    summary = findings.as_json() | {"world": recording.world.summary()}
    report(
        summary,
        "\n".join([*_table(findings), "", recording.world.describe(), *_conclusion(findings)]),
        as_json,
    )
    if findings.faults:
        raise typer.Exit(SUSPECT)


def _table(findings: "Findings") -> list[str]:
    width = max(len("camera"), *(len(camera.name) for camera in findings.cameras))
    lines = [f"{'camera':{width}}  verdict  error, px  matched"]
    for camera in findings.cameras:
        error = "-" if math.isnan(camera.error_px) else f"{camera.error_px:.1f}"
        matched = "-" if math.isnan(camera.matched) else f"{camera.matched:.0%}"
        lines.append(f"{camera.name:{width}}  {camera.verdict:7}  {error:>9}  {matched:>7}")
    return lines


def _conclusion(findings: "Findings") -> list[str]:
    heads = {
        "clean": ["The cameras agree in place and in time."],
        "inconclusive": ["Inconclusive: no fault was found, but not everything could be checked."],
        "suspect": [f"Camera {name} {fault.text}." for name, fault in findings.faults.items()],
    }
    return heads[findings.verdict] + findings.untold
