"""Policies that are loaded while a node runs, and live cameras that a policy switches."""

import json
import shutil
import sys
import threading
from collections import Counter
from contextlib import nullcontext

import pytest
from avp_interfaces.msg import Choice, DetectionArray, SkeletonArray
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import ParameterDescriptor
from rcl_interfaces.srv import SetParameters, SetParametersAtomically
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile

from avp.errors import InputError
from avp.recordings.messages import from_stamp
from avp.ros import names, policy_parameter, qos
from avp.ros.camera_publisher import CameraPublisher
from avp.ros.tf import TransformPublisher
from avp.sim.motion import open_motion
from avp.sim.renderer import Renderer
from avp.viewpoint.policy_file import SHIPPED
from support.recording_files import ring

PATIENCE = 180.0  # s; with cold caches the nodes compile first


def reported(diagnostics, node, key):
    statuses = [status for message in diagnostics for status in message.status if status.name == node]
    return [value.value for status in statuses for value in status.values if value.key == key]


@pytest.mark.parametrize(
    ("kind", "service"),
    [(SetParameters, "set_parameters"), (SetParametersAtomically, "set_parameters_atomically")],
)
def test_a_node_runs_on_while_a_policy_loads_and_keeps_the_old_one_if_that_fails(
    kind, service, probe, monkeypatch
):
    loading, may_end, ticks = threading.Event(), threading.Event(), []

    def load(name):
        if name == "slow":
            loading.set()
            may_end.wait(PATIENCE)
        if name in ("bad", "buggy"):
            raise InputError("It is cut short.") if name == "bad" else IndexError(7)
        return name.upper()

    monkeypatch.setattr(policy_parameter, "interruptible", nullcontext)  # it would replace pytest's handlers
    probe.node.declare_parameter("policy", "first", ParameterDescriptor(dynamic_typing=True))
    parameter = policy_parameter.PolicyParameter(probe.node, "first", load)
    probe.node.create_timer(0.01, lambda: ticks.append(parameter.policy))
    client = probe.node.create_client(kind, f"/probe/{service}")
    probe.until(client.service_is_ready)

    def ask(value):
        return client.call_async(
            kind.Request(parameters=[Parameter("policy", value=value).to_parameter_msg()])
        )

    def result(answer):
        probe.until(answer.done)
        return answer.result().results[0] if kind is SetParameters else answer.result().result

    answer = ask("slow")
    probe.until(loading.is_set)
    before = len(ticks)
    probe.until(lambda: len(ticks) > before + 5)
    assert (set(ticks), answer.done()) == ({"FIRST"}, False)
    may_end.set()
    assert result(answer).successful

    for value, cause in (
        ("bad", "It is cut short."),
        ("buggy", "IndexError"),
        (3, "not 3"),
        (None, "not None"),
    ):
        refusal = result(ask(value))
        assert not refusal.successful
        assert cause in refusal.reason
    assert (parameter.policy, probe.node.get_parameter("policy").value) == ("SLOW", "slow")


def test_avp_policy_changes_the_running_policy(probe, start_node, start_process, tmp_path, monkeypatch):
    diagnostics = probe.collect(DiagnosticArray, "/diagnostics", qos.RELIABLE)
    start_node("policy")
    probe.until(lambda: "greedy" in reported(diagnostics, "/policy", "policy"), PATIENCE)
    monkeypatch.chdir(tmp_path)  # not the node's folder
    (tmp_path / "my policy.onnx").write_text("<html>")

    refused = start_process(sys.executable, "-m", "avp", "policy", "my policy.onnx")
    assert refused.wait(PATIENCE) == 2
    assert "my policy.onnx is not an ONNX file, or is cut short. The policy stays greedy." in refused.output()
    for folder, loaded in (("out", str(tmp_path / "out")), ("orbit", "orbit")):  # a name wins over a folder
        (tmp_path / folder).mkdir()
        shutil.copy(SHIPPED / "scout.onnx", tmp_path / folder / "policy.onnx")
        changed = start_process(sys.executable, "-m", "avp", "policy", folder, "--json")
        assert changed.wait(PATIENCE) == 0
        assert json.loads(changed.output()) == {"node": "/policy", "policy": loaded}
    probe.until(lambda: "orbit" in reported(diagnostics, "/policy", "policy"))


def test_live_cameras_are_switched_and_one_without_images_is_passed_over(probe, start_process):
    rig, people = ring(["a", "b", "c", "d"], (640, 480)), open_motion("still", 1, 0).at(0.0)
    with Renderer() as renderer:
        images = {camera.name: renderer.render(camera, people) for camera in rig}
    transforms, publishers = TransformPublisher(probe.node), {}
    for camera in rig:
        transforms.send_static("map", camera.name, camera.T_world_camera)
        publishers[camera.name] = CameraPublisher(probe.node, f"/{camera.name}", camera.name)

    def film():
        for camera in rig:  # each at a stamp of its own
            stamp = probe.node.get_clock().now().nanoseconds / 1e9
            if camera.name in images:
                publishers[camera.name].publish(stamp, camera.intrinsics, images[camera.name])
            else:
                publishers[camera.name].publish_info(stamp, camera.intrinsics)

    probe.node.create_timer(0.1, film)
    choices = probe.collect(Choice, names.CHOICE, QoSProfile(depth=1000, durability=qos.RESULTS.durability))
    skeletons = probe.collect(SkeletonArray, names.SKELETONS, qos.RESULTS)
    looks = probe.collect(DetectionArray, "/a/poses", qos.RESULTS)
    diagnostics = probe.collect(DiagnosticArray, "/diagnostics", qos.RELIABLE)
    arguments = "cameras:=/a,/b,/c,/d", "views:=2", "policy:=random"
    start_process(sys.executable, "-m", "avp", "launch", "multiview_pose", *arguments)

    probe.until(lambda: len(looks) > 5 and skeletons and len(skeletons[-1].skeletons) == 1, PATIENCE)
    assert any(len(person.features) for look in looks for person in look.detections)
    assert len(looks) <= sum(choice.camera == "/a" for choice in choices) + 2  # some may be on their way
    per_instant = Counter(from_stamp(choice.header.stamp) for choice in choices if choice.camera)
    assert max(per_instant.values()) == 2

    diagnostics.clear()
    images = {name: image for name, image in images.items() if name != "d"}
    probe.until(
        lambda: any("No view came from /d" in each.status[0].message for each in diagnostics), PATIENCE
    )
    looked = len(looks)
    probe.until(lambda: len(looks) > looked, PATIENCE)
