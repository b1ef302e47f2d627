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

    if new and _is_path(new):  # the node has a working folder of its own
        new = str(Path(new).expanduser().absolute())
    node, name = running_policy(new)
    report({"node": node, "policy": name}, f"The policy of {node} is {name}.", as_json)


def _is_path(text: str) -> bool:
    """A policy's name wins over a folder of that name, as it does in every command."""
    if not text.isidentifier():
        return True
    if not Path(text).exists():
        return False
    from avp.viewpoint.policies import FLIGHT_POLICIES, RIG_POLICIES
    from avp.viewpoint.policy_file import shipped_policies

    return text not in (*FLIGHT_POLICIES, *RIG_POLICIES, *shipped_policies())
