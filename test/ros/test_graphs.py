"""Whole graphs, started as a user starts them."""

import json
import os
import signal
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest
from avp_interfaces.msg import SkeletonArray
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped
from std_msgs.msg import String

from avp.pipeline.measures import score
from avp.pipeline.reconstruct import ReconstructSettings, reconstruct
from avp.recordings.bag_reader import BagReader
from avp.recordings.messages import from_skeleton_array, from_stamp
from avp.recordings.open import open_recording
from avp.ros import names, qos
from avp.ros.flight_bag import read_flight
from avp.ros.launcher import launch
from avp.sim.crazyflie.server import SimulatedCrazyflie
from avp.sim.motion import open_motion
from avp.sim.renderer import Renderer
from support.recording_files import ring, write_openpose, write_toml, write_video

PATIENCE = 180.0  # s; with cold caches the nodes compile first
HALF_ORBIT = 12.0  # s, about


class Flight:
    """`avp launch drone_pose`, once its drone flies."""

    def __init__(self, start_process, probe, bag, *arguments):
        self.bag = bag
        states = probe.collect(String, "/drone1/state", qos.RESULTS)
        command = [sys.executable, "-m", "avp", "launch", "drone_pose", "--json", f"record:={bag}"]
        self.launcher = start_process(*command, *arguments)
        probe.until(lambda: "flying" in [state.data for state in states] or self.launcher.poll(), PATIENCE)
        assert self.launcher.poll() is None
        children = psutil.Process(self.launcher.pid).children()
        self.nodes = {self._name(*child.cmdline()): child for child in children}

    @staticmethod
    def _name(*command):
        namespace = next(word for word in command if word.startswith("__ns:=")).removeprefix("__ns:=")
        return f"{namespace}/{command[3]}".lstrip("/")

    def survivors(self):
        def alive(process):
            with suppress(psutil.NoSuchProcess):
                return process.status() != psutil.STATUS_ZOMBIE

        return [name for name, process in self.nodes.items() if alive(process)]

    def assert_landed(self):
        with BagReader(self.bag) as bag:
            states = [record.message.data for record in bag.messages("/drone1/state")]
            heights = [record.message.pose.position.z for record in bag.messages("/sim/drone1/pose")]
        assert list(dict.fromkeys(states[states.index("flying") :])) == ["flying", "landing", "grounded"]
        assert max(heights) > 1.0
        assert heights[-1] < 0.1


@pytest.fixture
def fly(start_process, probe, tmp_path):
    return lambda *arguments: Flight(start_process, probe, tmp_path / "a bag, 'quoted': é", *arguments)


def skeletons_in(bag, topic=names.SKELETONS):
    return [from_skeleton_array(record.message) for record in bag.messages(topic)]


def test_a_flight_finds_the_people_and_ctrl_c_lands_it(fly, probe):
    flight = fly("motion:=still", "policy:=orbit")
    seen = probe.collect(SkeletonArray, names.SKELETONS)
    diagnostics = probe.collect(DiagnosticArray, "/diagnostics", qos.RELIABLE)

    def reported(node, key):
        statuses = [status for message in diagnostics for status in message.status if status.name == node]
        return [value.value for status in statuses for value in status.values if value.key == key]

    start = time.time()
    probe.until(lambda: len(seen) > 50 and from_stamp(seen[-1].header.stamp) > start + HALF_ORBIT, PATIENCE)
    end = time.time()
    assert probe.until(lambda: reported("/pose_estimator", "device"))[0] in ("cpu", "cuda", "tensorrt")
    assert float(probe.until(lambda: reported("/reconstruction", "latency_ms"))[0]) > 0
    readers = {info.node_name for info in probe.node.get_subscriptions_info_by_topic(names.TRUE_SKELETONS)}
    assert readers == {"recorder"}
    for node in flight.nodes.values():  # below 32768: the others are Fast DDS's sockets for sending
        ports = [connection.laddr for connection in node.net_connections() if connection.laddr.port < 32768]
        assert {address.ip for address in ports} == {"127.0.0.1"}

    for _ in range(2):
        os.killpg(flight.launcher.pid, signal.SIGINT)
    assert flight.launcher.wait(PATIENCE) == 0
    assert json.loads(flight.launcher.output().splitlines()[-1]) == {"graph": "drone_pose", "status": 0}
    assert "Traceback" not in flight.launcher.output()
    assert "DeprecationWarning" not in flight.launcher.output()
    assert flight.survivors() == []
    flight.assert_landed()

    with BagReader(flight.bag) as bag:
        camera = [f"/drone1/camera/{topic}" for topic in ("image_raw", "camera_info", "poses")]
        for topic in (*camera, "/drone1/pose", "/drone1/planned_view", names.MARKERS, "/tf", "/tf_static"):
            assert bag.counts.get(topic), topic
        truths = {truth.stamp: truth for truth in skeletons_in(bag, names.TRUE_SKELETONS)}
        flown = [people for people in skeletons_in(bag) if start < people.stamp < end]
    assert len(flown) >= 40
    result = score(flown, [truths[people.stamp] for people in flown])
    assert result.recall > 0.9
    assert result.error_mm < 230  # 160 to 180 with two flights at once on two cores


