"""A node's parameters, as a typed class of settings."""

import re
from collections.abc import Collection, Mapping
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from avp.errors import InputError, unknown_name


def absolute_name(name: str) -> str:
    """The name of a topic or a namespace, or an InputError."""
    if not re.fullmatch(r"(/[A-Za-z_][A-Za-z0-9_]*)+", name):
        raise InputError(
            f"{name!r} is no ROS name such as /left/camera: each part has a slash, then a letter, and then "
            "only letters, digits and underscores."
        )
    return name


#: An absolute ROS name, such as /drone1/camera.
Namespace = Annotated[str, AfterValidator(absolute_name)]


class NodeSettings(BaseModel):
    """Each field is a parameter, and the docstring below it is its description."""

    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False, use_attribute_docstrings=True)
    #: Why the node cannot follow `use_sim_time`, if it cannot.
    real_time: ClassVar[str] = ""

    @classmethod
    def needs_real_time(cls, values: Mapping[str, Any]) -> bool:
        return bool(cls.real_time)

    def check(self) -> None:
        """Raise InputError if the node could not run so. A launch calls this before any node starts."""


Settings = TypeVar("Settings", bound=NodeSettings)


def is_builtin(name: str) -> bool:
    """Whether ROS itself gives every node this parameter."""
    return name in ("use_sim_time", "start_type_description_service") or name.startswith("qos_overrides.")


def validated(kind: type[Settings], values: Mapping[str, Any], node_name: str) -> Settings:
    """The settings with these values, or an InputError that names the parameter at fault."""
    if kind.needs_real_time(values) and values.get("use_sim_time"):
        raise InputError(
            f"{node_name} cannot follow use_sim_time: {kind.real_time}. To play a bag with its clock, launch "
            "multiview_pose with cameras:= and use_sim_time:=true."
        )
    values = {name: value for name, value in values.items() if not is_builtin(name)}
    for name in values:
        if name not in kind.model_fields:
            raise unknown_name(f"{node_name} parameter", name, kind.model_fields)
    try:
        settings = kind(**values)
    except ValidationError as error:
        fault = error.errors()[0]
        reason = fault["msg"].removeprefix("Value error, ").rstrip(".")
        if not fault["loc"]:
            raise InputError(f"{node_name}: {reason}.") from error
        name = str(fault["loc"][0])
        given = f"cannot be {values[name]!r}" if name in values else "is missing"
        raise InputError(f"The parameter {name} of {node_name} {given}: {reason}.") from error
    settings.check()
    return settings


def declare(node: Node, kind: type[Settings], changeable: Collection[str] = ()) -> Settings:
    """Read the node's settings, and declare them for `ros2 param`: read-only, unless `changeable`."""
    # Only this attribute shows overrides that match no parameter, which is what a misspelt one does.
    overrides = {name: parameter.value for name, parameter in node._parameter_overrides.items()}
    settings = validated(kind, overrides, node.get_fully_qualified_name())
    for name, value in settings.model_dump(mode="json").items():
        description = " ".join((kind.model_fields[name].description or "").split())
        descriptor = ParameterDescriptor(
            description=description, read_only=name not in changeable, dynamic_typing=True
        )
        node.declare_parameter(name, value, descriptor, ignore_override=True)
    if kind.needs_real_time(overrides):  # or `ros2 param set` could stop its clock later
        node.set_descriptor("use_sim_time", ParameterDescriptor(read_only=True, dynamic_typing=True))
    return settings
