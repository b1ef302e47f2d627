"""The simulated world with a differential drive in it, which has the topics and frames of a real one."""

import numpy as np
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from pydantic import Field
from sensor_msgs.msg import LaserScan

from avp.ros import convert, names, qos
from avp.ros.diagnostics import Diagnostics, Meter, Status
from avp.ros.parameters import declare
from avp.ros.run import AvpNode, run
from avp.ros.simulated_scene import SceneSettings, SimulatedScene
from avp.sim.ground_base import T_BASE_SCANNER, DifferentialDrive, camera_mount
from avp.sim.ground_scanner import ANGLES, RANGES, Scanner, room_outlines

_ODOMETRY_PERIOD = 0.05  # s
_SCAN_PERIOD = 0.1  # s
_BASE = names.body_frame(names.GROUND_ROBOT)
_SCANNER = f"{names.GROUND_ROBOT}/scanner"


class Settings(SceneSettings):
    camera_pitch: float = Field(default=0.0, ge=-1.5, le=1.5)
    """Radians by which the camera, which is 1 m up, looks down."""


class GroundSimulator(AvpNode):
    publishes_images = True

    def __init__(self) -> None:
        super().__init__("ground_simulator")
        settings = declare(self, Settings)
        self._base, self._scanner = DifferentialDrive(settings.seed), Scanner(room_outlines(), settings.seed)
        self._T_base_camera = camera_mount(settings.camera_pitch)
        self._scene = scene = SimulatedScene(self, settings)
        scene.add_robot(names.GROUND_ROBOT)
        scene.add_camera(names.GROUND_ROBOT, _BASE, self._T_base_camera)
        scene.transforms.send_static(_BASE, _SCANNER, T_BASE_SCANNER)
        self._stamp = self.now()

        self._odometry = self.create_publisher(Odometry, names.SIM_ODOMETRY, qos.SENSOR)
        self._scans = self.create_publisher(LaserScan, names.SIM_SCAN, qos.SENSOR)
        self.create_subscription(Twist, names.SIM_COMMANDS, self._obey, qos.RELIABLE)
        self.create_timer(_ODOMETRY_PERIOD, self._publish_odometry)
        self.create_timer(_SCAN_PERIOD, self._scan)
        self.create_timer(1 / settings.frame_rate, self._expose)
        self._meter = Meter()
        Diagnostics(self, lambda: Status("Rendering", self._meter.read()))

    def close(self) -> None:
        self._scene.close()

    def _advance(self) -> float:
        """Bring the base up to now, and return that."""
        before, self._stamp = self._stamp, self.now()
        self._base.advance(self._stamp - before)
        return self._stamp

    def _obey(self, command: Twist) -> None:
        self._advance()
        self._base.command(command.linear.x, command.angular.z)

    def _publish_odometry(self) -> None:
        stamp = self._advance()
        message = Odometry(header=convert.to_header(stamp, names.SIM_ODOMETRY_FRAME), child_frame_id=_BASE)
        message.pose.pose = convert.to_pose(self._base.odometry)
        message.twist.twist.linear.x, message.twist.twist.angular.z = self._base.speeds.tolist()
        self._scene.transforms.send(stamp, names.SIM_ODOMETRY_FRAME, _BASE, self._base.odometry)
        self._odometry.publish(message)

    def _scan(self) -> None:
        stamp = self._advance()
        ranges = self._scanner.scan(self._base.pose @ T_BASE_SCANNER, self._scene.people(stamp))
        message = LaserScan(
            header=convert.to_header(stamp, _SCANNER),
            angle_min=float(ANGLES[0]),
            angle_max=float(ANGLES[-1]),
            angle_increment=float(ANGLES[1] - ANGLES[0]),
            scan_time=_SCAN_PERIOD,
            range_min=RANGES[0],
            range_max=RANGES[1],
        )
        message.ranges.frombytes(ranges.astype(np.float32).tobytes())
        self._scans.publish(message)

    def _expose(self) -> None:
        people = self._scene.people(self._advance())
        self._scene.film(names.GROUND_ROBOT, self._base.pose @ self._T_base_camera, people)
        self._scene.publish_truth(people, {names.GROUND_ROBOT: self._base.pose})
        self._meter.count(self.now() - people.stamp)


def main() -> None:
    run(GroundSimulator)
