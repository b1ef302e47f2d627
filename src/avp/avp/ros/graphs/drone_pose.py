"""Drones that fly around people, alone or as a team, with any fixed cameras."""

import posixpath
import socket
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from avp.errors import InputError
from avp.robots.limits import REST_HEIGHT
from avp.ros import names
from avp.ros.graphs import parts
from avp.ros.graphs.parts import Arguments, Builder, Graph, Slot, refuse
from avp.ros.robot_settings import TEAM_WIRING
from avp.sim.mount import MOST_FIXED_CAMERAS, corner_cameras, mount_parameter

MOST_DRONES = 4  # an 8 m square has no room for more, once they keep clear of people and of each other
_EXTERNAL = "external"


def _build(graph: Builder, given: Arguments) -> None:
    simulated = (given["robot"] or "sim") == "sim"
    drones = _drones(given)
    carried = {f"/{drone}": f"/{drone}/camera" for drone in drones}
    rendered, fixed = _fixed_cameras(given, simulated)
    if taken := set(fixed) & set(carried.values()):
        raise InputError(f"cameras:= lists fixed cameras, and {min(taken)} is a drone's own.")
    cameras = [*carried.values(), *fixed]

    robots = _start_robots(graph, given, drones, cameras)
    captured = [
        robot.external_pose and posixpath.join(f"/{drone}", robot.external_pose)
        for drone, robot in zip(drones, robots, strict=True)
    ]
    _require_distinct(drones, captured, "the external_pose {}.")
    topics = [topic for topic in captured if topic]
    if simulated:
        _start_simulator(graph, given, drones, robots, rendered)
        topics += [names.TRUE_SKELETONS, *map(names.true_pose, drones)]
    else:
        _start_real_cameras(graph, given, drones)

    estimator = parts.start_estimator(graph, given, cameras, host_clock=bool(fixed))
    if estimator.transport != "raw" and set(_sources(given, drones)) != {_EXTERNAL}:
        raise InputError("transport:=compressed needs camera:=external; our own cameras publish raw images.")
    graph.start("reconstruction", cameras=cameras, floor_frames=list(map(names.body_frame, drones)))
    if all(robot.handheld for robot in robots):
        refuse(given, ("policy",), "to drones that fly, and these are handheld")
        limits = robots[0].limits() if robots[0].fence else None
    else:
        limits = robots[0].limits()
        parts.start_policy(graph, given, carried, limits, estimator.model, fixed)
    parts.start_outputs(graph, given, cameras, estimator.transport, topics, list(carried), limits)


def _drones(given: Arguments) -> list[str]:
    count = len((given["uri"] or "").split(",")) if given["drones"] is None else given["drones"]
    if not 1 <= count <= MOST_DRONES:
        raise InputError(f"drones:= must be from 1 to {MOST_DRONES}, not {count}.")
    return names.drones(count)


def _for_each(given: Arguments, argument: str, drones: Sequence[str]) -> Sequence[str | None]:
    """An argument's value for each drone; None leaves it to the parameter file."""
    if given[argument] is None or len(drones) == 1:  # one path may hold a comma
        return [given[argument]] * len(drones)
    values = [value.strip() or None for value in given[argument].split(",")]
    if len(values) != len(drones):
        raise InputError(
            f"{argument}:= needs a value for each of the {len(drones)} drones, with commas between them; it "
            f"has {len(values)}."
        )
    return values


def _sources(given: Arguments, drones: Sequence[str]) -> Sequence[str | None]:
    return [_EXTERNAL] * len(drones) if given["camera"] == _EXTERNAL else _for_each(given, "camera", drones)


def _fixed_cameras(given: Arguments, simulated: bool) -> tuple[int, list[str]]:
    """How many of them the simulator renders, and their namespaces."""
    words = given["cameras"] or []
    if not (len(words) == 1 and words[0].isdecimal()):
        return 0, parts.live_cameras(given)
    if not simulated or (count := int(words[0])) > MOST_FIXED_CAMERAS:
        raise InputError(
            f"cameras:= takes namespaces, such as /left,/right. With robot:=sim it also takes a number of "
            f"simulated cameras, up to {MOST_FIXED_CAMERAS}."
        )
    return count, [f"/{name}/camera" for name in corner_cameras(count)]


