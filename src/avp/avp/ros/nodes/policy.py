"""Asks a flight policy where to look from next, and sends the robot there."""

from avp_interfaces.action import GoToViewpoint
from avp_interfaces.msg import SkeletonArray
from geometry_msgs.msg import PoseStamped
from pydantic import Field, NonNegativeInt
from rclpy.action import ActionClient
from rclpy.task import Future
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import String

from avp.geometry.camera import Camera
from avp.geometry.transforms import look_at
from avp.robots.limits import flight_limits
from avp.ros import convert, names, qos
from avp.ros.diagnostics import OK, WARN, Diagnostics, Meter, Status
from avp.ros.parameters import NodeSettings, declare
from avp.ros.run import AvpNode, interruptible, run
from avp.ros.tf import TransformListener
from avp.viewpoint.policies import FlightPolicy, flight_policy
from avp.viewpoint.warm_up import warm_up

_OLDEST_SKELETONS = 1.5  # s; people walk more than the clearance in less than twice this


class Settings(NodeSettings):
    policy: str = "greedy"
    """greedy, orbit, hover, random or max_azim."""
    seed: NonNegativeInt = 0
    """Of the policy's random choices."""
    period: float = Field(default=0.5, ge=0.05, le=60)
    """Seconds between goals. Each replaces the last."""
    robot: str = "sim"
    """As the robot node has it."""
    fence: list[float] = Field(default=[])
    """As the robot node has it."""
    clearance: float = 1.5
    """As the robot node has it."""
    speed: float = 1.0
    """As the robot node has it."""

    def flight_policy(self) -> FlightPolicy:
        limits = flight_limits(self.robot, self.fence, self.clearance, self.speed)
        return flight_policy(self.policy, limits, self.seed)

    def check(self) -> None:
        self.flight_policy()


class PolicyNode(AvpNode):
    def __init__(self) -> None:
        super().__init__("policy", namespace="drone1")
        self._settings = settings = declare(self, Settings)
        self._policy = settings.flight_policy()
        with interruptible():
            warm_up()
        self._skeletons: SkeletonArray | None = None
        self._info: CameraInfo | None = None
        self._state = ""
        self._transforms = TransformListener(self)
        self.create_subscription(SkeletonArray, names.SKELETONS, self._on_skeletons, qos.SENSOR)
        self.create_subscription(CameraInfo, "camera/camera_info", self._on_info, qos.SENSOR)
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

    def _on_state(self, state: String) -> None:
        self._state = state.data

    def _plan(self) -> None:
        now = self.now()
        skeletons = self._skeletons and convert.from_skeleton_array(self._skeletons)
        if self._state != "flying" or not self._robot.server_is_ready():
            self._activity = "Waiting for the robot to fly", OK
        elif skeletons is None or now - skeletons.stamp > _OLDEST_SKELETONS:
            self._activity = "No recent skeletons", WARN
        elif (camera := self._camera()) is None:
            self._activity = "No calibration or pose of the camera", WARN
        else:
            view = self._policy.next_viewpoint(skeletons, camera)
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
        return Camera(f"{self.get_namespace()}/camera", convert.from_camera_info(self._info), pose)

    def _on_answer(self, answer: Future) -> None:
        if (goal := answer.result()).accepted:
            goal.get_result_async().add_done_callback(self._on_result)

    def _on_result(self, result: Future) -> None:
        self._last_result = result.result().result.message

    def _status(self) -> Status:
        message, level = self._activity
        values = {"policy": self._settings.policy, "last_result": self._last_result, **self._meter.read()}
        return Status(message, values, level)


def main() -> None:
    run(PolicyNode)
