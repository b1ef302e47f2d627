"""A robot on wheels that drives around people."""

import posixpath

from avp.errors import InputError
from avp.ros import names
from avp.ros.graphs import parts
from avp.ros.graphs.parts import Arguments, Builder, Graph, Slot, refuse
from avp.ros.parameters import absolute_name
from avp.ros.robot_settings import TEAM_WIRING

_ROBOT = f"/{names.GROUND_ROBOT}"
_NODE = f"{names.GROUND_ROBOT}/ground_robot"


def _build(graph: Builder, given: Arguments) -> None:
    kind = given["robot"] or "sim"
    if kind == "sim":
        refuse(given, ("camera",), "to a real robot; the simulator has its own camera")
    image = absolute_name("/" + (given["camera"] or f"{_ROBOT}/camera/image_raw").strip("/"))
    if image.endswith("/compressed"):
        image, given = posixpath.dirname(image), {**given, "transport": "compressed"}
    camera = posixpath.dirname(image)
    if camera == "/":
        raise InputError(
            f"camera:= is the image topic, in a namespace with its camera_info, such as /camera/image_raw; "
            f"not {given['camera']}."
        )
    robot = graph.start(_NODE, robot=kind, camera=camera, duration=given["duration"]).effective()
    topics = [robot.odom_topic, robot.scan_topic, robot.cmd_vel_topic]

    if kind == "sim":
        graph.start("ground_simulator", **{name: given[name] for name in ("people", "motion", "seed")})
        topics += [names.TRUE_SKELETONS, names.true_pose(names.GROUND_ROBOT)]
    else:
        refuse(given, ("people", "motion"), "with robot:=sim")
        if given["camera"] is None:
            raise InputError(f"robot:={kind} needs camera:= its image topic, such as /camera/image_raw.")

    estimator = parts.start_estimator(graph, given, [camera])
    if estimator.transport != "raw" and kind == "sim":
        raise InputError("transport:=compressed needs a real robot; the simulator publishes raw images.")
    # REP 105 leaves the height of map open, but a map of a floor plan lies within centimetres of the floor.
    graph.start("reconstruction", cameras=[camera], floor_frames=[names.WORLD])
    legs = "hop" if kind == "nav2" else robot.legs
    parts.start_policy(graph, given, {_ROBOT: camera}, robot.limits(), estimator.model, legs=legs)

    usual = f"{camera}/image_raw"
    if image != usual:
        topics.append(image if estimator.transport == "raw" else f"{image}/compressed")
        for reader in ["pose_estimator", *(output for output in ("rviz", "viewer") if given[output])]:
            graph.remap(reader, usual, image)
            graph.remap(reader, f"{usual}/compressed", f"{image}/compressed")
    parts.start_outputs(graph, given, [camera], estimator.transport, topics, [_ROBOT], robot.limits())


GROUND_POSE = Graph(
    {
        _NODE: Slot(wired=("robot", *TEAM_WIRING), robot=True),
        "ground_simulator": Slot(),
        **parts.PIPELINE,
        **parts.POLICY,
        **parts.OUTPUTS,
    },
    _build,
)
