"""Each launch graph's arguments. `ros2 launch` imports this in its own Python: standard library only."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from avp.errors import InputError, unknown_name


@dataclass(frozen=True)
class Argument:
    """One that is left out, or empty, leaves the choice to params_file, and then to the node's default."""

    description: str
    parse: Callable[[str], Any] = str


def _flag(text: str) -> bool:
    return bool(("false", "true").index(text.lower()))


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _views(text: str) -> int | str | None:
    if text in ("all", "auto"):
        return None if text == "all" else text
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


_EXPECTED = {
    int: "a whole number",
    float: "a number",
    _flag: "true or false",
    _views: "a number from 1 up, auto or all",
}

_EVERY_GRAPH = {
    "params_file": Argument("A ROS parameter file. config/ has one to copy for each graph."),
    "network": Argument("loopback (the default) keeps DDS on this machine; ros uses your ROS settings."),
}
_SHARED = {
    "transport": Argument("raw (the default), or compressed to read image_raw/compressed."),
    "model": Argument("The keypoint network: lite, full (the default), heavy, or an RTMPose or RTMO file."),
    "detector": Argument("A YOLOX file, in place of the built-in person detector."),
    "device": Argument("auto (the default), tensorrt, cuda, torch or cpu."),
    "rviz": Argument("true opens RViz.", _flag),
    "viewer": Argument("true serves the same view to a browser on this machine.", _flag),
    "record": Argument("A new or empty folder, for an MCAP bag."),
    "use_sim_time": Argument("true follows /clock, as from a bag or Gazebo. Real drivers refuse it.", _flag),
    **_EVERY_GRAPH,
}

ARGUMENTS = {
    "drone_pose": {
        "robot": Argument("sim (the default), or crazyflie for a real drone."),
        "drones": Argument("How many, from 1 to 4. By default one, or one for each uri.", int),
        "uri": Argument("Each Crazyflie's address, such as radio://0/80/2M/E7E7E7E7E7, with commas between."),
        "camera": Argument(
            "Each real drone's camera: a device, a video file, a URL, aideck://HOST, or external. With "
            "robot:=sim, aideck simulates AI-decks."
        ),
        "calibration": Argument("Each of those cameras' camera_info YAML file."),
        "cameras": Argument(
            "Fixed cameras: live namespaces, as in /left,/right, or a number of simulated ones.", _names
        ),
        "handheld": Argument("true never starts the motors: carry the drone around people.", _flag),
        "people": Argument("How many people are simulated (2 by default).", int),
        "motion": Argument("How they move: builtin (the default), still, or a BVH file."),
        "policy": Argument(
            "greedy (the default), orbit, hover, random, max_azim, scout, actor, pose_drl or a file."
        ),
        "duration": Argument("Seconds of flight, then land and exit. By default, until Ctrl-C.", float),
        "seed": Argument("Of the simulator and the policy.", int),
        **_SHARED,
    },
    "ground_pose": {
        "robot": Argument("sim (the default), or cmd_vel or nav2 for a real base."),
        "camera": Argument("The real robot's image topic, such as /camera/image_raw or its /compressed."),
        "people": Argument("How many people are simulated (2 by default).", int),
        "motion": Argument("How they move: builtin (the default), still, or a BVH file."),
        "policy": Argument("As for drone_pose: greedy, orbit, hover, another name, or a file."),
        "duration": Argument("Seconds from the start, then stop and exit. By default, until Ctrl-C.", float),
        "seed": Argument("Of the simulator and the policy.", int),
        **_SHARED,
    },
    "multiview_pose": {
        "input": Argument("A recording to replay. Without one, the cameras are live topics."),
        "calibration": Argument("The recording's calibration, where it holds none."),
        "units": Argument("Its unit: m, cm, mm, or the metres in it. By default the people settle it."),
        "up": Argument("Its up, such as +z, -y or 0,-0.9,-0.4. By default the people settle it."),
        "cameras": Argument("Live: namespaces, as in /left,/right. With input: the names to use.", _names),
        "views": Argument("Looked at in each instant: a number, auto, or all (the default).", _views),
        "policy": Argument("Chooses them: scout, greedy, actor, pose_drl, random, max_azim or a file."),
        "seed": Argument("Of the policy.", int),
        **_SHARED,
    },
    "train": {
        "method": Argument(
            "scout, actor or pose_drl trains at once, then exits. By default, wait for goals."
        ),
        "data": Argument("Recordings, bags or prepared folders, as in take1,take2.", _names),
        "output": Argument("A folder for the policy, its card, the checkpoint and the curves."),
        "start_from": Argument("A policy to fine-tune, by name or as a file."),
        "seed": Argument("Of the training.", int),
        "steps": Argument("Of training. By default, the method's own number.", int),
        "settings": Argument("The method's own, as in name=value,name=value.", _names),
        "device": Argument("auto (the default), cpu or cuda."),
        "nice": Argument("19 (the default) yields the processor to a flight; 0 takes an equal share.", int),
        **_EVERY_GRAPH,
    },
}


def split_assignments(words: Iterable[str]) -> dict[str, str]:
    """`["seed:=1"]` to `{"seed": "1"}`."""
    assignments = {}
    for word in words:
        name, separator, value = word.partition(":=")
        if not separator:
            raise InputError(f"A launch argument is written name:=value, not {word!r}.")
        assignments[name] = value
    return assignments


def parse_arguments(graph: str, given: Mapping[str, str]) -> dict[str, Any]:
    """Every argument of the graph, as its type, or None where it was not given."""
    if graph not in ARGUMENTS:
        raise unknown_name("launch graph", graph, ARGUMENTS)
    arguments = ARGUMENTS[graph]
    values: dict[str, Any] = dict.fromkeys(arguments)
    for name, text in given.items():
        if name not in arguments:
            raise unknown_name(f"argument of {graph}", name, arguments)
        parse = arguments[name].parse
        try:
            values[name] = parse(text) if text else None
        except ValueError:
            raise InputError(f"{name}:= must be {_EXPECTED[parse]}, not {text!r}.") from None
    return values
