"""A graph for launch_ros. This runs in the Python of `ros2 launch`, which has none of avp's libraries."""

import signal
import sys
from functools import partial
from pathlib import Path

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, RegisterEventHandler, Shutdown
from launch.event_handlers import OnShutdown
from launch.events.process import ProcessExited
from launch_ros.actions import Node
from launch_ros.substitutions import ExecutableInPackage

from avp.ros.arguments import ARGUMENTS, split_assignments
from avp.ros.domain import Claim, claim_for_launch
from avp.ros.process import NODE_PREFIX, Process, request_plan
from avp.ros.stop_order import STOP_TIMEOUT


def describe(graph: str) -> LaunchDescription:
    declarations = [
        DeclareLaunchArgument(name, default_value="", description=argument.description)
        for name, argument in ARGUMENTS[graph].items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=_nodes, args=[graph])])


def _nodes(context: LaunchContext, graph: str) -> list[Action]:
    # ros2 launch ignores an argument that nobody declared. Included by another file, the others are its own.
    on_command_line = any(Path(word).name == f"{graph}.launch.py" for word in sys.argv)
    arguments = split_assignments(context.argv) if on_command_line else {}
    arguments.update({name: context.launch_configurations[name] for name in ARGUMENTS[graph]})
    planner = ExecutableInPackage("plan", "avp").perform(context)
    claim = claim_for_launch(graph)
    claim.holder.set_inheritable(True)  # launch leaves such descriptors open in what it starts
    release = RegisterEventHandler(OnShutdown(on_shutdown=lambda *_: claim.holder.close()))
    processes = request_plan([planner], graph, arguments)
    exits = _Exits(processes)
    return [release, *(_node(process, claim, exits) for process in processes)]


def _node(process: Process, claim: Claim, exits: "_Exits") -> Node:
    return Node(
        package="avp",
        executable=process.executable,
        exec_name=process.name.replace("/", "."),  # or the log would call every node by the prefix
        namespace=process.namespace,
        ros_arguments=process.ros_arguments,
        additional_env=process.environment | claim.environment,
        prefix=" ".join(NODE_PREFIX),
        output="both",
        sigterm_timeout=str(STOP_TIMEOUT - 1),
        sigkill_timeout="1",
        on_exit=partial(exits.note, process),
    )


class _Exits:
    """Ends the graph with an essential node or the last robot's, and remembers the first that failed."""

    def __init__(self, processes: list[Process]) -> None:
        self._running = {process.name: process for process in processes}
        self._failure = ""

    def note(self, process: Process, event: ProcessExited, context: LaunchContext) -> list[Action]:
        del self._running[process.name]
        interrupted = context.is_shutdown and event.returncode in (-signal.SIGINT, -signal.SIGTERM)
        if event.returncode and not interrupted and (process.essential or process.robot):
            self._failure = self._failure or f"{process.name} ended with status {event.returncode}."
        if not process.ends_graph(self._running.values()):
            return []
        if failure := self._failure:
            # An exception shuts the launch down too, and is the only way to a non-zero exit status.
            self._failure = ""
            raise RuntimeError(failure)
        return [] if context.is_shutdown else [Shutdown(reason=f"{process.name} has finished.")]
