"""`avp policy`."""

from pathlib import Path
from typing import Annotated

import typer

from avp.cli.output import JsonOption, report


def policy(
    new: Annotated[
        str | None,
        typer.Argument(metavar="[NAME|FILE]", help="The policy to change to. Without one, nothing changes."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Show or change the policy of the ROS graph that runs in your ROS_DOMAIN_ID."""
    from avp.ros.installation import require_ros

    require_ros()
    from avp.ros.policy_client import running_policy

    # The node has a working folder of its own. A bare word is a name, even beside a folder of that name.
    if new and not new.isidentifier():
        new = str(Path(new).expanduser().absolute())
    node, name = running_policy(new)
    report({"node": node, "policy": name}, f"The policy of {node} is {name}.", as_json)
