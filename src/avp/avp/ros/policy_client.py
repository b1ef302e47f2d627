"""Reads and sets the policy of a running graph, as `ros2 param` does where there is one."""

import time
from contextlib import ExitStack
from typing import Any

import rclpy
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from avp.errors import InputError
from avp.ros import dds
from avp.ros.domain import users_domain
from avp.ros.names import POLICY_NODES, POLICY_PARAMETER

_DISCOVERY = 10.0  # s; DDS needs a second or two on a busy machine
_ANSWER = 120.0  # s; the first learned policy after an install compiles its loops
_POLL = 0.1  # s


def running_policy(new: str | None = None) -> tuple[str, str]:
    """The policy node's name, and its policy. `new` is loaded first, or refused with an InputError."""
    domain = users_domain()
    dds.configure()
    with ExitStack() as cleanup:
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        cleanup.callback(rclpy.try_shutdown)
        node = rclpy.create_node("avp_policy", start_parameter_services=False)
        cleanup.callback(node.destroy_node)
        target = _policy_node(node, domain)
        if new is not None:
            request = SetParameters.Request(
                parameters=[Parameter(POLICY_PARAMETER, value=new).to_parameter_msg()]
            )
            (result,) = _call(node, SetParameters, f"{target}/set_parameters", request).results
            if not result.successful:
                raise InputError(result.reason)
        request = GetParameters.Request(names=[POLICY_PARAMETER])
        return target, _call(node, GetParameters, f"{target}/get_parameters", request).values[0].string_value


def _policy_node(node: Node, domain: int) -> str:
    deadline = time.monotonic() + _DISCOVERY
    while time.monotonic() < deadline:
        for name in POLICY_NODES:
            if f"{name}/set_parameters" in dict(node.get_service_names_and_types()):
                return name
        time.sleep(_POLL)
    raise InputError(
        f"No policy node runs in ROS domain {domain}. drone_pose has one, and so has multiview_pose with "
        "views:=. Is ROS_DOMAIN_ID the same as the launch's?"
    )


def _call(node: Node, kind: Any, service: str, request: Any) -> Any:
    client, deadline = node.create_client(kind, service), time.monotonic() + _ANSWER
    if client.wait_for_service(_DISCOVERY):
        answer = client.call_async(request)
        while not answer.done() and client.service_is_ready() and time.monotonic() < deadline:
            rclpy.spin_once(node, timeout_sec=_POLL)
        if answer.done():
            return answer.result()
    raise InputError(f"{service} does not answer. `avp policy` tells which policy is in use.")
