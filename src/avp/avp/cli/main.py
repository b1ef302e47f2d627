"""The `avp` command. Command modules import their libraries late, so that `--help` answers at once."""

from importlib import import_module
from importlib.util import find_spec

import typer

from avp.cli.output import explaining_errors

#: Each is the function `avp.cli.<name>.<name>`.
COMMANDS = ("reconstruct", "launch", "demo", "models", "doctor")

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


for _name in COMMANDS:
    if find_spec(f"avp.cli.{_name}"):
        app.command(_name)(explaining_errors(getattr(import_module(f"avp.cli.{_name}"), _name)))


def main() -> None:
    app(prog_name="avp")
