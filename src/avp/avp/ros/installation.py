"""Whether this process can use ROS 2, and what to do if it cannot."""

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
