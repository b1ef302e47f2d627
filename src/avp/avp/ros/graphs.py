"""The launch graphs: which nodes run, and how arguments and other nodes' settings become their parameters.

`launch/*.launch.py` and `avp launch` both run what is described here.
"""

import socket
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol
from urllib.parse import urlsplit

from avp.errors import InputError
from avp.ros import names

Arguments = Mapping[str, Any]  # None where not given


class Builder(Protocol):
    def start(self, node: str, defaults: Mapping[str, Any] | None = None, **values: Any) -> Any:
        """Add a node, and return its checked settings.

        `values` that are not None win over the parameter file, and that wins over `defaults`.
        """

    def remap(self, node: str, topic: str, replacement: str) -> None: ...


@dataclass(frozen=True)
class Slot:
    """A node that a graph may run."""

    namespace: str = "/"
    wired: tuple[str, ...] = ()  # parameters that the graph sets, and a parameter file may not


@dataclass(frozen=True)
class Graph:
    slots: Mapping[str, Slot]  # by executable, which is also the node's name
    build: Callable[[Builder, Arguments], None]


_DRONE = "drone1"
_DRONE_CAMERA = f"/{_DRONE}/camera"


def _drone_pose(graph: Builder, given: Arguments) -> None:
    kind = given["robot"] or "sim"
    simulated = kind == "sim"
    address = {"uri": f"udp://127.0.0.1:{_free_port()}"} if simulated else {}
    robot = graph.start("robot", address, robot=kind, uri=given["uri"], duration=given["duration"])
    topics = [f"/{_DRONE}/{name}" for name in ("pose", "state", "planned_view")]

    if simulated:
        _refuse(given, ("camera", "calibration"), "with robot:=crazyflie; the simulator has its own camera")
        scene = {name: given[name] for name in ("people", "motion", "seed")}
        graph.start("simulator", port=urlsplit(robot.uri).port, **scene)
        topics += [names.TRUE_SKELETONS, f"/sim/{_DRONE}/pose"]
    else:
        _refuse(given, ("people", "motion"), "with robot:=sim")
        if given["camera"] == "external":
            _refuse(given, ("calibration",), "to our own camera node; an external one sends camera_info")
        else:
            graph.start("camera", source=given["camera"], calibration=given["calibration"])

    estimator = _start_estimator(graph, given, [_DRONE_CAMERA])
    if estimator.transport != "raw" and given["camera"] != "external":
        raise InputError("transport:=compressed needs camera:=external; our own cameras publish raw images.")
    graph.start("reconstruction", cameras=[_DRONE_CAMERA], floor_frame=names.body_frame(_DRONE))
    limits = {name: getattr(robot, name) for name in ("robot", "fence", "clearance", "speed")}
    graph.start("policy", policy=given["policy"], seed=given["seed"], model=estimator.model, **limits)

    fence = robot.limits().fence
    corners = [*fence.low.tolist(), *fence.high.tolist()]
    _start_outputs(graph, given, [_DRONE_CAMERA], estimator.transport, topics, corners)


def _multiview_pose(graph: Builder, given: Arguments) -> None:
    replayed = given["input"] is not None
    switched = given["views"] is not None
    if not switched:
        _refuse(given, ("policy", "seed"), "with views:= a number or auto; by default all views are used")
    transport, model = "raw", "keypoint files"
    if replayed:
        _refuse(given, ("transport",), "to live cameras")
        source = {name: given[name] for name in ("input", "calibration", "cameras")}
        listeners = ["recorder"] if given["record"] else []
        replay = graph.start("replay", listeners=listeners, switched=switched, **source)
        cameras = list(replay.namespaces().values())
        if replay.recording().has_images:
            model = _start_estimator(
                graph, {**given, "transport": transport}, cameras, lockstep=True, switched=switched
            ).model
        else:
            _refuse(given, ("model", "detector", "device"), "to images, and this recording holds keypoints")
    elif given["cameras"]:
        _refuse(given, ("calibration",), "with input:=; live cameras are calibrated by camera_info and tf")
        cameras = list(dict.fromkeys(f"/{camera.strip('/')}" for camera in given["cameras"]))
        estimator = _start_estimator(graph, given, cameras, switched=switched)
        transport, model = estimator.transport, estimator.model
    else:
        raise InputError(
            "multiview_pose needs input:= a recording, or cameras:= the namespaces of live cameras, such as "
            "cameras:=/left,/right."
        )
    graph.start("reconstruction", cameras=cameras, lockstep=replayed, switched=switched)
    if switched:
        choice = {name: given[name] for name in ("views", "policy", "seed")}
        graph.start("rig_policy", cameras=cameras, lockstep=replayed, model=model, **choice)
    _start_outputs(graph, given, cameras, transport, [names.CHOICE] if switched else [], [])


def _train(graph: Builder, given: Arguments) -> None:
    goal = ("method", "data", "output", "start_from", "seed", "steps", "settings")
    graph.start("trainer", **{name: given[name] for name in (*goal, "device", "nice")})


def _start_estimator(graph: Builder, given: Arguments, cameras: list[str], **wiring: Any) -> Any:
    choices = {name: given[name] for name in ("transport", "model", "detector", "device")}
    return graph.start("pose_estimator", cameras=cameras, **wiring, **choices)


def _start_outputs(
    graph: Builder,
    given: Arguments,
    cameras: list[str],
    transport: str,
    topics: list[str],
    fence: list[float],
) -> None:
    graph.start("markers", cameras=cameras, fence=fence)
    if given["viewer"]:
        graph.start("viewer", cameras=cameras)
    if given["rviz"]:
        graph.start("rviz")
        graph.remap("rviz", f"{_DRONE_CAMERA}/image_raw", f"{cameras[0]}/image_raw")
    if given["record"]:
        image = "image_raw" if transport == "raw" else "image_raw/compressed"
        of_cameras = [f"{camera}/{name}" for camera in cameras for name in (image, "camera_info", "poses")]
        shared = [names.SKELETONS, names.MARKERS, "/tf", "/tf_static", "/diagnostics"]
        graph.start("recorder", directory=given["record"], topics=[*of_cameras, *topics, *shared])


def _refuse(given: Arguments, arguments: tuple[str, ...], scope: str) -> None:
    for name in arguments:
        if given[name] is not None:
            raise InputError(f"{name}:= applies only {scope}.")


def _free_port() -> int:
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


_PIPELINE = {
    "pose_estimator": Slot(wired=("cameras", "lockstep", "switched")),
    "reconstruction": Slot(wired=("cameras", "lockstep", "switched", "floor_frame")),
}
_OUTPUTS = {
    "markers": Slot(wired=("cameras", "fence")),
    "viewer": Slot(wired=("cameras",)),
    "recorder": Slot(wired=("directory", "topics")),
    "rviz": Slot(),
}

GRAPHS = {
    "drone_pose": Graph(
        {
            "robot": Slot(f"/{_DRONE}", wired=("robot",)),
            "simulator": Slot(wired=("port",)),
            "camera": Slot(f"/{_DRONE}"),
            **_PIPELINE,
            "policy": Slot(f"/{_DRONE}", wired=("model", "robot", "fence", "clearance", "speed")),
            **_OUTPUTS,
        },
        _drone_pose,
    ),
    "multiview_pose": Graph(
        {
            "replay": Slot(wired=("input", "listeners", "switched")),
            **_PIPELINE,
            "rig_policy": Slot(wired=("views", "model", "cameras", "lockstep")),
            **_OUTPUTS,
        },
        _multiview_pose,
    ),
    "train": Graph({"trainer": Slot()}, _train),
}
