"""Asks a flight policy where each robot should look from next, and sends it there."""

import math
from collections.abc import Container
from typing import Literal

import numpy as np
from avp_interfaces.action import GoToViewpoint
from avp_interfaces.msg import DetectionArray, SkeletonArray
from geometry_msgs.msg import PoseStamped
from pydantic import Field, NonNegativeInt
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import String

from avp.errors import InputError
from avp.fusion.observation import Observation
from avp.geometry.camera import Camera
from avp.geometry.transforms import look_at
from avp.recordings.messages import from_camera_info, from_detection_array, from_skeleton_array, from_stamp
from avp.robots.limits import SIMULATOR_FENCE
from avp.ros import convert, names, qos
from avp.ros.diagnostics import OK, WARN, Diagnostics, Meter, Status
from avp.ros.parameters import Namespace, declare
from avp.ros.policy_parameter import PolicyParameter
from avp.ros.robot_settings import LimitSettings
from avp.ros.run import AvpNode, run
from avp.ros.tf import TransformListener
from avp.viewpoint.flight import Viewpoint
from avp.viewpoint.flight_dome import DomeFlight
from avp.viewpoint.rehearsal import rehearse, rehearse_flight
from avp.viewpoint.team import Team
from avp.viewpoint.warm_up import warm_up

_OLDEST_SKELETONS = 1.5  # s; people walk more than the clearance in less than twice this
_OLDEST_VIEW = 3.0  # s, after which a camera counts as lost; an AI-deck may stall for 2
_UNDER_WAY = ("flying", "driving")  # the states in which a robot takes goals


class Settings(LimitSettings):
    policy: str = "greedy"
    """greedy, orbit, hover, random, max_azim, scout, actor, pose_drl, or a policy file. It may be set
    while running."""
    seed: NonNegativeInt = 0
    """Of the policy's random choices."""
    period: float = Field(default=0.5, ge=0.05, le=60)
    """Seconds between goals. Each replaces the last."""
    model: str = "full"
    """As the pose estimator has it. A policy may depend on that network's features."""
    robots: list[Namespace] = Field(default=["/drone1"], min_length=1)
    """Their namespaces. Each has state and go_to_viewpoint."""
    robot_cameras: list[Namespace] = ["/drone1/camera"]
    """The namespace of each robot's camera. Each has poses."""
    fixed_cameras: list[Namespace] = []
    """Those of the other cameras that feed the tracker."""
    legs: Literal["", "tack", "hop"] = ""
    """As a ground robot has it. Empty for drones."""
    fence: list[float] = list(SIMULATOR_FENCE)
    """As the robots have it."""

    def team(self, name: str) -> Team:
        return Team(name, dict.fromkeys(self.robots, self.limits()), self.seed, self.model, self.legs or None)

    def check(self) -> None:
        if len(self.robot_cameras) != len(self.robots):
            raise InputError(f"robot_cameras needs one camera for each of the robots {self.robots}.")
        self.team(self.policy)

    def load(self, name: str) -> Team:
        team = self.team(name)
        warm_up()
        if isinstance(policy := team.policies[self.robots[0]], DomeFlight):
            rehearse(policy.policy)
        else:
            rehearse_flight(self.team(name))
        return team


class _Watch:
    """One camera's latest view."""

    def __init__(self, node: Node, camera: str, transforms: TransformListener) -> None:
        self._camera, self._transforms = camera, transforms
        self._unread: list[DetectionArray] = []
        self._view: Observation | None = None
        self._frame, self._read_at = "", -math.inf
        node.create_subscription(DetectionArray, f"{camera}/poses", self._hear, qos.SENSOR)

    def _hear(self, poses: DetectionArray) -> None:
        self._unread = [poses, *self._unread[:2]]  # the newest may have overtaken its pose

    def read(self, now: float) -> tuple[Observation, Camera] | None:
        """That view, and the camera where it is by now. None if its images or its poses have stopped."""
        for poses in self._unread:
            stamp, frame = from_stamp(poses.header.stamp), poses.header.frame_id
            if (pose := self._transforms.lookup(frame, stamp)) is not None:
                camera = Camera(self._camera, from_camera_info(poses.camera_info), pose)
                self._view = Observation(stamp, camera, from_detection_array(poses))
                self._frame, self._read_at, self._unread = frame, now, []
                break
        if self._view is None or now - self._read_at > _OLDEST_VIEW:
            return None
        pose = self._transforms.lookup(self._frame)
        return (
            None if pose is None else (self._view, Camera(self._camera, self._view.camera.intrinsics, pose))
        )


