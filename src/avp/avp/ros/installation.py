"""Whether this process can use ROS 2, and what to do if it cannot."""

import os
import shutil
from importlib import import_module

from avp.errors import InputError


def require_ros() -> None:
    """Raise `InputError` unless rclpy and the messages of avp's nodes load."""
    try:
        import_module("rclpy.node")
        for package in ("avp_interfaces", "tf2_msgs"):
            import_module(f"{package}.{package}_s__rosidl_typesupport_c")
    except ImportError as error:
        raise InputError(
            f"This needs ROS 2 and avp's messages, which do not load ({str(error).splitlines()[0]}). "
            "In a clone of avp, run `make setup` once, then `source tools/env.sh` in this shell."
        ) from error


def describe_ros() -> str:
    """Which ROS 2 this process gets. It starts no node."""
    require_ros()
    from rclpy.utilities import get_rmw_implementation_identifier

    distribution = os.environ.get("ROS_DISTRO", "Jazzy's wheels")
    launchers = "`ros2 launch` or `avp launch`" if shutil.which("ros2") else "`avp launch`"
    return f"{distribution}, on {get_rmw_implementation_identifier()}. Launch with {launchers}."