def test_the_nodes_land_and_go_when_the_launcher_is_killed(fly, probe):
    flight = fly("people:=0")
    flight.launcher.kill()
    probe.until(lambda: not flight.survivors())
    flight.assert_landed()


def test_a_team_flies_on_when_it_loses_a_drone_and_lands_when_a_shared_node_dies(fly, probe):
    states = {name: probe.collect(String, f"/{name}/state", qos.RESULTS) for name in ("drone1", "drone2")}
    flight = fly("drones:=2", "camera:=aideck", "people:=1", "motion:=still", "policy:=hover")
    plans = {name: probe.collect(PoseStamped, f"/{name}/planned_view") for name in states}
    seen = probe.collect(SkeletonArray, names.SKELETONS)
    probe.until(lambda: all(plans.values()), PATIENCE)

    def flies_on():
        planned, tracked = len(plans["drone1"]), len(seen)
        probe.until(
            lambda: len(plans["drone1"]) > planned + 2 and any(each.skeletons for each in seen[tracked:])
        )
        return states["drone1"][-1].data == "flying" and flight.launcher.poll() is None

    flight.nodes["drone2/camera"].kill()
    probe.until(lambda: states["drone2"][-1].data != "flying")  # although skeletons still come
    flight.nodes["drone2/robot"].kill()
    assert flies_on()

    flight.nodes["policy"].send_signal(signal.SIGUSR1)  # fatal too, but the first failure gives the status
    assert flight.launcher.wait(PATIENCE) == 128 + signal.SIGKILL
    assert "The drone2/robot node ended with signal 9" in flight.launcher.output()
    assert f"The policy node ended with signal {signal.SIGUSR1:d}" in flight.launcher.output()
    assert flight.survivors() == []
    flight.assert_landed()
    with BagReader(flight.bag) as bag:
        assert all(bag.counts[f"/{name}/camera/poses"] for name in states)
        assert set(read_flight(bag).moments[-1].robots) == set(states)


def test_a_drone_that_stays_down_does_not_outlast_its_teams_duration(probe, start_node):
    probe.node.create_publisher(String, "/drone2/state", qos.LATCHED).publish(String(data="flying"))
    with SimulatedCrazyflie() as drone:  # it has no camera, and so never takes off
        node = start_node("robot", "/drone1", uri=drone.uri, duration=0.5, teammates=["/drone2"])
        assert node.wait(PATIENCE) == 1
    assert "has not taken off" in node.output()


def keypoint_recording(folder):
    """Names that ROS forbids, an empty frame, and a camera that stops early."""
    rig = ring(["00_01", "left-2", "c"], (1280, 960))
    for camera, count in zip(rig, (30, 30, 20), strict=True):
        frames = {n: [(n / 50, -0.6, 0), (-n / 50, 0.7, 0)] if n else [] for n in range(count)}
        write_openpose(folder / camera.name, camera, frames)
    write_toml(folder / "calibration.toml", rig)
    return 30


def video_recording(folder):
    rig, motion = ring(["a", "b", "c"], (640, 480)), open_motion("builtin", 2, 0)
    with Renderer() as renderer:
        for camera in rig:
            images = [renderer.render(camera, motion.at(number / 30)) for number in range(8)]
            write_video(folder / f"{camera.name}.mp4", images)
    write_toml(folder / "calibration.toml", rig)
    return 8


# Keypoints travel as float32. With images that moves the next crop, and the network magnifies the difference.
@pytest.mark.parametrize(
    ("write_recording", "choice", "metres"),
    [
        (keypoint_recording, {}, 1e-5),
        (keypoint_recording, {"views": 2, "policy": "greedy"}, 1e-5),
        (video_recording, {}, 0.01),
        (video_recording, {"views": 2, "policy": "random", "seed": 3}, 0.03),
    ],
)
def test_multiview_pose_gives_what_the_library_gives(write_recording, choice, metres, tmp_path):
    recording, calibration = tmp_path / "take", tmp_path / "take" / "calibration.toml"
    frames = write_recording(recording)
    arguments = {"input": recording, "calibration": calibration, "record": tmp_path / "bag"}
    assert launch("multiview_pose", {name: str(value) for name, value in (arguments | choice).items()}) == 0

    expected = reconstruct(
        open_recording(recording, calibration), ReconstructSettings(causal=True, **choice)
    ).frames
    with BagReader(tmp_path / "bag") as bag:
        published = skeletons_in(bag)
        looks = sum(count for topic, count in bag.counts.items() if topic.endswith("/poses"))
    assert looks <= choice.get("views", 3) * frames
    assert len(published) == len(expected) == frames
    assert len(expected[-1]) == 2
    for ours, theirs in zip(published, expected, strict=True):
        assert ours.stamp == pytest.approx(theirs.stamp, abs=1e-9)
        assert ours.ids.tolist() == theirs.ids.tolist()
        assert np.linalg.norm(ours.joints - theirs.joints) <= metres * np.sqrt(ours.joints.size)  # RMS


def test_a_bad_launch_gets_one_line_and_status_2(start_process):
    launcher = start_process(sys.executable, "-m", "avp", "launch", "drone_pose", "policy:=gredy")
    assert launcher.wait(PATIENCE) == 2
    (line,) = launcher.output().splitlines()
    assert line.startswith("Error: Unknown policy 'gredy'. Did you mean 'greedy'?")
