"""3d poses from fixed cameras, live or replayed. avp/ros/graphs/ has the nodes."""

from avp.ros.description import describe


def generate_launch_description():
    return describe("multiview_pose")
