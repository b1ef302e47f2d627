"""What a graph is, and the parts that several share."""

import socket
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from avp.errors import InputError
from avp.ros import names
from avp.ros.parameters import absolute_name
from avp.ros.robot_settings import LimitSettings, limit_parameters
from avp.viewpoint.limits import FlightLimits

Arguments = Mapping[str, Any]  # None where not given


class Builder(Protocol):
    """A node is named by its full name without the first slash. The last part is also its executable."""

    def start(self, node: str, defaults: Mapping[str, Any] | None = None, **values: Any) -> Any:
        """Add a node, and return its checked settings.

        `values` that are not None win over the parameter file, and that wins over `defaults`.
        """

    def remap(self, node: str, topic: str, replacement: str) -> None: ...

    def spare(self, node: str) -> None:
        """Let the graph go on when this node exits."""


@dataclass(frozen=True)
class Slot:
    """A node that a graph may run."""

    wired: tuple[str, ...] = ()  # parameters that the graph sets, and a parameter file may not
    robot: bool = False  # the others wait for it before they stop, and the last one's exit ends the graph
    documented: bool = True  # whether the graph's parameter file lists it
    defaults: Mapping[str, Any] = field(default_factory=dict)  # in place of the node's own


@dataclass(frozen=True)
class Graph:
    slots: Mapping[str, Slot]
    build: Callable[[Builder, Arguments], None]


LIMITS = tuple(LimitSettings.model_fields)
PIPELINE = {
    "pose_estimator": Slot(wired=("cameras", "lockstep", "switched", "host_clock")),
    "reconstruction": Slot(wired=("cameras", "lockstep", "switched", "floor_frames")),
}
POLICY = {"policy": Slot(wired=("model", "robots", "robot_cameras", "fixed_cameras", "legs", *LIMITS))}
OUTPUTS = {
    "markers": Slot(wired=("cameras", "robots", "fence", "obstacles")),
    "viewer": Slot(wired=("cameras",)),
    "recorder": Slot(wired=("directory", "topics")),
    "rviz": Slot(wired=("cameras",)),
}


def start_estimator(graph: Builder, given: Arguments, cameras: list[str], **wiring: Any) -> Any:
    choices = {name: given[name] for name in ("transport", "model", "detector", "device")}
    return graph.start("pose_estimator", cameras=cameras, **wiring, **choices)


def start_policy(
    graph: Builder,
    given: Arguments,
    robots: Mapping[str, str],
    limits: FlightLimits,
    model: str,
    fixed_cameras: Sequence[str] = (),
    legs: str | None = None,
) -> None:
    """`robots` has each robot's namespace, with its camera's."""
    graph.start(
        "policy",
        policy=given["policy"],
        seed=given["seed"],
        model=model,
        robots=list(robots),
        robot_cameras=list(robots.values()),
        fixed_cameras=list(fixed_cameras),
        legs=legs,
        **limit_parameters(limits),
    )


def start_outputs(
    graph: Builder,
    given: Arguments,
    cameras: list[str],
    transport: str,
    topics: Sequence[str] = (),
    robots: Sequence[str] = (),
    limits: FlightLimits | None = None,
) -> None:
    """The first of `cameras` are those of `robots`. `topics` are recorded on top of the usual ones."""
    boxes = {name: limit_parameters(limits)[name] for name in ("fence", "obstacles")} if limits else {}
    graph.start("markers", cameras=cameras, robots=list(robots), **boxes)
    if given["viewer"]:
        graph.start("viewer", cameras=cameras)
    if given["rviz"]:
        graph.start("rviz", cameras=cameras)
        graph.spare("rviz")  # closing a window is no reason to land
    if given["record"]:
        image = "image_raw" if transport == "raw" else "image_raw/compressed"
        of_cameras = [f"{camera}/{name}" for camera in cameras for name in (image, "camera_info", "poses")]
        of_robots = [f"{robot}/{name}" for robot in robots for name in ("pose", "state", "planned_view")]
        shared = [names.SKELETONS, names.MARKERS, "/tf", "/tf_static", "/diagnostics"]
        graph.start("recorder", directory=given["record"], topics=[*of_cameras, *of_robots, *topics, *shared])


def live_cameras(given: Arguments) -> list[str]:
    """The namespaces in `cameras:=`."""
    return list(dict.fromkeys(absolute_name(f"/{camera.strip('/')}") for camera in given["cameras"] or ()))


def refuse(given: Arguments, arguments: tuple[str, ...], scope: str) -> None:
    for name in arguments:
        if given[name] is not None:
            raise InputError(f"{name}:= applies only {scope}.")


def free_ports(count: int, kind: socket.SocketKind) -> list[int]:
    """Different ports on loopback, for the simulator."""
    probes = [socket.socket(type=kind) for _ in range(count)]
    for probe in probes:
        probe.bind(("127.0.0.1", 0))
    ports = [probe.getsockname()[1] for probe in probes]
    for probe in probes:
        probe.close()
    return ports
