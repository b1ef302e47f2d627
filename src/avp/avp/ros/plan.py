"""Turns a launch's arguments into its processes, after checking every node's parameters."""

import json
import logging
import os
import posixpath
import signal
import sys
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

from avp.errors import InputError, unknown_name
from avp.ros import dds, stop_order
from avp.ros.arguments import parse_arguments, split_assignments
from avp.ros.graphs.parts import Graph
from avp.ros.graphs.table import GRAPHS
from avp.ros.parameters import NodeSettings, is_builtin, validated
from avp.ros.params_file import read_params_file
from avp.ros.process import Process

# The nodes are the parallelism. Left alone, each would start pools of a thread a core, which spin while idle.
_THREAD_POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM")


def settings_of(node: str) -> type[NodeSettings]:
    return import_module(f"avp.ros.nodes.{posixpath.basename(node)}").Settings


def settable(graph: Graph, node: str) -> list[str]:
    """The parameters that a file may set."""
    return [name for name in settings_of(node).model_fields if name not in graph.slots[node].wired]


class _Builder:
    def __init__(self, graph: Graph, params_file: str | None, use_sim_time: bool | None) -> None:
        self._graph, self._use_sim_time = graph, use_sim_time
        self._from_file: dict[str, dict[str, Any]] = {}
        if params_file:
            self._from_file = read_params_file(
                Path(params_file).expanduser(),
                {f"/{node}": settable(graph, node) for node in graph.slots},
                {f"/{node}": slot.wired for node, slot in graph.slots.items()},
            )
        self.ros_arguments: dict[str, list[str]] = defaultdict(list)
        self.spared: set[str] = set()

    def start(self, node: str, defaults: Mapping[str, Any] | None = None, **values: Any) -> NodeSettings:
        name = f"/{node}"
        values["use_sim_time"] = self._use_sim_time
        given = {key: value for key, value in values.items() if value is not None}
        merged = {
            **self._graph.slots[node].defaults,
            **(defaults or {}),
            **self._from_file.get(name, {}),
            **given,
        }
        settings = validated(settings_of(node), merged, name)
        builtins = {key: value for key, value in merged.items() if is_builtin(key)}
        arguments = self.ros_arguments[node]
        for key, value in (settings.model_dump(mode="json", exclude_defaults=True) | builtins).items():
            # JSON is YAML, and its quotes keep a text such as "0" from becoming a number.
            arguments += ["-p", f"{key}:={json.dumps(value, ensure_ascii=False)}"]
        return settings

    def remap(self, node: str, topic: str, replacement: str) -> None:
        self.ros_arguments[node] += ["-r", f"{topic}:={replacement}"]

    def spare(self, node: str) -> None:
        self.spared.add(node)


def plan(name: str, arguments: Mapping[str, str]) -> list[Process]:
    """The processes of a launch, or an InputError that names what would keep one from running."""
    given = parse_arguments(name, arguments)
    network = given["network"] or os.environ.get(dds.NETWORK, "loopback")
    if network not in dds.NETWORKS:
        raise unknown_name("network", network, dds.NETWORKS)
    graph = GRAPHS[name]
    builder = _Builder(graph, given["params_file"], given.get("use_sim_time"))
    graph.build(builder, given)

    environment = {dds.NETWORK: network, **{pool: os.environ.get(pool, "1") for pool in _THREAD_POOLS}}
    lock = str(Path(tempfile.gettempdir(), f"avp-{uuid.uuid4().hex}.lock"))
    return [
        Process(
            executable=posixpath.basename(node),
            namespace=posixpath.dirname(f"/{node}"),
            ros_arguments=ros_arguments,
            environment={
                **environment,
                stop_order.HOLD if graph.slots[node].robot else stop_order.AWAIT: lock,
            },
            essential=not graph.slots[node].robot and node not in builder.spared,
            robot=graph.slots[node].robot,
        )
        for node, ros_arguments in builder.ros_arguments.items()
    ]


def main() -> None:
    """`plan GRAPH [name:=value ...]` prints the JSON that `avp.ros.process.request_plan` reads."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C needs no traceback
    logging.disable(logging.WARNING)  # the nodes give the same warnings when they start
    answer: dict[str, Any]
    try:
        with redirect_stdout(sys.stderr):
            processes = plan(sys.argv[1], split_assignments(sys.argv[2:]))
        answer = {"processes": [asdict(process) for process in processes]}
    except (InputError, OSError) as error:
        answer = {"error": str(error)}
    print(json.dumps(answer))


if __name__ == "__main__":
    main()
