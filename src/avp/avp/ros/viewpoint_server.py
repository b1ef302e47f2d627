"""Any robot's `go_to_viewpoint` action."""

from collections.abc import Callable
from functools import partial

import numpy as np
from avp_interfaces.action import GoToViewpoint
from geometry_msgs.msg import Pose
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.task import Future

from avp.recordings.messages import from_point
from avp.robots.missions import Mission
from avp.ros import convert
from avp.viewpoint.flight import Viewpoint

_RESULT_LIFETIME = 10  # s; each status message lists every goal still kept, and a policy sends two a second


class ViewpointServer:
    """Turns goals into missions. Call `update` after each of the robot's ticks."""

    def __init__(
        self,
        node: Node,
        go_to: Callable[[Viewpoint], Mission],
        cancel: Callable[[], None],
        pose: Callable[[], np.ndarray | None],
    ) -> None:
        """`cancel` drops the running mission. `pose` gives T_world_body, once that is known."""
        self._node, self._go_to, self._cancel, self._T_world_body = node, go_to, cancel, pose
        self._goals: list[tuple[ServerGoalHandle, Mission, Future]] = []
        self._server = ActionServer(
            node,
            GoToViewpoint,
            "go_to_viewpoint",
            self._result,
            handle_accepted_callback=self._start,
            cancel_callback=lambda handle: CancelResponse.ACCEPT,
            result_timeout=_RESULT_LIFETIME,
        )

    def update(self) -> None:
        for handle, mission, ended in self._goals:
            if handle.is_cancel_requested and not mission.done:
                self._cancel()
            if mission.done:
                ended.set_result(None)
            else:
                feedback = GoToViewpoint.Feedback(
                    pose=self._pose(), distance_remaining=mission.distance_remaining
                )
                handle.publish_feedback(feedback)
        self._goals = [(handle, mission, ended) for handle, mission, ended in self._goals if not ended.done()]

    def _start(self, handle: ServerGoalHandle) -> None:
        """Every goal is accepted, because a rejection cannot carry a reason. An unsafe one is aborted."""
        goal = Viewpoint(from_point(handle.request.position), from_point(handle.request.look_at))
        mission, ended = self._go_to(goal), Future(executor=self._node.executor)
        self._goals.append((handle, mission, ended))
        handle.execute(partial(self._result, mission, ended))

    async def _result(
        self, mission: Mission, ended: Future, handle: ServerGoalHandle
    ) -> GoToViewpoint.Result:
        await ended
        if not mission.failure:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return GoToViewpoint.Result(reached=not mission.failure, message=mission.failure, pose=self._pose())

    def _pose(self) -> Pose:
        pose = self._T_world_body()
        return Pose() if pose is None else convert.to_pose(pose)
