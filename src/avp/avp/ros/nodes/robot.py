"""Flies a Crazyflie, real or simulated, to the viewpoints that it is sent."""

import time

import numpy as np
from geometry_msgs.msg import PoseStamped
from pydantic import NonNegativeFloat
from rclpy.clock import Clock, ClockType
from std_msgs.msg import String
from std_srvs.srv import Trigger

from avp.errors import InputError
from avp.robots.limits import check_uri, flight_limits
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
from avp.viewpoint.flight import FlightLimits

IN_THE_AIR = (State.TAKING_OFF, State.FLYING, State.LANDING)


class Settings(RobotSettings):
    robot: str = "sim"
    """sim takes off by itself, and reaches only the simulator. crazyflie waits for a call to takeoff."""
    uri: str = ""
    """cflib's address of the drone, such as radio://0/80/2M/E7E7E7E7E7."""
    takeoff_height: float = 1.5
    """The z in metres at which take-off ends, or the nearest one inside the fence."""
    duration: NonNegativeFloat = 0.0
    """Seconds of flight from the end of take-off, then land and exit. 0 flies until told."""

    def limits(self) -> FlightLimits:
        return flight_limits(
            self.robot, self.fence, self.clearance, self.speed, self.obstacles, self.separation
        )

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
        self._pilot = pilot = Pilot(self._robot, settings.limits(), settings.takeoff_height)
        self._published_state: State | None = None
        self._has_flown = self._stopping = False

        SurroundingsFeed(self, settings, pilot.surroundings, pilot.see, lambda: None)
        self._goals = ViewpointServer(self, pilot.go_to, pilot.cancel, self._pose)
        self.create_service(Trigger, "takeoff", self._take_off)
        self.create_service(Trigger, "land", self._land)
        self.create_service(Trigger, "emergency_stop", self._emergency_stop)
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
        self._goals.update()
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
