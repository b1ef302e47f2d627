"""The `avp` command. Command modules import their libraries late, so that `--help` answers at once."""

import signal
import sys

import typer

from avp.cli.calibrate import calibrate
from avp.cli.check import check
from avp.cli.demo import demo
from avp.cli.doctor import doctor
from avp.cli.evaluate import evaluate
from avp.cli.launch import launch
from avp.cli.models import models
from avp.cli.output import explaining_errors
from avp.cli.policy import policy
from avp.cli.prepare import prepare
from avp.cli.reconstruct import reconstruct
from avp.cli.simulate import simulate
from avp.cli.train import train

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # rich would double the time that --help takes
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def avp() -> None:
    """Active visual perception: 3d poses of people, from fixed cameras or from robots that move to see."""


for command in (reconstruct, check, prepare, train, launch, policy, demo, models, doctor):
    app.command()(explaining_errors(command))
app.add_typer(calibrate, name="calibrate")
app.add_typer(simulate, name="simulate")
app.add_typer(evaluate, name="evaluate")


def main() -> None:
    # Leave as on Ctrl-C, so that unfinished files are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    app(prog_name="avp")
