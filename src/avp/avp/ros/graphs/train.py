"""The training node."""

from avp.ros.graphs.parts import Arguments, Builder, Graph, Slot


def _build(graph: Builder, given: Arguments) -> None:
    goal = ("method", "data", "output", "start_from", "seed", "steps", "settings")
    graph.start("trainer", **{name: given[name] for name in (*goal, "device", "nice")})


TRAIN = Graph({"trainer": Slot()}, _build)
