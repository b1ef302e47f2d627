"""`avp launch`."""

from typing import Annotated

import typer

from avp.cli.output import JsonOption, report
from avp.ros.arguments import ARGUMENTS, parse_arguments, split_assignments


def launch(
    name: Annotated[str, typer.Argument(help=f"The graph: {' or '.join(ARGUMENTS)}.")],
    arguments: Annotated[list[str] | None, typer.Argument(help="Each as name:=value.")] = None,
    show_args: Annotated[bool, typer.Option("--show-args", "-s", help="List the graph's arguments.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Run a ROS graph, as `ros2 launch avp NAME.launch.py` does. Ctrl-C lands the drone, then stops."""
    from avp.ros import launcher

    name = name.removesuffix(".launch.py")
    given = split_assignments(arguments or [])
    parse_arguments(name, given)
    if show_args:
        described = {key: argument.description for key, argument in ARGUMENTS[name].items()}
        lines = (f"{key + ':=':<15}{description}" for key, description in described.items())
        report({"arguments": described}, "\n".join(lines), as_json)
        return
    status = launcher.launch(name, given)
    report({"graph": name, "status": status}, f"{name} {'failed' if status else 'has ended'}.", as_json)
    raise typer.Exit(status)
