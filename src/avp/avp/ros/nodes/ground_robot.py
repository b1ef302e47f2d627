"""Drives a base, real or simulated, to the viewpoints that it is sent."""

import math
import posixpath

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.clock import Clock, ClockType
from std_msgs.msg import String
from std_srvs.srv import Trigger

from avp.robots.ground.drive import Drive
from avp.robots.ground.driver import TICK, Driver, State
from avp.robots.ground.nav2_drive import Nav2Drive
from avp.robots.ground.velocity_drive import VelocityDrive
from avp.robots.navigator import Wheels
from avp.robots.rehearsal import rehearse
from avp.robots.surroundings import Surroundings
from avp.ros import convert, domain, names, qos
from avp.ros.diagnostics import ERROR, OK, WARN, Diagnostics, Status
from avp.ros.ground_sensors import GroundSensors
from avp.ros.ground_settings import GroundSettings as Settings
from avp.ros.parameters import declare
from avp.ros.run import AvpNode, interruptible, run
from avp.ros.surroundings_feed import SurroundingsFeed
from avp.ros.viewpoint_server import ViewpointServer

_LINGER = 20  # ticks of commands to stop before an exit, after an emergency stop


class GroundRobot(AvpNode):
    claims = domain.GRAPH

    def __init__(self) -> None:
        super().__init__("ground_robot", namespace=names.GROUND_ROBOT)
        self._settings = settings = declare(self, Settings).effective()
        with interruptible():
            rehearse()
        surroundings = Surroundings(settings.limits())
        self._drive = self._open_drive(surroundings)
        self._driver = driver = Driver(self._drive, surroundings)
        camera = settings.camera or posixpath.join(self.get_namespace(), "camera")
        self._sensors = GroundSensors(self, settings, camera, driver)
        SurroundingsFeed(self, settings, surroundings, driver.see, driver.filmed, self._sensors.transforms)
        self._server = ViewpointServer(
            self, driver.go_to, driver.cancel, lambda: driver.odometry.pose if driver.odometry else None
        )
        self._states = self.create_publisher(String, "state", qos.LATCHED)
        self._published_state: State | None = None
        self._deadline = math.inf
        self._leaving, self._stopped_ticks = False, 0
        self._starts_itself = settings.robot == "sim"

        self.create_service(Trigger, "start", self._on_start)
        self.create_service(Trigger, "stop", self._on_stop_call)
        self.create_service(Trigger, "emergency_stop", self._on_emergency_stop)
        # Commands must flow even if ROS's clock pauses or jumps back.
        self.create_timer(TICK, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self.create_timer(1.0, self._publish_state)
        Diagnostics(self, self._report)

    def on_stop(self) -> None:
        self._leaving = True
        self._driver.stop()

    def close(self) -> None:
        self._driver.stop()  # after an error

    def _open_drive(self, surroundings: Surroundings) -> Drive:
        settings = self._settings
        if settings.robot == "nav2":
            from avp.ros.ground_nav2 import Nav2Client  # other robots need no nav2_msgs

            nav2 = Nav2Client(self, settings.nav2_action, settings.map_frame.lstrip("/"))
            return Nav2Drive(surroundings, settings.radius, nav2)
        kind = Twist if settings.cmd_vel_type == "Twist" else TwistStamped
        self._commands = self.create_publisher(kind, settings.cmd_vel_topic, qos.RELIABLE)
        return VelocityDrive(surroundings, Wheels(settings.radius, settings.turn_rate), self._command)

    def _command(self, speed: float, turn_rate: float) -> None:
        twist = Twist(linear=convert.to_vector([speed, 0, 0]), angular=convert.to_vector([0, 0, turn_rate]))
        if self._settings.cmd_vel_type == "Twist":
            self._commands.publish(twist)
        else:
            header = convert.to_header(self.now(), self._sensors.base_frame)
            self._commands.publish(TwistStamped(header=header, twist=twist))

    def _tick(self) -> None:
        driver = self._driver
        driver.tick(self.now())
        self._server.update()
        if self.now() > self._deadline:
            self.on_stop()
        ready = driver.state is State.WAITING and not (driver.missing or self._leaving)
        if self._starts_itself and ready and (why := self._start()):
            self.get_logger().warning(f"Cannot start yet. {why}", throttle_duration_sec=5.0)
        if driver.state is not self._published_state:
            self.get_logger().info(f"{driver.state.value.capitalize()}. {driver.fault}".strip())
            self._publish_state()
        self._stopped_ticks += driver.state is State.STOPPED
        if self._leaving and (driver.state is State.WAITING or self._stopped_ticks > _LINGER):
            self.finish(1 if driver.fault or driver.state is State.STOPPED else 0)

    def _start(self) -> str:
        if self._leaving:
            return "The node is shutting down."
        if why := self._driver.start():
            return f"{why} {self._hint()}".strip()
        if self._settings.duration:
            self._deadline = min(self._deadline, self.now() + self._settings.duration)
        return ""

    def _hint(self) -> str:
        return self._sensors.hints.get(self._driver.missing, "")

    def _type_mismatch(self) -> str:
        """ROS delivers nothing between a Twist and a TwistStamped, and says nothing of it either."""
        settings = self._settings
        readers = self.get_subscriptions_info_by_topic(settings.cmd_vel_topic)
        kinds = sorted(
            {posixpath.basename(reader.topic_type) for reader in readers if reader.node_name != "recorder"}
        )
        if settings.robot != "cmd_vel" or settings.cmd_vel_type in kinds:
            return ""
        if not kinds:
            return f"Nothing subscribes to {settings.cmd_vel_topic}. Check cmd_vel_topic."
        return f"{settings.cmd_vel_topic} takes {kinds[0]}, and cmd_vel_type is {settings.cmd_vel_type}."

    def _on_start(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        why = self._type_mismatch() or self._start()
        return Trigger.Response(success=not why, message=why or "Driving.")

    def _on_stop_call(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._starts_itself = False
        self._driver.stop()
        stopping = self._driver.state is State.STOPPING
        return Trigger.Response(
            success=True, message="Stopping." if stopping else "The robot is not driving."
        )

    def _on_emergency_stop(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._driver.emergency_stop()
        done = "Stopped." if self._driver.engaged else "The base was not started, and has been sent nothing."
        return Trigger.Response(success=True, message=f"{done} Launch anew to drive again.")

    def _publish_state(self) -> None:
        self._published_state = self._driver.state
        self._states.publish(String(data=self._driver.state.value))

    def _report(self) -> Status:
        driver = self._driver
        values: dict[str, object] = {"state": driver.state.value, "robot": self._settings.robot}
        if driver.odometry:
            values["speed"] = driver.odometry.speed
        if driver.fault:
            return Status(f"{driver.fault} {self._hint()}".strip(), values, ERROR)
        if driver.missing:
            return Status(f"{driver.lapse} {self._hint()}", values, WARN)
        hindrance = self._drive.hindrance if driver.state is State.DRIVING else self._drive.problem
        return Status(hindrance, values, WARN) if hindrance else Status(driver.state.value, values, OK)


def main() -> None:
    run(GroundRobot)
