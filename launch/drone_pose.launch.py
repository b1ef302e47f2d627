"""Drones that fly around people and reconstruct their 3d poses. avp/ros/graphs/ has the nodes."""

from avp.ros.description import describe


def generate_launch_description():
    return describe("drone_pose")
