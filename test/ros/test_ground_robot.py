"""The ground robot's node over real DDS, with the test as the robot."""

import signal
import time

import numpy as np
import pytest
from avp_interfaces.action import GoToViewpoint
from avp_interfaces.msg import DetectionArray, SkeletonArray
from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from rclpy.action import ActionClient, ActionServer, CancelResponse
from rclpy.task import Future
from sensor_msgs.msg import LaserScan
from std_srvs.srv import Trigger

from avp.errors import InputError
from avp.geometry.skeleton import Skeletons
from avp.geometry.transforms import rigid
from avp.recordings.messages import from_pose
from avp.ros import convert, names, qos
from avp.ros.ground_settings import GroundSettings
from avp.ros.plan import plan
from avp.ros.tf import TransformPublisher
from avp.sim.ground_base import DifferentialDrive, camera_mount
from support.ground import LENS, steer

FENCE = [-4.0, -4.0, 4.0, 4.0]


class Robot:
    """A base with the usual names, whose sensors are best-effort. It stands in for perception too."""

    def __init__(self, probe, T_map_odom=None):
        self.probe, self.base, self._stamp = probe, DifferentialDrive(start=(0, 0, 0)), time.time()
        node = probe.node
        self._tf = TransformPublisher(node)
        self._tf.send_static("base_link", "laser", np.diag([1.0, -1.0, -1.0, 1.0]))
        self._tf.send_static("base_link", "optical", camera_mount())
        if T_map_odom is not None:
            self._tf.send_static("map", "odom", T_map_odom)
        self._odometry = node.create_publisher(Odometry, "/odom", qos.SENSOR)
        self._scans = node.create_publisher(LaserScan, "/scan", qos.SENSOR)
        self._views = node.create_publisher(DetectionArray, "/ground1/camera/poses", qos.SENSOR)
        self._people = node.create_publisher(SkeletonArray, names.SKELETONS, qos.SENSOR)
        self._goals = ActionClient(node, GoToViewpoint, "/ground1/go_to_viewpoint")
        self._start = node.create_client(Trigger, "/ground1/start")
        node.create_timer(0.05, self._publish)

    def start(self):
        self.probe.until(self._start.service_is_ready)
        return self._await(self._start.call_async(Trigger.Request()))

    def send(self, x, y):
        self.probe.until(self._goals.server_is_ready)
        goal = GoToViewpoint.Goal(position=convert.to_point([x, y, 1]), look_at=convert.to_point([9, y, 1]))
        return self._await(self._goals.send_goal_async(goal)).get_result_async()

    def reach(self, x, y):
        """A loaded machine may make an input stale, which rightly ends a goal or the drive."""
        self.probe.until(lambda: self.start() and self._await(self.send(x, y)).result.reached)

    def set_off(self, x, y):
        def rolls():
            self.probe.until(lambda: not self.base.speeds[0])  # or the last goal's roll would count
            self.start()
            result = self.send(x, y)
            self.probe.until(lambda: result.done() or self.base.speeds[0] > 0.1)
            return not result.done()

        self.probe.until(rolls)

    def _await(self, future):
        self.probe.until(future.done)
        return future.result()

    def _publish(self):
        before, self._stamp = self._stamp, (now := time.time())
        self.base.advance(min(now - before, 0.1))
        self._tf.send(now, "odom", "base_link", self.base.odometry)
        odometry = Odometry(header=convert.to_header(now, "odom"), child_frame_id="base_link")
        odometry.twist.twist.linear.x, odometry.twist.twist.angular.z = self.base.speeds.tolist()
        self._odometry.publish(odometry)
        beams = {"angle_increment": np.pi / 90, "range_min": 0.1, "range_max": 8.0, "ranges": [np.inf] * 180}
        self._scans.publish(LaserScan(header=convert.to_header(now, "laser"), **beams))
        header = convert.to_header(now - 0.1, "optical")
        self._views.publish(DetectionArray(header=header, camera_info=convert.to_camera_info(header, LENS)))
        self._people.publish(convert.to_skeleton_array(Skeletons.nobody(now)))


