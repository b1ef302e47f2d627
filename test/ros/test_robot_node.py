"""The robot node in a process of its own, over DDS, flying the simulated Crazyflie through cflib."""

import os
import signal
import time
from contextlib import ExitStack

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from avp_interfaces.action import GoToViewpoint
from avp_interfaces.msg import DetectionArray, SkeletonArray
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionClient
from std_msgs.msg import String
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from avp.geometry.transforms import rigid
from avp.perception.detections import Detections
from avp.recordings.messages import from_pose
from avp.ros import convert, domain, names, qos
from avp.ros.tf import TransformPublisher
from avp.sim.crazyflie.server import SimulatedCrazyflie
from avp.sim.mount import camera_mount
from support.flight import OVERHEAD, assert_landed, people_at


@pytest.fixture
def drone():
    with SimulatedCrazyflie(delay=0.01) as drone:
        yield drone


@pytest.fixture
def states(probe):
    return probe.collect(String, "/drone1/state", qos.RESULTS)


def wait_for_state(probe, states, name):
    probe.until(lambda: states and states[-1].data == name)


def show_person(probe, robots=("drone1",)):
    """Stand in for each robot's pose estimator, and for the tracker."""
    skeletons = probe.node.create_publisher(SkeletonArray, names.SKELETONS, qos.RESULTS)
    views = {
        robot: probe.node.create_publisher(DetectionArray, f"/{robot}/camera/poses", qos.RESULTS)
        for robot in robots
    }

    transforms = TransformPublisher(probe.node)
    for robot in robots:
        transforms.send_static(names.body_frame(robot), names.optical_frame(robot), camera_mount(0.175))

    def publish():
        skeletons.publish(convert.to_skeleton_array(people_at(time.time(), [0, 0])))
        for robot, publisher in views.items():
            header = convert.to_header(time.time() - 0.1, names.optical_frame(robot))
            info = convert.to_camera_info(header, OVERHEAD.intrinsics)
            publisher.publish(convert.to_detection_array(header, info, Detections.nobody()))

    probe.node.create_timer(0.2, publish)


class Goal:
    def __init__(self, probe, client, *position):
        self.feedback = []
        request = GoToViewpoint.Goal(position=convert.to_point(np.array(position)))
        sent = client.send_goal_async(request, lambda message: self.feedback.append(message.feedback))
        probe.until(sent.done)
        self.handle, self._probe = sent.result(), probe
        self._ended = self.handle.get_result_async()

    def outcome(self):
        self._probe.until(self._ended.done)
        self.result = self._ended.result().result
        return self._ended.result().status, self.result.message


def test_goals_give_feedback_and_can_be_refused_replaced_and_cancelled(probe, drone, states, start_node):
    node = start_node("robot", "/drone1", uri=drone.uri, takeoff_height=0.8)
    client = ActionClient(probe.node, GoToViewpoint, "/drone1/go_to_viewpoint")
    wait_for_state(probe, states, "grounded")
    probe.until(client.server_is_ready)
    assert Goal(probe, client, -3, 1, 1).outcome() == (GoalStatus.STATUS_ABORTED, "The drone is grounded.")
    show_person(probe)
    wait_for_state(probe, states, "flying")

    replaced = Goal(probe, client, 3, 0, 1)
    for position, reason in [((9, 0, 1), "fence"), ((np.nan, 0, 1), "finite"), ((-1, 0, 1), "person")]:
        status, message = Goal(probe, client, *position).outcome()
        assert status == GoalStatus.STATUS_ABORTED and reason in message
    reached = Goal(probe, client, -2.5, 1.5, 1)
    assert replaced.outcome() == (GoalStatus.STATUS_ABORTED, "Replaced by a new goal.")
    assert reached.outcome() == (GoalStatus.STATUS_SUCCEEDED, "") and reached.result.reached
    assert reached.feedback[-1].distance_remaining < 0.2 < reached.feedback[0].distance_remaining
    pose = drone.true_pose(time.time())
    assert pose[:3, 3] == pytest.approx([-2.5, 1.5, 1], abs=0.12)
    assert np.arctan2(pose[1, 0], pose[0, 0]) == pytest.approx(np.arctan2(-1.5, 2.5), abs=0.1)
    assert from_pose(reached.result.pose) == pytest.approx(pose, abs=0.15)

    cancelled = Goal(probe, client, 3, 3, 1)
    probe.until(lambda: len(cancelled.feedback) > 10)
    cancelled.handle.cancel_goal_async()
    assert cancelled.outcome() == (GoalStatus.STATUS_CANCELED, "Cancelled.")

    def at_rest():
        now = time.time()
        return np.abs(drone.true_pose(now) - drone.true_pose(now - 0.5)).max() < 0.05

    probe.until(at_rest)
    assert drone.flying and drone.true_pose(time.time())[0, 3] < 2

    assert "Traceback" not in node.output()


