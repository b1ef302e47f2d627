"""What both launchers start. `ros2 launch` imports this in its own Python: standard library only."""

import json
import posixpath
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from avp.errors import InputError

#: Put before a command, this has the kernel send it SIGTERM when its parent dies, even by SIGKILL.
TIED_TO_PARENT = ("setpriv", "--pdeathsig", "TERM")

#: Put before a node. Ctrl-C waits until the node unblocks it, as it would print a traceback from an import.
#: Ctrl-Z would freeze the robot's node in mid-air.
NODE_PREFIX = (*TIED_TO_PARENT, "env", "--block-signal=INT", "--ignore-signal=TSTP")


@dataclass(frozen=True)
class Process:
    """One node of a checked graph."""

    executable: str  # and the node's name
    namespace: str
    ros_arguments: list[str]
    environment: dict[str, str]  # on top of the launcher's
    essential: bool  # whether its exit ends the graph
    robot: bool  # a robot's node, which is not essential while another's runs

    @property
    def name(self) -> str:
        """Such as `drone2/robot`."""
        return posixpath.join(self.namespace, self.executable).lstrip("/")

    def ends_graph(self, still_running: Iterable["Process"]) -> bool:
        """Whether this one's exit does. Losing one robot does not stop the others."""
        return self.essential or (self.robot and not any(other.robot for other in still_running))


def request_plan(planner: Sequence[str], graph: str, arguments: Mapping[str, str]) -> list[Process]:
    """Have the command `planner` check a launch, and list its processes.

    Checking imports every node's libraries. In a process of its own they come from the nodes' Python,
    whichever runs the launcher, and their memory is free again before the flight.
    """
    command = [*planner, graph, *(f"{name}:={value}" for name, value in arguments.items())]
    output = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True).stdout
    answer = json.loads(output)
    if "error" in answer:
        raise InputError(answer["error"])
    return [Process(**process) for process in answer["processes"]]
