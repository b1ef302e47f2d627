"""Flies a Crazyflie, real or simulated, to the viewpoints that it is sent."""

import time
from functools import partial

from avp_interfaces.action import GoToViewpoint
from avp_interfaces.msg import SkeletonArray
from geometry_msgs.msg import Pose, PoseStamped
from pydantic import NonNegativeFloat
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.clock import Clock, ClockType
from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import Trigger

from avp.errors import InputError
from avp.recordings.messages import from_point, from_skeleton_array
from avp.robots.limits import check_uri, flight_limits
from avp.robots.pilot import TICK, Mission, Pilot, State
from avp.robots.robot import Telemetry
from avp.ros import convert, domain, names, qos
from avp.ros.diagnostics import ERROR, OK, WARN, Diagnostics, Meter, Status
from avp.ros.parameters import NodeSettings, declare
from avp.ros.run import AvpNode, run
from avp.ros.tf import TransformPublisher
from avp.viewpoint.flight import FlightLimits, Viewpoint

RESULT_LIFETIME = 10  # s; each status message lists every goal still kept, and a policy sends two a second
IN_THE_AIR = (State.TAKING_OFF, State.FLYING, State.LANDING)


class Settings(NodeSettings):
    robot: str = "sim"
    """sim takes off by itself, and reaches only the simulator. crazyflie waits for a call to takeoff."""
    uri: str = ""
    """cflib's address of the drone, such as radio://0/80/2M/E7E7E7E7E7."""
    fence: list[float] = []
    """xmin, ymin, zmin, xmax, ymax, zmax in metres, in the frame map. Only the simulator has a default."""
    clearance: float = 1.5
    """Metres kept, horizontally, from people and their predicted paths."""
    speed: float = 1.0
    """The limit in m/s, at most 1."""
    takeoff_height: float = 1.5
    """The z in metres at which take-off ends, or the nearest one inside the fence."""
    duration: NonNegativeFloat = 0.0
    """Seconds of flight from the end of take-off, then land and exit. 0 flies until told."""

    def limits(self) -> FlightLimits:
        return flight_limits(self.robot, self.fence, self.clearance, self.speed)

    def check(self) -> None:
        self.limits()
        check_uri(self.robot, self.uri)


