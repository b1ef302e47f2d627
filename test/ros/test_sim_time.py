"""A bag played with its clock drives perception. Real drivers refuse that clock."""

import sys
import time
from importlib import import_module

import numpy as np
import pytest
from avp_interfaces.msg import SkeletonArray
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.parameter import Parameter
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from visualization_msgs.msg import MarkerArray

from avp.errors import InputError
from avp.geometry.skeleton import pelvis
from avp.recordings.bag_reader import BagReader
from avp.recordings.messages import from_skeleton_array, from_stamp
from avp.ros import names, qos
from avp.ros.parameters import declare, validated
from avp.ros.plan import plan, settings_of
from avp.sim.motion import open_motion
from avp.sim.renderer import Renderer
from support.bags import Bag
from support.recording_files import ring

START, FRAMES, PERIOD = 1000, 12, 0.1
PATIENCE = 180.0  # s; with cold caches a node compiles first


class Player:
    """What `ros2 bag play --clock` does, with the stamps for its clock."""

    def __init__(self, node, path):
        self._bag, self._publishers = BagReader(path), {}
        self._clock = node.create_publisher(Clock, "/clock", qos.SENSOR)
        for topic, kind in self._bag.types.items():
            package, _, name = kind.split("/")
            quality = qos.LATCHED if topic == "/tf_static" else qos.RELIABLE
            self._publishers[topic] = node.create_publisher(
                getattr(import_module(f"{package}.msg"), name), topic, quality
            )

    def play_once(self):
        for topic, _, address in self._bag.entries(*self._publishers):
            self._publishers[topic].publish(self._bag.serialized(topic, address))
            if topic.endswith("image_raw"):
                stamp, _ = self._bag.header(topic, address)
                self._clock.publish(Clock(clock=Time(seconds=stamp).to_msg()))
                time.sleep(PERIOD / 2)


def test_a_looping_bag_drives_perception_and_the_markers_lap_after_lap(probe, start_process, tmp_path):
    launch = ["launch", "multiview_pose", "cameras:=/fixed,/carried", "use_sim_time:=true", "model:=lite"]
    graph = start_process(sys.executable, "-m", "avp", *launch)
    (fixed, carried, _), people = (
        ring(["fixed", "carried", "unused"], (320, 240)),
        open_motion("still", 1, 0).at(0),
    )
    with Renderer() as renderer, Bag(tmp_path / "bag") as bag:
        pictures = {camera: renderer.render(camera, people) for camera in (fixed, carried)}
        bag.place(fixed)
        for stamp in START + PERIOD * np.arange(FRAMES):
            bag.place(carried, stamp)
            for camera, picture in pictures.items():
                bag.image(stamp, camera, picture)
    found = probe.collect(SkeletonArray, names.SKELETONS, qos.RESULTS)
    drawn = probe.collect(MarkerArray, names.MARKERS, qos.RELIABLE)
    reports = probe.collect(DiagnosticArray, "/diagnostics", qos.RELIABLE)
    player = Player(probe.node, tmp_path / "bag")

    def lap_finds_someone():
        assert graph.poll() is None
        found.clear()
        player.play_once()
        return any(each.skeletons and from_stamp(each.header.stamp) < START + 0.9 for each in found)

    for _ in range(2):
        probe.until(lap_finds_someone, PATIENCE)
    seen = next(from_skeleton_array(each) for each in found[::-1] if each.skeletons)
    assert len(seen) == 1 and np.linalg.norm(pelvis(seen.joints) - pelvis(people.joints)) < 0.3
    assert any({"bones", "cameras"} <= {marker.ns for marker in each.markers} for each in drawn)
    reports.clear()  # the clock now stands still, and the nodes go on reporting by it
    probe.until(lambda: {"/pose_estimator", "/reconstruction"} <= {each.status[0].name for each in reports})
    assert all(START <= from_stamp(each.header.stamp) < START + 2 for each in reports)


def test_the_argument_reaches_every_node():
    given = {"cameras": "/a,/b", "views": "1", "use_sim_time": "true"}
    assert all("use_sim_time:=true" in process.ros_arguments for process in plan("multiview_pose", given))


@pytest.mark.parametrize(
    "node", ["robot", "ground_robot", "camera", "replay", "simulator", "ground_simulator"]
)
def test_what_runs_in_real_time_refuses_simulated_time(node):
    with pytest.raises(InputError, match="cannot follow use_sim_time"):
        validated(settings_of(node), {"use_sim_time": True}, node)


def test_a_real_drone_is_refused_before_any_node_starts():
    with pytest.raises(InputError, match="/drone1/robot cannot follow use_sim_time"):
        plan("drone_pose", {"robot": "crazyflie", "use_sim_time": "true"})


def test_a_base_follows_simulated_time_only_if_it_is_said_to_be_simulated(tmp_path):
    file = tmp_path / "robot.yaml"
    given = {
        "robot": "cmd_vel",
        "camera": "/camera/image_raw",
        "params_file": str(file),
        "use_sim_time": "true",
    }
    real = "/ground1/ground_robot:\n  ros__parameters:\n    fence: [-2.0, -2.0, 2.0, 2.0]\n"
    file.write_text(real)
    with pytest.raises(InputError, match=r"ground_robot cannot follow use_sim_time.*simulated_base"):
        plan("ground_pose", given)
    file.write_text(real + "    simulated_base: true\n")
    (robot,) = (process for process in plan("ground_pose", given) if process.robot)
    assert {"use_sim_time:=true", "simulated_base:=true"} <= set(robot.ros_arguments)


def test_a_running_driver_cannot_be_switched_to_simulated_time(probe):
    declare(probe.node, settings_of("ground_robot"))
    assert not probe.node.set_parameters([Parameter("use_sim_time", value=True)])[0].successful
    assert not probe.node.get_clock().ros_time_is_active
