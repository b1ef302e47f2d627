"""A robot on wheels that drives around people. avp/ros/graphs/ground_pose.py has the nodes."""

from avp.ros.description import describe


def generate_launch_description():
    return describe("ground_pose")
