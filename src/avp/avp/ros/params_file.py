"""ROS parameter files, read before a launch so that a mistake in one is an error, and not ignored."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from avp.bounded_yaml import MAX_YAML_CHARACTERS, load_yaml
from avp.errors import InputError, unknown_name
from avp.ros.parameters import is_builtin

_DEEPEST_NAMESPACE = 8


def read_params_file(
    path: Path, settable: Mapping[str, Collection[str]], wired: Mapping[str, Collection[str]]
) -> dict[str, dict[str, Any]]:
    """Each node's values. `settable` and `wired` list, by node, what the file may and may not set.

    A value under a wildcard goes to those of its nodes that take it. As in ROS, a later value wins.
    """
    values: dict[str, dict[str, Any]] = {node: {} for node in settable}
    try:
        for pattern, parameters in _sections(_load(path), ""):
            nodes = [node for node in settable if _matches(pattern, node)]
            if not nodes:
                # Of several drones' nodes that are as like it, suggest the first.
                namesakes = [node for node in settable if node.endswith(pattern)]
                raise unknown_name("node", pattern, namesakes[:1] or settable)
            for name, value in parameters.items():
                takers = [node for node in nodes if name in settable[node] or is_builtin(str(name))]
                if not takers and any(name in wired[node] for node in nodes):
                    raise InputError(
                        f"The launch sets {name} of {pattern} itself, from its arguments and the other nodes."
                    )
                if not takers:
                    choices = sorted({choice for node in nodes for choice in settable[node]})
                    raise unknown_name(f"{pattern} parameter", str(name), choices)
                for node in takers:
                    values[node][name] = value
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return values


def _load(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_YAML_CHARACTERS + 1)
    except OSError as error:
        raise InputError(f"Cannot read the parameter file: {error.strerror}.") from error
    if not text.strip():  # as a failed copy leaves it; its limits would silently be the defaults
        raise InputError("The parameter file is empty.")
    return load_yaml(text, "safe") or {}


def _sections(tree: Any, name: str) -> Iterator[tuple[str, dict]]:
    """Each node name or pattern, with its parameters. Nested keys are the parts of a name."""
    if not isinstance(tree, dict) or name.count("/") > _DEEPEST_NAMESPACE:
        place = f"`{name}`" if name else "The file"
        raise InputError(f"{place} is not of the form `/node: {{ros__parameters: {{name: value}}}}`.")
    for key, branch in tree.items():
        if key != "ros__parameters":
            yield from _sections(branch, f"{name}/{str(key).strip('/')}")
        elif isinstance(branch, dict | None):
            yield name or "/", branch or {}
        else:
            raise InputError(f"ros__parameters of {name} must hold lines of `name: value`.")


def _matches(pattern: str, node: str) -> bool:
    wildcards = {"**": r"(/\w+)*", "*": r"/\w+"}
    parts = (wildcards.get(part, f"/{re.escape(part)}") for part in pattern.split("/")[1:])
    return re.fullmatch("".join(parts), node) is not None
