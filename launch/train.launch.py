"""The training node, which may run beside another graph. avp/ros/graphs/ has the nodes."""

from avp.ros.description import describe


def generate_launch_description():
    return describe("train")
