"""The topics, frames and other names that several nodes share."""

import re

from avp.recordings import messages

WORLD = messages.WORLD

SKELETONS = "/avp/skeletons"
MARKERS = messages.MARKERS
INSTANT = "/avp/instant"
CHOICE = "/avp/choice"
BELIEF = "/avp/belief"
TRUE_SKELETONS = messages.TRUE_SKELETONS
TRAIN_POLICY = "/avp/train_policy"

POLICY_NODES = ("/policy", "/rig_policy")
POLICY_PARAMETER = "policy"

GROUND_ROBOT = "ground1"
#: The simulated base's own, under names that no real one has.
SIM_COMMANDS = f"/sim/{GROUND_ROBOT}/cmd_vel"
SIM_ODOMETRY = f"/sim/{GROUND_ROBOT}/odom"
SIM_SCAN = f"/sim/{GROUND_ROBOT}/scan"
SIM_ODOMETRY_FRAME = f"{GROUND_ROBOT}/odom"


def drones(count: int) -> list[str]:
    return [f"drone{number}" for number in range(1, count + 1)]


def body_frame(robot: str) -> str:
    return f"{robot}/base_link"


def true_pose(robot: str) -> str:
    """The topic of a simulated robot's true pose."""
    return f"/sim/{robot}/pose"


def optical_frame(owner: str) -> str:
    """The frame of a robot's camera, or of a fixed camera of that name."""
    return f"{owner}/camera_optical"


def camera_namespace(name: str) -> str:
    """The topic namespace of a recording's camera, whose name may hold what ROS forbids."""
    word = re.sub(r"[^A-Za-z0-9]+", "_", name).strip("_")
    return f"/{word}" if word[:1].isalpha() else f"/camera_{word}".rstrip("_")