def _start_robots(graph: Builder, given: Arguments, drones: list[str], cameras: list[str]) -> list[Any]:
    kind = given["robot"] or "sim"
    ports = parts.free_ports(len(drones), socket.SOCK_DGRAM)
    robots: list[Any] = []
    for drone, uri, port in zip(drones, _for_each(given, "uri", drones), ports, strict=True):
        defaults: dict[str, Any] = {"uri": f"udp://127.0.0.1:{port}"} if kind == "sim" else {}
        limits = {}
        if robots:  # they all share one room
            defaults |= {"duration": robots[0].duration, "handheld": robots[0].handheld}
            limits = {name: getattr(robots[0], name) for name in parts.LIMITS}
        robots.append(
            graph.start(
                f"{drone}/robot",
                defaults,
                robot=kind,
                uri=uri,
                duration=given["duration"],
                handheld=given["handheld"],
                teammates=[f"/{other}" for other in drones if other != drone],
                team_cameras=[camera for camera in cameras if camera != f"/{drone}/camera"],
                **limits,
            )
        )
    _require_distinct(drones, [robot.uri for robot in robots], "the address {}.")
    radios = [urlsplit(robot.uri) if robot.uri.startswith("radio://") else None for robot in robots]
    _require_distinct(
        drones,
        [radio and radio.netloc.upper() for radio in radios],
        "Crazyradio {}. Each needs its own, such as radio://0/80/2M and radio://1/90/2M.",
    )
    channels = [radio and radio.path.strip("/").partition("/")[0] for radio in radios]
    _require_distinct(drones, channels, "radio channel {}, so their radios would jam each other.")
    return robots


def _start_simulator(
    graph: Builder, given: Arguments, drones: list[str], robots: list[Any], fixed_cameras: int
) -> None:
    refuse(given, ("calibration",), "with robot:=crazyflie; the simulator has its own cameras")
    if given["camera"] not in (None, "aideck"):
        raise InputError(
            f"camera:={given['camera']} applies only with robot:=crazyflie. The simulator has an ideal "
            "camera, or camera:=aideck."
        )
    deck_ports = parts.free_ports(len(drones) if given["camera"] else 0, socket.SOCK_STREAM)
    simulator = graph.start(
        "simulator",
        ports=[urlsplit(robot.uri).port for robot in robots],
        aideck_ports=deck_ports,
        fixed_cameras=fixed_cameras,
        **{name: given[name] for name in ("people", "motion", "seed")},
    )
    mount = mount_parameter(simulator.camera_pitch)
    for drone, port in zip(drones, deck_ports, strict=False):
        source = f"aideck://127.0.0.1:{port}"
        _start_camera(graph, drone, drones, source=source, calibration="simulated_aideck", mount=mount)


def _start_real_cameras(graph: Builder, given: Arguments, drones: list[str]) -> None:
    refuse(given, ("people", "motion"), "with robot:=sim")
    sources = []
    for drone, source, calibration in zip(
        drones, _sources(given, drones), _for_each(given, "calibration", drones), strict=True
    ):
        if source != _EXTERNAL:
            sources.append(_start_camera(graph, drone, drones, source=source, calibration=calibration).source)
        elif calibration:
            raise InputError(
                "calibration:= applies only to our own camera node; an external one sends camera_info."
            )
        else:
            sources.append(None)
    _require_distinct(drones, sources, "the camera {}.")


def _start_camera(graph: Builder, drone: str, drones: list[str], **values: Any) -> Any:
    if len(drones) == 1:
        return graph.start(f"{drone}/camera", **values)
    graph.spare(f"{drone}/camera")  # its drone lands, and the others fly on
    try:
        return graph.start(f"{drone}/camera", **values)
    except InputError as error:
        raise InputError(f"{drone}: {error}") from error


def _require_distinct(drones: Sequence[str], values: Sequence[object], what: str) -> None:
    for index, value in enumerate(values):
        if value and value in values[:index]:
            raise InputError(f"{drones[values.index(value)]} and {drones[index]} share {what.format(value)}")


def _slots_of(drone: str) -> dict[str, Slot]:
    first = drone == names.drones(1)[0]
    wired = ("robot", *TEAM_WIRING, *(() if first else parts.LIMITS))
    return {
        f"{drone}/robot": Slot(wired, robot=True, documented=first),
        f"{drone}/camera": Slot(documented=first),
    }


DRONE_POSE = Graph(
    {
        **{node: slot for drone in names.drones(MOST_DRONES) for node, slot in _slots_of(drone).items()},
        "simulator": Slot(wired=("ports", "aideck_ports", "fixed_cameras")),
        **parts.PIPELINE,
        "reconstruction": replace(parts.PIPELINE["reconstruction"], defaults={"floor_offset": REST_HEIGHT}),
        **parts.POLICY,
        **parts.OUTPUTS,
    },
    _build,
)