class MockNav2:
    """As Jazzy's: a new goal aborts the last, feedback is constant, and a cancellation stops the base."""

    def __init__(self, node, base, T_map_odom):
        from nav2_msgs.action import NavigateToPose

        self._action, self._node, self._base, self._T_map_odom = NavigateToPose, node, base, T_map_odom
        self.goals, self.endings, self._running = [], [], None
        self._server = ActionServer(
            node,
            NavigateToPose,
            "/navigate_to_pose",
            self._run,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        node.create_timer(0.05, self._control)

    async def _run(self, handle):
        if self._running:
            self._running[1].set_result("abort")
        self.goals.append(handle.request.pose)
        self._running = handle, (ended := Future(executor=self._node.executor))
        self.endings.append(await ended)
        getattr(handle, ended.result())()
        return self._action.Result()

    def _control(self):
        if self._running:
            handle, ended = self._running
            wanted = from_pose(handle.request.pose.pose)
            yaw = np.arctan2(wanted[1, 0], wanted[0, 0])
            command = steer(self._T_map_odom @ self._base.odometry, wanted[:2, 3], yaw, 0.4)
            handle.publish_feedback(self._action.Feedback(distance_remaining=1.0))
            if handle.is_cancel_requested or command is None:
                self._running, command = None, (0.0, 0.0)
                ended.set_result("canceled" if handle.is_cancel_requested else "succeed")
            self._base.command(*command)


def test_a_base_with_only_odometry_drives_by_cmd_vel_from_start_until_sigterm(probe, start_node):
    options = {"fence": FENCE, "map_frame": "odom", "cmd_vel_type": "TwistStamped"}
    node = start_node("ground_robot", "/ground1", robot="cmd_vel", **options)
    robot, commands = Robot(probe), []
    assert "Nothing subscribes to /cmd_vel" in robot.start().message

    def obey(command):
        commands.append(command)
        robot.base.command(command.twist.linear.x, command.twist.angular.z)

    probe.node.create_subscription(TwistStamped, "/cmd_vel", obey, qos.RELIABLE)
    refused = robot.send(0.5, 0)
    probe.until(refused.done)
    assert "start" in refused.result().result.message and not commands

    robot.reach(0.5, 0)
    assert np.linalg.norm(robot.base.pose[:2, 3] - [0.5, 0]) < 0.25
    assert commands[-1].header.frame_id == "base_link" and commands[-1].header.stamp.sec > 0
    robot.set_off(3.5, 0)
    node.send_signal(signal.SIGTERM)
    node.wait(30)
    probe.until(lambda: commands[-1].twist == TwistStamped().twist)
    assert "Traceback" not in node.output()


def test_nav2_gets_goals_in_the_map_and_a_cancellation_on_sigint(probe, start_node):
    pytest.importorskip("nav2_msgs")
    node = start_node("ground_robot", "/ground1", robot="nav2", fence=FENCE)
    T_map_odom = rigid(np.eye(3), np.array([-3.0, 1.0, 0.0]))
    robot = Robot(probe, T_map_odom)
    nav2 = MockNav2(probe.node, robot.base, T_map_odom)

    robot.reach(-2.5, 1)
    assert nav2.goals[-1].header.frame_id == "map" and 0.25 < robot.base.pose[0, 3] < 0.6
    assert not probe.node.get_publishers_info_by_topic("/cmd_vel")
    robot.set_off(3.5, 1)
    node.send_signal(signal.SIGINT)
    node.wait(30)
    probe.until(lambda: len(nav2.endings) == len(nav2.goals))
    assert nav2.endings[-1] == "canceled" and "Traceback" not in node.output()


def test_no_parameter_connects_the_simulated_robot_to_a_real_base():
    settings = GroundSettings(cmd_vel_topic="/base/cmd_vel", map_frame="odom").effective()
    assert (settings.cmd_vel_topic, settings.map_frame) == (names.SIM_COMMANDS, names.SIM_ODOMETRY_FRAME)


def test_a_real_robot_s_graph_needs_a_fence_and_reads_its_own_camera_topic(tmp_path):
    arguments = {"robot": "cmd_vel", "camera": "/oak/rgb/image/compressed"}
    with pytest.raises(InputError, match="needs `fence"):
        plan("ground_pose", arguments)
    (file := tmp_path / "robot.yaml").write_text(f"/**: {{ros__parameters: {{fence: {FENCE}}}}}")
    processes = plan("ground_pose", {**arguments, "params_file": str(file)})
    given = {process.executable: process.ros_arguments for process in processes}
    assert "ground_simulator" not in given and 'legs:="tack"' in given["policy"]
    assert 'transport:="compressed"' in given["pose_estimator"]
    assert "/oak/rgb/image_raw/compressed:=/oak/rgb/image/compressed" in given["pose_estimator"]