class _Robot:
    """The way to one robot."""

    def __init__(self, node: Node, namespace: str, watch: _Watch) -> None:
        self.watch = watch
        self.last_result = self._state = ""
        self._planned = node.create_publisher(PoseStamped, f"{namespace}/planned_view", qos.LATCHED)
        self._client = ActionClient(node, GoToViewpoint, f"{namespace}/go_to_viewpoint")
        node.create_subscription(String, f"{namespace}/state", self._on_state, qos.LATCHED)

    @property
    def takes_goals(self) -> bool:
        return self._state in _UNDER_WAY and self._client.server_is_ready()

    def send(self, now: float, view: Viewpoint) -> None:
        goal = GoToViewpoint.Goal(
            position=convert.to_point(view.position), look_at=convert.to_point(view.look_at)
        )
        self._client.send_goal_async(goal).add_done_callback(self._on_answer)
        self._planned.publish(convert.to_pose_stamped(now, look_at(view.position, view.look_at)))

    def _on_state(self, state: String) -> None:
        self._state = state.data

    def _on_answer(self, answer: Future) -> None:
        if (goal := answer.result()).accepted:
            goal.get_result_async().add_done_callback(self._on_result)

    def _on_result(self, result: Future) -> None:
        self.last_result = result.result().result.message


class PolicyNode(AvpNode):
    def __init__(self) -> None:
        super().__init__("policy")
        settings = declare(self, Settings, changeable=[names.POLICY_PARAMETER])
        self._parameter = PolicyParameter(self, settings.policy, settings.load)
        self._skeletons: SkeletonArray | None = None
        self._transforms = transforms = TransformListener(self)
        self._robots = {
            robot: _Robot(self, robot, _Watch(self, camera, transforms))
            for robot, camera in zip(settings.robots, settings.robot_cameras, strict=True)
        }
        self._fixed = [_Watch(self, camera, transforms) for camera in settings.fixed_cameras]
        self.create_subscription(SkeletonArray, names.SKELETONS, self._on_skeletons, qos.SENSOR)
        self.create_timer(settings.period, self._plan)

        self._meter = Meter()
        self._activity = "Starting", OK
        self._planned_for: list[str] = []
        Diagnostics(self, self._status)

    def _on_skeletons(self, skeletons: SkeletonArray) -> None:
        self._skeletons = skeletons

    def _plan(self) -> None:
        now = self.now()
        skeletons = self._skeletons and from_skeleton_array(self._skeletons)
        under_way = {name: robot for name, robot in self._robots.items() if robot.takes_goals}
        sighted = {name: read for name, robot in under_way.items() if (read := robot.watch.read(now))}
        self._planned_for = []
        if not under_way:
            self._activity = "Waiting for a robot to set off", OK
        elif skeletons is None or now - skeletons.stamp > _OLDEST_SKELETONS:
            self._activity = "No recent skeletons", WARN
        else:
            cameras = {name: camera for name, (_, camera) in sighted.items()}
            views = {name: view for name, (view, _) in sighted.items()}
            fixed = [read[1] for watch in self._fixed if (read := watch.read(now))]
            team = self._parameter.policy
            goals = team.next_viewpoints(skeletons, cameras, views, fixed, self._idle(cameras))
            for name, goal in goals.items():
                self._robots[name].send(now, goal)
                self._planned_for.append(name)
            self._meter.count(self.now() - now)
            lost = ", ".join(name for name in under_way if name not in sighted)
            self._activity = (f"No view with a pose from {lost}", WARN) if lost else ("Planning", OK)

    def _idle(self, planned: Container[str]) -> list[np.ndarray]:
        """Where the other robots last were."""
        frames = [names.body_frame(name.lstrip("/")) for name in self._robots if name not in planned]
        return [pose[:3, 3] for frame in frames if (pose := self._transforms.lookup(frame)) is not None]

    def _status(self) -> Status:
        message, level = self._activity
        values = {"policy": self._parameter.name, "robots": " ".join(self._planned_for), **self._meter.read()}
        values |= {f"{name}/last_result": robot.last_result for name, robot in self._robots.items()}
        return Status(message, values, level)


def main() -> None:
    run(PolicyNode)
