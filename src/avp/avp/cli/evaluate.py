"""`avp evaluate`: compares methods on held-out scenes."""

from pathlib import Path
from tempfile import TemporaryFile
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from avp.cli.inputs import Units, Up, check_calibration_given
from avp.cli.output import JsonOption, explaining_errors, note, progress, report
from avp.errors import InputError, unknown_name

if TYPE_CHECKING:
    from avp.training.evaluation.report import Report

_SIMULATED_SCENES = 12  # two of each head count; preparing them takes most of the default run's time
_PREPARED_SCENES = 60  # what two cores evaluate in under ten minutes
_FLIGHT_SCENES = 4  # one of each head count, which two cores fly in about six minutes
_SAFETY_SCENES = 100  # in each square
_FLIGHT_CASES = "still,moving,two,aideck_still,aideck_moving,aideck_two,baselines"
_MOST_SCENES, _MOST_SEEDS = 10_000, 100  # a day of two cores, each

evaluate = Typer(no_args_is_help=True, help="Compare methods on held-out scenes: tables and plots.")


@evaluate.command()
@explaining_errors
def dome(
    data: Annotated[
        list[Path] | None,
        Argument(
            metavar="[DATA]...", help="Labelled folders from `avp prepare`, in place of simulated scenes."
        ),
    ] = None,
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="Gets the tables and the plots.")
    ] = Path("avp_evaluation"),
    scenes: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            max=_MOST_SCENES,
            help=f"Of ten frames each: {_SIMULATED_SCENES} simulated, or up to {_PREPARED_SCENES} of DATA.",
        ),
    ] = None,
    seeds: Annotated[int, Option(metavar="N", min=1, max=_MOST_SEEDS, help="Runs on each scene.")] = 5,
    tables: Annotated[
        str,
        Option(metavar="A,B", help="By fusion: pairwise (ACTOR's), monocular (Pose-DRL's), filter (ours)."),
    ] = "pairwise,monocular,filter",
    policy: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Add a policy from `avp train` to the tables. May be repeated."),
    ] = None,
    calibration: Annotated[
        Path | None, Option(metavar="FILE", help="Simulate this rig, in place of the dome that training saw.")
    ] = None,
    units: Units = None,
    up: Up = None,
    motion: Annotated[
        list[Path] | None,
        Option(
            metavar="PATH", help="Captured motion, in place of AVP_DATA's or the built-in. May be repeated."
        ),
    ] = None,
    clips: Annotated[
        str | None, Option(metavar="A,B", help="Use only these clips (05_01) or subjects (05) of --motion.")
    ] = None,
    device: Annotated[
        str, Option(metavar="NAME", help="Prepares simulated scenes: auto, tensorrt, cuda, torch or cpu.")
    ] = "auto",
    as_json: JsonOption = False,
) -> None:
    """Compare the policies that choose among fixed cameras."""
    if data and (calibration or motion or clips):
        raise InputError("--calibration, --motion and --clips are for simulated scenes, not for DATA.")
    check_calibration_given(calibration, units, up)

    from avp.training.evaluation.dome.lineup import TABLES, open_added
    from avp.training.evaluation.dome.run import evaluate_dome
    from avp.training.evaluation.dome.scenes import prepared_scenes, simulated_scenes

    chosen = _names(tables)
    for name in chosen or [""]:
        if name not in TABLES:
            raise unknown_name("table", name, TABLES)
    added, output = open_added(policy or []), output.expanduser()
    _check_writable(output)
    if data:
        found = prepared_scenes([path.expanduser() for path in data], scenes or _PREPARED_SCENES)
    else:
        found = simulated_scenes(
            scenes or _SIMULATED_SCENES,
            calibration and calibration.expanduser(),
            [path.expanduser() for path in motion or ()],
            None if clips is None else _names(clips),
            device,
            progress,
            units,
            up,
        )
    _show(evaluate_dome(found, seeds, chosen, added, progress), output, as_json)


@evaluate.command()
@explaining_errors
def flight(
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="Gets the tables and the plots.")
    ] = Path("avp_evaluation"),
    safety: Annotated[
        bool, Option("--safety", help="Count close passes instead, among people who ignore the drones.")
    ] = False,
    scenes: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            max=_MOST_SCENES,
            help="With 1, 2, 3 and 4 people in turn.",
            show_default=f"{_FLIGHT_SCENES}, or {_SAFETY_SCENES} with --safety",
        ),
    ] = None,
    seeds: Annotated[int, Option(metavar="N", min=1, max=_MOST_SEEDS, help="Flights in each scene.")] = 1,
    policy: Annotated[
        list[str] | None,
        Option(metavar="NAME|FILE", help="Flies in place of scout. May be repeated."),
    ] = None,
    cases: Annotated[str, Option(metavar="A,B", help="Only some of the cases.")] = _FLIGHT_CASES,
    modelled: Annotated[
        bool, Option("--modelled", help="A modelled detector, in place of rendering and the networks.")
    ] = False,
    seconds: Annotated[float, Option(metavar="S", help="Of each flight, after take-off.")] = 30.0,
    motion: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Captured motion, in place of the built-in. May be repeated."),
    ] = None,
    clips: Annotated[
        str | None, Option(metavar="A,B", help="Use only these clips (05_01) or subjects (05) of --motion.")
    ] = None,
    first_scene: Annotated[
        int, Option(metavar="N", min=0, max=_MOST_SCENES, help="0 to 99 are held out: tune from 100 on.")
    ] = 0,
    as_json: JsonOption = False,
) -> None:
    """Fly simulated drones around people, and score the 3d poses."""
    from avp.training.evaluation.flight.run import evaluate_flight
    from avp.training.evaluation.flight.safety import evaluate_safety
    from avp.training.evaluation.flight.scenes import flight_scenes

    output, paths = output.expanduser(), [path.expanduser() for path in motion or ()]
    _check_writable(output)
    policies = list(dict.fromkeys(policy or (["greedy", "scout"] if safety else ["scout"])))
    if not safety:
        chosen = None if clips is None else _names(clips)
        found = flight_scenes(first_scene, scenes or _FLIGHT_SCENES, seconds, paths, chosen)
        result = evaluate_flight(found, seeds, _names(cases), policies, modelled, progress)
    elif paths or clips is not None or seeds != 1 or cases != _FLIGHT_CASES:
        raise InputError(
            "--safety has scenes of its own, and takes no --motion, --clips, --seeds or --cases."
        )
    else:
        result = evaluate_safety(first_scene, scenes or _SAFETY_SCENES, seconds, policies, progress)
    _show(result, output, as_json)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _check_writable(folder: Path) -> None:
    """Before the minutes of work, and leaving nothing behind."""
    try:
        TemporaryFile(dir=next(path for path in (folder, *folder.parents) if path.exists())).close()
    except OSError as error:
        raise InputError(f"Cannot write into {folder}: {error.strerror}.") from error


def _show(result: "Report", folder: Path, as_json: bool) -> None:
    try:
        note(f"Wrote {', '.join(map(str, result.write(folder)))}.")
    finally:  # a full disk must not cost the figures
        report(result.summary, result.markdown(), as_json)
