"""Flies a Crazyflie, real or simulated, to the viewpoints that it is sent."""

import math
import time

import numpy as np
from geometry_msgs.msg import PoseStamped
from pydantic import NonNegativeFloat
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import InvalidTopicNameException
from rclpy.expand_topic_name import expand_topic_name
from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import Trigger

from avp.errors import InputError
from avp.recordings.messages import from_stamp
from avp.robots.external_pose import ExternalPose
from avp.robots.limits import SIMULATOR_FENCE, check_uri, flight_limits
from avp.robots.pilot import TICK, Pilot, State
from avp.robots.robot import Telemetry
from avp.ros import convert, domain, names, qos
from avp.ros.diagnostics import ERROR, OK, WARN, Diagnostics, Meter, Status
from avp.ros.parameters import declare
from avp.ros.robot_settings import RobotSettings
from avp.ros.run import AvpNode, run
from avp.ros.surroundings_feed import SurroundingsFeed
from avp.ros.tf import TransformPublisher
from avp.ros.viewpoint_server import ViewpointServer
from avp.viewpoint.limits import FlightLimits

IN_THE_AIR = (State.TAKING_OFF, State.FLYING, State.LANDING)
FARTHEST_FENCE = 30.0  # m from the origin; the drone's trajectories hold millimetres in 16 bits


class Settings(RobotSettings):
    real_time = "a drone flies in real time, and its timeouts must run"

    robot: str = "sim"
    """sim takes off by itself, and reaches only the simulator. crazyflie waits for a call to takeoff."""
    uri: str = ""
    """cflib's address of the drone, such as radio://0/80/2M/E7E7E7E7E7."""
    takeoff_height: float = 1.5
    """The z in metres at which take-off ends, or the nearest one inside the fence."""
    duration: NonNegativeFloat = 0.0
    """Seconds of flight from the end of take-off, then land and exit. 0 flies until told."""
    handheld: bool = False
    """Publish the pose of a drone that you carry. Nothing can start its motors, and it needs no fence."""
    external_pose: str = ""
    """A PoseStamped topic from motion capture, in the frame map, for a drone with no positioning deck."""

    def limits(self) -> FlightLimits:
        fence = self.fence or (SIMULATOR_FENCE if self.handheld else ())
        return flight_limits(self.robot, fence, self.clearance, self.speed, self.obstacles, self.separation)

    def check(self) -> None:
        self.limits()
        check_uri(self.robot, self.uri)
        if max(map(abs, self.fence), default=0.0) > FARTHEST_FENCE:
            raise InputError(f"A Crazyflie's fence must be within {FARTHEST_FENCE:g} m of the origin.")
        if not math.isfinite(self.takeoff_height):
            raise InputError(f"takeoff_height must be a number of metres, not {self.takeoff_height}.")
        if self.external_pose:
            try:
                expand_topic_name(self.external_pose, "robot", "/drone1")
            except (InvalidTopicNameException, ValueError) as error:
                raise InputError(f"external_pose must name a topic, not {self.external_pose!r}.") from error