def test_however_the_node_ends_the_drone_lands(probe, start_node):
    """Five nodes side by side: one for each signal, one with a duration, and one that never flies."""
    signals = {"interrupted": signal.SIGINT, "terminated": signal.SIGTERM, "killed": signal.SIGKILL}
    robots = {name: {} for name in signals} | {"timed": {"duration": 1.0}, "carried": {"handheld": True}}
    os.environ[domain.INHERITED] = "1"  # they share the domain, as under a launcher
    poses = probe.collect(PoseStamped, "/timed/pose")
    transforms = probe.collect(TFMessage, "/tf")
    states = {name: probe.collect(String, f"/{name}/state", qos.RESULTS) for name in robots}
    show_person(probe, robots)
    with ExitStack() as opened:
        drones = {name: opened.enter_context(SimulatedCrazyflie(delay=0.01)) for name in robots}
        nodes = {
            name: start_node("robot", f"/{name}", uri=drones[name].uri, takeoff_height=0.8, **settings)
            for name, settings in robots.items()
        }
        for name, number in signals.items():
            wait_for_state(probe, states[name], "flying")
            nodes[name].send_signal(number)

        def all_ended():
            for name, number in signals.items():
                nodes[name].send_signal(number)
            return all(nodes[name].poll() is not None for name in (*signals, "timed"))

        probe.until(all_ended)
        assert [nodes[name].returncode for name in (*signals, "timed")] == [0, 0, -signal.SIGKILL, 0]
        probe.until(lambda: not drones["killed"].flying)
        for name in (*signals, "timed"):
            assert_landed(drones[name].firmware)
            assert drones[name].firmware.supervisor.locked == (name == "killed")
            assert "Traceback" not in nodes[name].output()

        carried = probe.collect(PoseStamped, "/carried/pose")
        probe.until(lambda: carried)
        assert "handheld" in probe.call(Trigger, "/carried/takeoff").message
        assert not drones["carried"].firmware.supervisor.armed and not drones["carried"].flying

    flown = [state.data for state in states["timed"] if state.data not in ("connecting", "grounded")]
    assert list(dict.fromkeys(flown)) == ["taking_off", "flying", "landing"]
    assert poses[-1].header.frame_id == "map" and max(pose.pose.position.z for pose in poses) > 0.5
    assert "timed/base_link" in {message.transforms[0].child_frame_id for message in transforms}


def test_a_real_robot_waits_for_takeoff(probe, drone, states, start_node):
    reports = probe.collect(DiagnosticArray, "/diagnostics")
    start_node("robot", "/drone1", robot="crazyflie", uri=drone.uri, fence=[-4.0, -1.0, 0.3, 0.0, 1.0, 0.8])
    wait_for_state(probe, states, "grounded")
    probe.until(lambda: "No skeletons" in probe.call(Trigger, "/drone1/takeoff").message)
    show_person(probe)
    # The report says just this only once skeletons have come, which is when a simulated robot would start.
    probe.until(lambda: sum(report.status[0].message == "grounded" for report in reports) >= 2)
    assert {"battery_volts", "link_delay_ms"} <= {value.key for value in reports[-1].status[0].values}
    assert not drone.firmware.supervisor.armed

    drone.firmware.battery.charge = 0.15
    probe.until(lambda: "take-off needs" in reports[-1].status[0].message)
    answer = probe.call(Trigger, "/drone1/takeoff")
    assert not answer.success and answer.message.startswith("The battery check failed.")
    drone.firmware.battery.charge = 1.0
    probe.until(lambda: "take-off needs" not in reports[-1].status[0].message)

    assert probe.call(Trigger, "/drone1/takeoff").success
    wait_for_state(probe, states, "flying")
    assert not probe.call(Trigger, "/drone1/takeoff").success
    assert probe.call(Trigger, "/drone1/land").success
    wait_for_state(probe, states, "grounded")
    assert_landed(drone.firmware)

    assert probe.call(Trigger, "/drone1/takeoff").success
    probe.until(lambda: drone.flying)
    probe.call(Trigger, "/drone1/emergency_stop")
    probe.until(lambda: drone.firmware.supervisor.locked)
    assert probe.call(Trigger, "/drone1/takeoff").message == "The drone is stopped."


def test_poses_from_motion_capture_reach_a_drone_with_no_positioning_deck(probe, drone, start_node):
    drone.firmware.faults.positioning_lost = True
    drone.firmware.parameters.values["stabilizer.estimator"] = 1
    poses, reports = (
        probe.collect(PoseStamped, "/drone1/pose"),
        probe.collect(DiagnosticArray, "/diagnostics"),
    )
    start_node("robot", "/drone1", robot="crazyflie", uri=drone.uri, handheld=True, external_pose="/mocap/cf")
    publisher = probe.node.create_publisher(PoseStamped, "/mocap/cf", qos.SENSOR)
    pose = rigid(np.eye(3), [np.nan, 2.0, 0.5])
    probe.node.create_timer(0.02, lambda: publisher.publish(convert.to_pose_stamped(time.time(), pose)))
    probe.until(lambda: reports and "/mocap/cf: the last was not finite" in reports[-1].status[0].message)
    pose[0, 3] = 1.0
    probe.until(lambda: poses and np.abs(from_pose(poses[-1].pose) - pose).max() < 0.1)
    assert drone.firmware.parameters.kalman_runs


def test_a_real_robot_without_a_fence_does_not_start(drone, start_node):
    node = start_node("robot", "/drone1", robot="crazyflie", uri=drone.uri)
    assert node.wait(60) == 2
    assert "fence" in node.output() and "Traceback" not in node.output()
