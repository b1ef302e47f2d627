"""Nav2's NavigateToPose. Its result differs between distributions, so only the goal's status is read."""

from functools import partial

import numpy as np
from action_msgs.msg import GoalStatus
from action_msgs.srv import CancelGoal
from nav2_msgs.action import NavigateToPose
from rclpy.action import ActionClient
from rclpy.task import Future

from avp.geometry.transforms import from_quaternion
from avp.robots.ground.nav2_drive import Errand
from avp.ros import convert
from avp.ros.run import AvpNode

_FAILURES = {GoalStatus.STATUS_SUCCEEDED: "", GoalStatus.STATUS_CANCELED: "Nav2's goal was cancelled."}


class Nav2Client:
    def __init__(self, node: AvpNode, action: str, frame: str) -> None:
        self._node, self._frame = node, frame
        self._client = ActionClient(node, NavigateToPose, action)
        self._canceller = node.create_client(CancelGoal, f"{action}/_action/cancel_goal")
        self._cancelling: Future | None = None

    @property
    def ready(self) -> bool:
        return self._client.server_is_ready() and self._canceller.service_is_ready()

    def send(self, errand: Errand) -> None:
        turn = np.array([0.0, 0.0, np.sin(errand.yaw / 2), np.cos(errand.yaw / 2)])
        pose = from_quaternion(turn, np.append(errand.place, 0.0))
        # With a stamp of zero, Nav2 takes tf's newest transform.
        goal = NavigateToPose.Goal(pose=convert.to_pose_stamped(0.0, pose, self._frame))
        answer = self._client.send_goal_async(goal, partial(self._on_feedback, errand))
        answer.add_done_callback(partial(self._on_answer, errand))

    def cancel_all(self) -> None:
        """An empty request means every goal, whoever sent it: the base must stop."""
        if self._cancelling is not None:
            self._canceller.remove_pending_request(self._cancelling)
        self._cancelling = self._canceller.call_async(CancelGoal.Request())

    def _on_answer(self, errand: Errand, answer: Future) -> None:
        errand.heard, handle = self._node.now(), answer.result()
        if not handle.accepted:
            errand.done, errand.failure = True, "Nav2 rejected the goal. It may not be active."
            return
        handle.get_result_async().add_done_callback(partial(self._on_result, errand))
        if errand.unwanted:  # the answer came late, perhaps after the drive's end
            handle.cancel_goal_async()

    def _on_feedback(self, errand: Errand, message: NavigateToPose.Impl.FeedbackMessage) -> None:
        errand.heard, errand.distance_remaining = self._node.now(), message.feedback.distance_remaining

    def _on_result(self, errand: Errand, result: Future) -> None:
        errand.done, errand.failure = True, _FAILURES.get(result.result().status, "Nav2 gave up the goal.")