class RobotNode(AvpNode):
    claims = domain.GRAPH

    def __init__(self) -> None:
        super().__init__("robot", namespace="drone1")
        self._settings = settings = declare(self, Settings)
        try:
            from avp.robots.crazyflie import CrazyflieRobot
            from avp.robots.crazyflie_link import CrazyflieLink
            from avp.robots.crazyflie_monitor import Monitor
        except ModuleNotFoundError as error:
            raise InputError(
                f"Flying needs {error.name}: pip install '.[crazyflie]' in the clone."
            ) from error

        self._frame = names.body_frame(self.get_namespace().strip("/"))
        self._poses = self.create_publisher(PoseStamped, "pose", qos.RELIABLE)
        self._states = self.create_publisher(String, "state", qos.LATCHED)
        self._transforms = TransformPublisher(self)
        self._meter = Meter()
        external = ExternalPose(settings.external_pose) if settings.external_pose else None
        self._link = CrazyflieLink(settings.uri, Monitor(self._publish_pose, external))
        self._robot = CrazyflieRobot(self._link)
        self._pilot = pilot = Pilot(
            self._robot, settings.limits(), settings.takeoff_height, settings.handheld
        )
        self._published_state: State | None = None
        self._checked: Future | None = None  # what a call to takeoff waits for
        self._has_started = self._stopping = False
        self._team_flying_since = math.inf

        SurroundingsFeed(self, settings, pilot.surroundings, pilot.see, pilot.filmed)
        self._goals = ViewpointServer(self, pilot.go_to, pilot.cancel, self._pose)
        for teammate in settings.teammates:
            self.create_subscription(String, f"{teammate}/state", self._hear_teammate, qos.LATCHED)
        if external is not None:
            self.create_subscription(PoseStamped, settings.external_pose, self._locate, qos.SENSOR)
        # In the default group, a call that waits would hold up the timer that ends its wait.
        self.create_service(Trigger, "takeoff", self._take_off, callback_group=ReentrantCallbackGroup())
        self.create_service(Trigger, "land", self._land)
        self.create_service(Trigger, "emergency_stop", self._emergency_stop)
        # The pilot must tick even if ROS's clock pauses or jumps back.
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
        self._goals.update()
        if self._checked is not None and not pilot.checking:
            self._checked.set_result(None)
            self._checked = None
        elif self._stopping or self._has_started or pilot.state is not State.GROUNDED:
            pass
        elif self._settings.handheld:
            self._stopping = 0 < duration <= pilot.seconds_in_state
        elif self._settings.robot == "sim" and not pilot.blind and (why := pilot.take_off()):
            self.get_logger().warning(f"Cannot take off yet. {why}", throttle_duration_sec=5.0)
        if pilot.state is State.FLYING and 0 < duration <= pilot.seconds_in_state:
            pilot.land()
        if pilot.state is not self._published_state:
            self.get_logger().info(
                f"{pilot.state.value.replace('_', ' ').capitalize()}. {pilot.fault}".strip()
            )
            self._publish_state()
        self._exit_if_done()

    def _exit_if_done(self) -> None:
        pilot, link_error = self._pilot, self._link.error
        if pilot.state in IN_THE_AIR:
            self._has_started |= self._robot.airborne
        elif link_error and pilot.state is State.CONNECTING and not self._stopping:
            raise InputError(link_error)
        elif link_error:
            self.get_logger().error(link_error)
            self.finish(1)
        elif self._stopping or (self._settings.duration > 0 and self._has_started):
            self.finish(1 if (pilot.fault and self._has_started) or pilot.state is State.STOPPED else 0)
        elif 0 < self._settings.duration < time.monotonic() - self._team_flying_since:
            # Or this node would keep the graph running after the others have landed.
            self.get_logger().error("The drone has not taken off in the duration of its team's flight.")
            self.finish(1)

    def _hear_teammate(self, state: String) -> None:
        if state.data == State.FLYING.value:
            self._team_flying_since = min(self._team_flying_since, time.monotonic())

    def _locate(self, message: PoseStamped) -> None:
        place, turn = message.pose.position, message.pose.orientation
        numbers = np.array([place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w])
        self._robot.locate(from_stamp(message.header.stamp), numbers)

    async def _take_off(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        """Answers once the checks have passed, or one has failed."""
        why = "The node is shutting down." if self._stopping else self._pilot.take_off()
        if not why:
            self._checked = self._checked or Future(executor=self.executor)
            await self._checked
            if self._pilot.state is not State.TAKING_OFF:
                why = self._pilot.fault or "The take-off was called off."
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

    def _pose(self) -> np.ndarray | None:
        telemetry = self._robot.telemetry
        return None if telemetry is None else telemetry.pose

    def _publish_pose(self, telemetry: Telemetry) -> None:
        self._poses.publish(convert.to_pose_stamped(telemetry.stamp, telemetry.pose))
        self._transforms.send(telemetry.stamp, names.WORLD, self._frame, telemetry.pose)
        self._meter.count(time.time() - telemetry.stamp)

    def _publish_state(self) -> None:
        self._published_state = self._pilot.state
        self._states.publish(String(data=self._pilot.state.value))

    def _report(self) -> Status:
        pilot, health, link = self._pilot, self._robot.health, self._link
        values = {"state": pilot.state.value, "uri": link.uri, **self._meter.read()}
        if health is None:
            return Status(f"Connecting to {link.uri}.", values, WARN)
        values |= {"link_delay_ms": 1000 * link.clock.delay, "battery_volts": health.battery}
        if error := link.error or ("Telemetry is stale." if pilot.stale else health.problem or health.lost):
            return Status(error, values, ERROR)
        doubts = health.doubts.values() if pilot.state is State.GROUNDED or pilot.checking else ()
        warning = pilot.blindness() or ("" if self._settings.handheld else " ".join(doubts))
        if pilot.fault and self._has_started:
            return Status(pilot.fault, values, ERROR)
        if warning:
            return Status(warning, values, WARN)
        return Status("handheld" if self._settings.handheld else pilot.state.value, values, OK)


def main() -> None:
    run(RobotNode)
