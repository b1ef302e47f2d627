"""Drones that fly around people."""

import socket
from urllib.parse import urlsplit

from avp.errors import InputError
from avp.ros import names
from avp.ros.graphs import parts
from avp.ros.graphs.parts import Arguments, Builder, Graph, Slot, refuse
from avp.ros.robot_settings import TEAM_WIRING

_DRONE = "drone1"
_DRONE_CAMERA = f"/{_DRONE}/camera"


def _build(graph: Builder, given: Arguments) -> None:
    kind = given["robot"] or "sim"
    simulated = kind == "sim"
    address = {"uri": f"udp://127.0.0.1:{parts.free_ports(1, socket.SOCK_DGRAM)[0]}"} if simulated else {}
    robot = graph.start("drone1/robot", address, robot=kind, uri=given["uri"], duration=given["duration"])
    topics = []

    if simulated:
        refuse(given, ("camera", "calibration"), "with robot:=crazyflie; the simulator has its own camera")
        scene = {name: given[name] for name in ("people", "motion", "seed")}
        graph.start("simulator", port=urlsplit(robot.uri).port, **scene)
        topics += [names.TRUE_SKELETONS, f"/sim/{_DRONE}/pose"]
    else:
        refuse(given, ("people", "motion"), "with robot:=sim")
        if given["camera"] == "external":
            refuse(given, ("calibration",), "to our own camera node; an external one sends camera_info")
        else:
            graph.start("drone1/camera", source=given["camera"], calibration=given["calibration"])

    estimator = parts.start_estimator(graph, given, [_DRONE_CAMERA])
    if estimator.transport != "raw" and given["camera"] != "external":
        raise InputError("transport:=compressed needs camera:=external; our own cameras publish raw images.")
    graph.start("reconstruction", cameras=[_DRONE_CAMERA], floor_frame=names.body_frame(_DRONE))
    parts.start_policy(graph, given, {"/drone1": _DRONE_CAMERA}, robot.limits(), estimator.model)
    parts.start_outputs(
        graph, given, [_DRONE_CAMERA], estimator.transport, topics, ["/drone1"], robot.limits()
    )


DRONE_POSE = Graph(
    {
        "drone1/robot": Slot(wired=("robot", *TEAM_WIRING), robot=True),
        "simulator": Slot(wired=("port",)),
        "drone1/camera": Slot(),
        **parts.PIPELINE,
        **parts.POLICY,
        **parts.OUTPUTS,
    },
    _build,
)
