"""`avp train`: a viewpoint policy from recordings, or from simulated flights."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from avp.cli.output import JsonOption, note, progress, report
from avp.errors import InputError

if TYPE_CHECKING:
    from avp.training.job import Progress

INTERRUPTED = 130  # exit status


def train(
    method: Annotated[str, Argument(help="scout, scout_flight, actor or pose_drl.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="A new folder, or that of a run to go on with.")
    ],
    data: Annotated[
        list[Path] | None,
        Argument(help="Folders from `avp prepare`, or recordings and bags. scout_flight needs none."),
    ] = None,
    start_from: Annotated[
        str | None, Option("--from", metavar="NAME|FILE", help="Fine-tune this shipped or exported policy.")
    ] = None,
    steps: Annotated[int | None, Option(metavar="N", help="Updates. Default: the method's own.")] = None,
    seed: Annotated[int, Option(metavar="N", help="On the CPU, the same seed gives the same policy.")] = 0,
    device: Annotated[str, Option(metavar="NAME", help="For PyTorch: auto, cpu or cuda.")] = "auto",
    settings: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="A method's setting. May be repeated.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Train a policy that chooses views, and export it as DIR/policy.onnx.

    After an interruption, the same command goes on from the last checkpoint.
    """
    from avp.training import run
    from avp.training.job import Job

    if malformed := [text for text in settings or () if "=" not in text]:
        raise InputError(f"--set takes NAME=VALUE, not {malformed[0]!r}.")
    values = dict(text.split("=", 1) for text in settings or ())
    paths = [path.expanduser() for path in data or ()]
    job = Job(method, paths, output.expanduser(), start_from, steps, seed, device, values)
    try:
        with _Bars() as bars:
            result = run.train(job, bars.show)
    except KeyboardInterrupt:
        note("Interrupted. Run the same command to go on from the last checkpoint.")
        raise Exit(INTERRUPTED) from None

    fields = asdict(result) | {"policy": str(result.policy), "card": str(result.card)}
    text = f"{result.summary}\n\nWrote {result.policy}, for --policy, and {result.card}."
    report(fields, text, as_json)


class _Bars(ExitStack):
    """One bar after another, as the job's stage changes."""

    _title, _done = "", 0.0

    def show(self, news: Progress) -> None:
        title = news.note or news.stage.capitalize()
        if title != self._title:
            self.close()
            self._title, self._done = title, 0.0
            self._advance = self.enter_context(progress(title, news.total or None))
        self._advance(news.done - self._done)
        self._done = news.done
