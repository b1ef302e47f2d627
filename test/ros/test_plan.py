"""What a launch checks and starts, without starting it."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from avp.errors import InputError
from avp.ros.graphs.table import GRAPHS
from avp.ros.plan import plan
from avp.ros.templates import template

CONFIG = Path(__file__).resolve().parents[2] / "config"
CALIBRATION = """
image_width: 64
image_height: 48
camera_matrix: {rows: 3, cols: 3, data: [50, 0, 32, 0, 50, 24, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [0, 0, 0, 0, 0]}
"""
FENCE = "/drone1/robot: {ros__parameters: {fence: [-2, -2, 0.5, 2, 2, 2]}}\n"
MOUNT = "/drone1/camera: {ros__parameters: {mount: [0, 0, 0, 0, 0.1, 0]}}\n"
TEAM = {
    "robot": "crazyflie",
    "uri": "radio://0/80/2M,radio://1/90/2M",
    "camera": "clip.avi,external",
    "calibration": "lens.yaml,",
    "file": FENCE + MOUNT,
}
LIVE = {"graph": "multiview_pose", "cameras": "left,right"}
REAL = {"robot": "crazyflie", "uri": "udp://127.0.0.1:9", "camera": "clip.avi", "calibration": "lens.yaml"}


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lens.yaml").write_text(CALIBRATION)
    Path("broken.mp4").write_text("not a video")
    for name, size in (("clip.avi", (64, 48)), ("square.avi", (48, 48))):
        video = cv2.VideoWriter(name, cv2.VideoWriter_fourcc(*"MJPG"), 30, size)
        video.write(np.zeros((*size[::-1], 3), np.uint8))
        video.release()


def parameters(graph="drone_pose", file=None, **arguments):
    """Each node's parameters, as its command line gives them."""
    if file is not None:
        Path("params.yaml").write_text(file)
        arguments["params_file"] = "params.yaml"
    return {
        process.name.removeprefix("drone1/"): {
            name: json.loads(value)
            for name, value in (word.split(":=", 1) for word in process.ros_arguments[1::2])
        }
        for process in plan(graph, arguments)
    }


def test_the_default_flies_only_the_simulator():
    nodes = parameters()
    assert set(nodes) == {"robot", "simulator", "pose_estimator", "reconstruction", "policy", "markers"}
    assert nodes["robot"] == {"uri": f"udp://127.0.0.1:{nodes['simulator']['ports'][0]}"}
    assert {process.environment["AVP_NETWORK"] for process in plan("drone_pose", {})} == {"loopback"}


def test_an_argument_wins_over_the_file_and_the_file_over_the_default():
    file = "/**: {ros__parameters: {seed: 4, people: 3}}\ndrone1: {robot: {ros__parameters: {speed: 5e-1}}}"
    nodes = parameters(file=file, people="1")
    assert (nodes["simulator"]["people"], nodes["simulator"]["seed"], nodes["policy"]["seed"]) == (1, 4, 4)
    assert nodes["robot"]["speed"] == nodes["policy"]["speed"] == 0.5


def test_the_users_own_networks_reach_the_estimator():
    networks = {"model": "my pose.onnx", "detector": "yolox.onnx"}
    for name in networks.values():
        Path(name).write_bytes(b"only the node loads it")
    assert parameters(**networks)["pose_estimator"].items() >= networks.items()


def test_a_policy_switches_cameras_only_when_asked():
    assert "rig_policy" not in parameters(**LIVE) | parameters(**LIVE, views="all")
    nodes = parameters(**LIVE, views="1", model="lite")
    assert nodes["rig_policy"] == {"views": 1, "cameras": ["/left", "/right"], "model": "lite"}
    assert nodes["pose_estimator"]["switched"] and nodes["reconstruction"]["switched"]


def test_a_real_drone_has_no_simulator_and_one_fence():
    nodes = parameters(file=FENCE + MOUNT, **REAL)
    assert "simulator" not in nodes
    assert nodes["camera"]["calibration"] == "lens.yaml"
    assert nodes["robot"]["fence"] == nodes["policy"]["fence"] == nodes["markers"]["fence"]


def test_a_team_shares_its_limits_and_every_node_knows_every_camera():
    box = [1.0, 1.0, 0.0, 2.0, 2.0, 1.0]
    file = f"/drone1/robot: {{ros__parameters: {{obstacles: {box}, separation: 1.4, duration: 9}}}}"
    nodes = parameters(file=file, drones="2", cameras="1", record="bag")
    cameras = ["/drone1/camera", "/drone2/camera", "/fixed1/camera"]
    assert [nodes[node]["cameras"] for node in ("pose_estimator", "reconstruction", "markers")] == [
        cameras
    ] * 3
    assert {f"{camera}/image_raw" for camera in cameras} < set(nodes["recorder"]["topics"])
    assert {"/drone2/state", "/sim/drone2/pose"} < set(nodes["recorder"]["topics"])
    assert [nodes[node]["obstacles"] for node in ("drone2/robot", "policy", "markers")] == [box] * 3
    second = nodes["drone2/robot"]
    assert (second["teammates"], second["team_cameras"]) == (["/drone1"], cameras[::2])
    assert (second["separation"], second["duration"]) == (1.4, 9)
    assert second["uri"] == f"udp://127.0.0.1:{nodes['simulator']['ports'][1]}" != nodes["robot"]["uri"]
    assert nodes["policy"]["fixed_cameras"] == ["/fixed1/camera"]
    assert nodes["reconstruction"]["floor_frames"] == ["drone1/base_link", "drone2/base_link"]
    assert nodes["pose_estimator"]["host_clock"]


def test_each_real_drone_has_its_own_radio_and_camera():
    nodes = parameters(**TEAM, cameras="left")
    assert (nodes["robot"]["uri"], nodes["drone2/robot"]["uri"]) == tuple(TEAM["uri"].split(","))
    assert nodes["camera"]["source"] == "clip.avi"
    assert "drone2/camera" not in nodes
    assert nodes["reconstruction"]["cameras"] == ["/drone1/camera", "/drone2/camera", "/left"]


def test_a_handheld_drone_needs_no_fence_and_no_policy():
    mocap = "/drone1/robot: {ros__parameters: {external_pose: mocap}}"
    nodes = parameters(file=MOUNT + mocap, **REAL, handheld="true", record="bag")
    assert nodes["robot"]["handheld"]
    assert "policy" not in nodes
    assert "fence" not in nodes["markers"]
    assert "/drone1/mocap" in nodes["recorder"]["topics"]


def test_a_team_ends_with_its_last_robot_or_a_shared_node():
    processes = {each.name: each for each in plan("drone_pose", {"drones": "2", "camera": "aideck"})}

    def ends(*lost):
        return processes[lost[-1]].ends_graph(each for name, each in processes.items() if name not in lost)

    assert not ends("drone1/robot")
    assert not ends("drone1/robot", "drone2/camera")
    assert ends("drone1/robot", "drone2/robot")
    assert ends("reconstruction")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"graph": "drone"}, "Unknown launch graph 'drone'"),
        ({"cameras": "1,/a"}, "'/1' is no ROS name"),
        ({"graph": "ground_pose", "robot": "cmd_vel", "camera": "/c/my image"}, "is no ROS name"),
        ({"polcy": "orbit"}, "Did you mean 'policy'"),
        ({"policy": "gredy"}, "Did you mean 'greedy'"),
        ({"robot": "tello"}, "Unknown robot 'tello'"),
        ({"people": "two"}, "people:= must be a whole number"),
        ({"viewer": "ture"}, "true or false"),
        ({"duration": "-1"}, "duration of /drone1/robot cannot be -1"),
        ({"duration": "nan"}, "finite"),
        ({"device": "tpu"}, "tpu"),
        ({"model": "missing.onnx"}, "missing.onnx"),
        ({"model": "ful"}, "Did you mean 'full'"),
        ({"detector": "missing.onnx"}, "missing.onnx"),
        ({"network": "lan"}, "Unknown network"),
        ({"motion": "missing.bvh"}, "missing.bvh"),
        ({"record": "."}, "empty"),
        ({"camera": "0"}, "only with robot:=crazyflie"),
        ({"uri": "radio://0/80/2M"}, "robot:=crazyflie"),
        ({"params_file": "missing.yaml"}, "missing.yaml: Cannot read"),
        ({"file": "/drone1/robot: {ros__parameters: {clearence: 2}}"}, "Did you mean 'clearance'"),
        ({"file": "/**: {ros__parameters: {clearence: 2}}"}, "Did you mean 'clearance'"),
        ({"file": "robot: {ros__parameters: {clearance: 2}}"}, "Did you mean '/drone1/robot'"),
        ({"file": "/drone1/robot: {ros__parameters: {speed: fast}}"}, "cannot be 'fast'"),
        ({"file": "/drone1/robot: {ros_parameters: {speed: 1}}"}, "ros__parameters"),
        ({"file": "/**: {ros__parameters: {robot: crazyflie}}"}, "launch sets robot"),
        ({"file": "/policy: {ros__parameters: {clearance: 0.2}}"}, "launch sets clearance"),
        ({"file": FENCE + FENCE}, "line 2.*duplicate"),
        ({"file": "a: &a {b: *a}"}, "aliases written out"),
        ({"file": "\n"}, "is empty"),
        ({"file": '/drone1/robot: {ros__parameters: {clearance: "2.5"}}'}, "cannot be '2.5'"),
        ({"file": "/drone1/robot: {ros__parameters: {clearance: }}"}, "cannot be None"),
        ({"graph": "multiview_pose", "input": ".", "unit": "mm"}, "Did you mean 'units'"),
        ({**REAL, "file": MOUNT}, "needs `fence"),
        ({**REAL, "file": FENCE}, "needs `mount"),
        ({**REAL, "file": FENCE + MOUNT, "calibration": ""}, "needs its own calibration"),
        ({**REAL, "file": FENCE + MOUNT, "calibration": "missing.yaml"}, "missing.yaml"),
        ({**REAL, "file": FENCE + MOUNT, "camera": ""}, "needs a source"),
        ({**REAL, "file": FENCE + MOUNT, "camera": "broken.mp4"}, "broken.mp4"),
        ({**REAL, "file": FENCE + MOUNT, "camera": "square.avi"}, "48x48.*64x48"),
        ({"robot": "crazyflie", "params_file": str(CONFIG / "crazyflie.yaml")}, "needs `fence"),
        ({"drones": "0"}, "from 1 to 4, not 0"),
        ({"drones": "5"}, "from 1 to 4, not 5"),
        ({"cameras": "5"}, "up to 4"),
        ({"drones": "2", "cameras": "drone2/camera"}, "a drone's own"),
        ({"drones": "2", "file": "/drone2/robot: {ros__parameters: {speed: 0.5}}"}, "launch sets speed"),
        (
            {"drones": "2", "file": "/**: {ros__parameters: {external_pose: /a}}"},
            "share the external_pose /a",
        ),
        ({**TEAM, "cameras": "2"}, "takes namespaces"),
        ({**TEAM, "drones": "3"}, "uri:= needs a value for each of the 3 drones"),
        ({**TEAM, "calibration": "lens.yaml"}, "calibration:= needs a value for each"),
        ({**TEAM, "uri": "radio://0/80/2M,radio://0/90/2M"}, "drone1 and drone2 share Crazyradio 0"),
        ({**TEAM, "uri": "radio://0/80/2M,radio://1/80/2M"}, "share radio channel 80"),
        ({**TEAM, "camera": "clip.avi,clip.avi"}, "drone2: .*needs its own calibration"),
        ({"graph": "multiview_pose"}, "needs input:="),
        ({**LIVE, "policy": "random"}, "only with views:="),
        ({**LIVE, "views": "0"}, "a number from 1 up, auto or all"),
        ({**LIVE, "views": "auto", "policy": "orbit"}, "Unknown policy 'orbit'"),
        ({"policy": "actor", "model": "lite"}, "features of the keypoint network 'full', not of 'lite'"),
        ({"policy": "broken.mp4"}, "broken.mp4 is not an ONNX file"),
        ({"graph": "train", "data": "."}, "needs method and output"),
        ({"graph": "train", "method": "scot", "data": ".", "output": "out"}, "Did you mean 'scout'"),
        ({"graph": "train", "method": "scout", "data": ".,nowhere", "output": "out"}, "no data at 'nowhere'"),
        ({"graph": "train", "seed": "-1"}, "seed of /trainer cannot be -1"),
        ({"graph": "multiview_pose", "input": "nowhere"}, "nowhere"),
        ({"graph": "multiview_pose", "cameras": "/left,/2 b"}, "/2 b"),
    ],
)
def test_a_mistake_is_named_before_anything_starts(arguments, cause):
    with pytest.raises(InputError, match=cause):
        parameters(**arguments)


@pytest.mark.parametrize("graph", GRAPHS)
def test_the_documented_parameter_files_are_current(graph):
    message = "Run `python -m avp.ros.templates config`."
    assert (CONFIG / f"{graph}.yaml").read_text() == template(graph), message


def test_the_documented_files_work_once_uncommented():
    def uncommented(name):
        return (CONFIG / name).read_text().replace("    # ", "    ")

    assert parameters("train", uncommented("train.yaml")) == parameters("train")
    live = {**LIVE, "views": "2"}
    assert parameters(file=uncommented("multiview_pose.yaml"), **live) == parameters(**live)
    address = {"uri": "udp://127.0.0.1:9"}
    assert parameters(file=uncommented("drone_pose.yaml"), **address) == parameters(**address)
    assert parameters(file=uncommented("crazyflie.yaml"), **REAL)["camera"]["delay"] == 0.1
