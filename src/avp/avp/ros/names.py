"""The topics and frames that several nodes share."""

WORLD = "map"

SKELETONS = "/avp/skeletons"
MARKERS = "/avp/markers"
INSTANT = "/avp/instant"
TRUE_SKELETONS = "/sim/skeletons"


def body_frame(robot: str) -> str:
    return f"{robot}/base_link"


def optical_frame(owner: str) -> str:
    """The frame of a robot's camera, or of a fixed camera of that name."""
    return f"{owner}/camera_optical"
