"""A drone that flies around people and reconstructs their 3d poses. avp/ros/graphs.py has the nodes."""

from avp.ros.description import describe


def generate_launch_description():
    return describe("drone_pose")
