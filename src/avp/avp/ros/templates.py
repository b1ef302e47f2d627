"""Each graph's documented parameter file, written from the nodes' settings so that it cannot drift.

`python -m avp.ros.templates config` rewrites them.
"""

import json
import sys
import textwrap
from pathlib import Path

from avp.files import atomic_path
from avp.ros.graphs.table import GRAPHS
from avp.ros.plan import settable, settings_of

_HEADER = """\
# Every parameter that a file can set in {name}, at its default. Copy it, uncomment what you change, then:
#   ros2 launch avp {name}.launch.py params_file:=my.yaml
# A launch argument wins over the file. Written by `python -m avp.ros.templates config`.
"""


def template(name: str) -> str:
    graph = GRAPHS[name]
    lines = [_HEADER.format(name=name)]
    for node, slot in graph.slots.items():
        if not (slot.documented and (parameters := settable(graph, node))):
            continue
        lines += [f"/{node}:", "  ros__parameters:"]
        for parameter in parameters:
            field = settings_of(node).model_fields[parameter]
            description = " ".join((field.description or "").split())
            lines += textwrap.wrap(description, 110, initial_indent="    ## ", subsequent_indent="    ## ")
            lines.append(f"    # {parameter}: {json.dumps(slot.defaults.get(parameter, field.default))}")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    for graph_name in GRAPHS:
        with atomic_path(Path(sys.argv[1], f"{graph_name}.yaml")) as path:
            path.write_text(template(graph_name))
