"""A node's `policy` parameter, which may be set while the node runs."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from importlib import import_module
from typing import Any, Generic, TypeVar

from rcl_interfaces.msg import ParameterType, SetParametersResult
from rcl_interfaces.srv import SetParameters, SetParametersAtomically
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.task import Future as RosFuture

from avp.errors import InputError
from avp.ros.names import POLICY_PARAMETER
from avp.ros.run import interruptible

Policy = TypeVar("Policy")


class PolicyParameter(Generic[Policy]):
    """Holds the policy that `load` gave for the parameter's value. A value that does not load is refused.

    rclpy would check a new value on the executor's thread, and so hold up the node for as long as loading
    takes. Its two services that set parameters therefore wait for a thread to load it first.
    """

    def __init__(self, node: Node, name: str, load: Callable[[str], Policy]) -> None:
        with interruptible():
            import_module("onnx")  # a file needs it, and its import would hold the interpreter for 0.4 s
            self.policy = load(name)
        self.name = name
        self._node, self._load = node, load
        self._loader = ThreadPoolExecutor(1)
        self._requested: dict[str, Future[Policy]] = {}
        node.add_on_set_parameters_callback(self._take)
        apart = ReentrantCallbackGroup()  # a callback that waits keeps out the others of its group
        for service in node.services:
            if service.srv_type in (SetParameters, SetParametersAtomically):
                service.callback, service.callback_group = self._after_loading(service.callback), apart
                apart.add_entity(service)

    def _after_loading(self, set_parameters: Callable) -> Callable:
        async def serve(request: Any, response: Any) -> Any:
            names = [
                each.value.string_value
                for each in request.parameters
                if each.name == POLICY_PARAMETER and each.value.type == ParameterType.PARAMETER_STRING
            ]
            loads = {name: self._loader.submit(self._load, name) for name in names}
            for load in loads.values():
                await self._ended(load)
            self._requested = loads
            return set_parameters(request, response)

        return serve

    def _ended(self, load: Future[Policy]) -> RosFuture:
        ended = RosFuture(executor=self._node.executor)
        load.add_done_callback(lambda _: ended.set_result(None))
        return ended

    def _take(self, parameters: list[Parameter]) -> SetParametersResult:
        for name in (each.value for each in parameters if each.name == POLICY_PARAMETER):
            if not isinstance(name, str):
                return self._refuse(f"The policy is a name or a path, not {name!r}.")
            if error := self._requested[name].exception():  # no fault of a new policy may end a flight
                return self._refuse(str(error) if isinstance(error, InputError) else f"{name}: {error!r}.")
            self.name, self.policy = name, self._requested[name].result()
            self._node.get_logger().info(f"The policy is now {name}.")
        return SetParametersResult(successful=True)

    def _refuse(self, reason: str) -> SetParametersResult:
        reason = f"{reason} The policy stays {self.name}."
        self._node.get_logger().warning(reason)
        return SetParametersResult(successful=False, reason=reason)