class RobotNode(AvpNode):
    claims = domain.GRAPH

    def __init__(self) -> None:
        super().__init__("robot", namespace="drone1")
        self._settings = settings = declare(self, Settings)
        try:
            from avp.robots.crazyflie import CrazyflieRobot
        except ModuleNotFoundError as error:
            raise InputError(
                f"Flying needs {error.name}: pip install '.[crazyflie]' in the clone."
            ) from error

        self._frame = names.body_frame(self.get_namespace().strip("/"))
        self._poses = self.create_publisher(PoseStamped, "pose", qos.RELIABLE)
        self._states = self.create_publisher(String, "state", qos.LATCHED)
        self._transforms = TransformPublisher(self)
        self._meter = Meter()
        self._robot = CrazyflieRobot(settings.uri, self._publish_pose)
        self._pilot = Pilot(self._robot, settings.limits(), settings.takeoff_height)
        self._goals: list[tuple[ServerGoalHandle, Mission, Future]] = []
        self._published_state: State | None = None
        self._has_flown = self._stopping = False

        self.create_subscription(SkeletonArray, names.SKELETONS, self._see, qos.SENSOR)
        self.create_service(Trigger, "takeoff", self._take_off)
        self.create_service(Trigger, "land", self._land)
        self.create_service(Trigger, "emergency_stop", self._emergency_stop)
        self._action = ActionServer(
            self,
            GoToViewpoint,
            "go_to_viewpoint",
            self._result,
            handle_accepted_callback=self._start_goal,
            cancel_callback=lambda handle: CancelResponse.ACCEPT,
            result_timeout=RESULT_LIFETIME,
        )
        # Setpoints must flow even if ROS's clock pauses or jumps back.
        self.create_timer(TICK, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self.create_timer(1.0, self._publish_state)
        Diagnostics(self, self._report)

    def on_stop(self) -> None:
        self._stopping = True
        self._pilot.land()

    def close(self) -> None:
        self._robot.close()

    def _tick(self) -> None:
        pilot, duration = self._pilot, self._settings.duration
        pilot.tick(time.time())
        self._update_goals()
        waits_for_takeoff = pilot.state is State.GROUNDED and not (self._has_flown or self._stopping)
        starts_itself = self._settings.robot == "sim" and waits_for_takeoff and not pilot.blind
        if starts_itself and (why := pilot.take_off()):
            self.get_logger().warning(f"Cannot take off yet. {why}", throttle_duration_sec=5.0)
        if pilot.state is State.FLYING and 0 < duration <= pilot.seconds_in_state:
            pilot.land()
        if pilot.state is not self._published_state:
            self.get_logger().info(
                f"{pilot.state.value.replace('_', ' ').capitalize()}. {pilot.fault}".strip()
            )
            self._publish_state()

        link_error = self._robot.link.error
        if pilot.state in IN_THE_AIR:
            self._has_flown = True
        elif self._stopping or (duration > 0 and self._has_flown):
            self.finish(1 if pilot.fault or pilot.state is State.STOPPED else 0)
        elif link_error and pilot.state is State.CONNECTING:
            raise InputError(link_error)
        elif link_error:
            self.get_logger().error(link_error)
            self.finish(1)

    def _see(self, message: SkeletonArray) -> None:
        self._pilot.see(from_skeleton_array(message))

    def _take_off(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        why = "The node is shutting down." if self._stopping else self._pilot.take_off()
        return Trigger.Response(success=not why, message=why or "Taking off.")

    def _land(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._pilot.land()
        landing = self._pilot.state is State.LANDING
        return Trigger.Response(success=True, message="Landing." if landing else "The drone is not flying.")

    def _emergency_stop(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._pilot.emergency_stop()
        if self._pilot.stale:
            return Trigger.Response(
                success=False, message="The drone is not answering, and may not have heard."
            )
        return Trigger.Response(success=True, message="Motors stopped. Restart the drone to fly again.")

    def _start_goal(self, handle: ServerGoalHandle) -> None:
        """Every goal is accepted, because a rejection cannot carry a reason. An unsafe one is aborted."""
        goal = Viewpoint(from_point(handle.request.position), from_point(handle.request.look_at))
        mission, ended = self._pilot.go_to(goal), Future(executor=self.executor)
        self._goals.append((handle, mission, ended))
        handle.execute(partial(self._result, mission, ended))

    def _update_goals(self) -> None:
        for handle, mission, ended in self._goals:
            if handle.is_cancel_requested and not mission.done:
                self._pilot.cancel()
            if mission.done:
                ended.set_result(None)
            else:
                feedback = GoToViewpoint.Feedback(
                    pose=self._pose(), distance_remaining=mission.distance_remaining
                )
                handle.publish_feedback(feedback)
        self._goals = [(handle, mission, ended) for handle, mission, ended in self._goals if not mission.done]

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
        telemetry = self._robot.telemetry
        return Pose() if telemetry is None else convert.to_pose(telemetry.pose)

    def _publish_pose(self, telemetry: Telemetry) -> None:
        self._poses.publish(convert.to_pose_stamped(telemetry.stamp, telemetry.pose))
        self._transforms.send(telemetry.stamp, names.WORLD, self._frame, telemetry.pose)
        self._meter.count(time.time() - telemetry.stamp)

    def _publish_state(self) -> None:
        self._published_state = self._pilot.state
        self._states.publish(String(data=self._pilot.state.value))

    def _report(self) -> Status:
        pilot, health, link = self._pilot, self._robot.health, self._robot.link
        values = {"state": pilot.state.value, "uri": link.uri, **self._meter.read()}
        if health is None:
            return Status(f"Connecting to {link.uri}.", values, WARN)
        values |= {"link_delay_ms": 1000 * link.clock.delay, "battery_volts": health.battery}
        if error := link.error or ("Telemetry is stale." if pilot.stale else health.problem or pilot.fault):
            return Status(error, values, ERROR)
        if pilot.blind:
            return Status(f"Nothing is coming on {names.SKELETONS}.", values, WARN)
        return Status(pilot.state.value, values, OK)


def main() -> None:
    run(RobotNode)
