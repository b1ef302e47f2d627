"""Asks a flight policy where to look from next, and sends the robot there."""

from avp_interfaces.action import GoToViewpoint
from avp_interfaces.msg import DetectionArray, SkeletonArray
from geometry_msgs.msg import PoseStamped
from pydantic import Field, NonNegativeInt
from rclpy.action import ActionClient
from rclpy.task import Future
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import String

from avp.fusion.observation import Observation
from avp.geometry.camera import Camera
from avp.geometry.transforms import look_at
from avp.recordings.messages import from_camera_info, from_detection_array, from_skeleton_array, from_stamp
from avp.robots.limits import flight_limits
from avp.ros import convert, names, qos
from avp.ros.diagnostics import OK, WARN, Diagnostics, Meter, Status
from avp.ros.parameters import NodeSettings, declare
from avp.ros.policy_parameter import PolicyParameter
from avp.ros.run import AvpNode, run
from avp.ros.tf import TransformListener
from avp.viewpoint.flight_dome import DomeFlight
from avp.viewpoint.policies import FlightPolicy, flight_policy
from avp.viewpoint.rehearsal import rehearse
from avp.viewpoint.warm_up import warm_up

_OLDEST_SKELETONS = 1.5  # s; people walk more than the clearance in less than twice this


class Settings(NodeSettings):
    policy: str = "greedy"
    """greedy, orbit, hover, random, max_azim, scout, actor, pose_drl, or a policy file. It may be set
    while running."""
    seed: NonNegativeInt = 0
    """Of the policy's random choices."""
    period: float = Field(default=0.5, ge=0.05, le=60)
    """Seconds between goals. Each replaces the last."""
    model: str = "full"
    """As the pose estimator has it. A policy may depend on that network's features."""
    robot: str = "sim"
    """As the robot node has it."""
    fence: list[float] = Field(default=[])
    """As the robot node has it."""
    clearance: float = 1.5
    """As the robot node has it."""
    speed: float = 1.0
    """As the robot node has it."""

    def flight_policy(self, name: str) -> FlightPolicy:
        limits = flight_limits(self.robot, self.fence, self.clearance, self.speed)
        return flight_policy(name, limits, self.seed, self.model)

    def check(self) -> None:
        self.flight_policy(self.policy)

    def load(self, name: str) -> FlightPolicy:
        policy = self.flight_policy(name)
        warm_up()
        if isinstance(policy, DomeFlight):
            rehearse(policy.policy)
        return policy


class PolicyNode(AvpNode):
    def __init__(self) -> None:
        super().__init__("policy", namespace="drone1")
        settings = declare(self, Settings, changeable=[names.POLICY_PARAMETER])
        self._parameter = PolicyParameter(self, settings.policy, settings.load)
        self._poses: DetectionArray | None = None
        self._skeletons: SkeletonArray | None = None
        self._info: CameraInfo | None = None
        self._state = ""
        self._transforms = TransformListener(self)
        self.create_subscription(SkeletonArray, names.SKELETONS, self._on_skeletons, qos.SENSOR)
        self.create_subscription(CameraInfo, "camera/camera_info", self._on_info, qos.SENSOR)
        self.create_subscription(DetectionArray, "camera/poses", self._on_poses, qos.SENSOR)
        self.create_subscription(String, "state", self._on_state, qos.LATCHED)
        self._planned = self.create_publisher(PoseStamped, "planned_view", qos.LATCHED)
        self._robot = ActionClient(self, GoToViewpoint, "go_to_viewpoint")
        self.create_timer(settings.period, self._plan)

        self._meter, self._last_result = Meter(), ""
        self._activity = "Starting", OK
        Diagnostics(self, self._status)

    def _on_skeletons(self, skeletons: SkeletonArray) -> None:
        self._skeletons = skeletons

    def _on_info(self, info: CameraInfo) -> None:
        self._info = info

    def _on_poses(self, poses: DetectionArray) -> None:
        self._poses = poses

    def _on_state(self, state: String) -> None:
        self._state = state.data

    def _plan(self) -> None:
        now = self.now()
        skeletons = self._skeletons and from_skeleton_array(self._skeletons)
        if self._state != "flying" or not self._robot.server_is_ready():
            self._activity = "Waiting for the robot to fly", OK
        elif skeletons is None or now - skeletons.stamp > _OLDEST_SKELETONS:
            self._activity = "No recent skeletons", WARN
        elif (camera := self._camera()) is None:
            self._activity = "No calibration or pose of the camera", WARN
        else:
            view = self._parameter.policy.next_viewpoint(skeletons, camera, self._view(camera.name))
            goal = GoToViewpoint.Goal(
                position=convert.to_point(view.position), look_at=convert.to_point(view.look_at)
            )
            self._robot.send_goal_async(goal).add_done_callback(self._on_answer)
            self._planned.publish(convert.to_pose_stamped(now, look_at(view.position, view.look_at)))
            self._meter.count(self.now() - now)
            self._activity = "Planning", OK

    def _camera(self) -> Camera | None:
        if self._info is None or (pose := self._transforms.lookup(self._info.header.frame_id)) is None:
            return None
        return Camera(f"{self.get_namespace()}/camera", from_camera_info(self._info), pose)

    def _view(self, camera: str) -> Observation | None:
        if (poses := self._poses) is None:
            return None
        stamp = from_stamp(poses.header.stamp)
        if (pose := self._transforms.lookup(poses.header.frame_id, stamp)) is None:
            return None
        lens = from_camera_info(poses.camera_info)
        return Observation(stamp, Camera(camera, lens, pose), from_detection_array(poses))

    def _on_answer(self, answer: Future) -> None:
        if (goal := answer.result()).accepted:
            goal.get_result_async().add_done_callback(self._on_result)

    def _on_result(self, result: Future) -> None:
        self._last_result = result.result().result.message

    def _status(self) -> Status:
        message, level = self._activity
        values = {"policy": self._parameter.name, "last_result": self._last_result, **self._meter.read()}
        return Status(message, values, level)


def main() -> None:
    run(PolicyNode)
