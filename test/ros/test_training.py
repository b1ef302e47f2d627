"""The TrainPolicy action, over DDS."""

import math
import os
import signal
import sys
from pathlib import Path

import psutil
import pytest
from action_msgs.msg import GoalStatus
from avp_interfaces.action import TrainPolicy
from rclpy.action import ActionClient

from avp.ros import names
from avp.ros.domain import claim_users_domain
from avp.ros.launcher import launch
from avp.sim.dome import Dome, builtin_rig
from avp.sim.dome_recording import write_recording
from avp.sim.dome_scene import DomeScene
from avp.viewpoint.policy_file import PolicyFile
from support.habitat import write_habitat
from support.scenes import modelled_scene

PATIENCE = 300.0  # s; with cold caches training compiles first
LAUNCH = (sys.executable, "-m", "avp", "launch", "train", "nice:=0")  # or a busy machine would starve it
ENDLESS = 10**6  # steps


class Goal:
    def __init__(self, probe, client, **fields):
        self._probe, self.feedback = probe, []
        probe.until(client.server_is_ready, PATIENCE)
        answer = client.send_goal_async(
            TrainPolicy.Goal(**fields), lambda news: self.feedback.append(news.feedback)
        )
        probe.until(answer.done)
        self.handle = answer.result()
        self._ended = self.handle.get_result_async()

    def steps_done(self, count):
        """Waits for so many reports from the training stage."""

        def steps():
            return [news.done for news in self.feedback if news.stage == "training"]

        self._probe.until(lambda: len(set(steps())) >= count or self._ended.done(), PATIENCE)
        assert not self._ended.done(), self._ended.result().result.message
        return steps()

    def result(self, status):
        self._probe.until(self._ended.done, PATIENCE)
        assert self._ended.result().status == status, self._ended.result().result.message
        return self._ended.result().result


@pytest.fixture
def send(probe):
    client = ActionClient(probe.node, TrainPolicy, names.TRAIN_POLICY)
    return lambda **fields: Goal(probe, client, **fields)


@pytest.fixture
def scene(tmp_path):
    (tmp_path / "scene").mkdir()
    modelled_scene(people=1, cameras=4, frames=10).write(tmp_path / "scene")
    return str(tmp_path / "scene")


def test_it_trains_on_a_sequence_a_room_and_a_bag_and_the_policy_node_loads_the_result(
    send, start_process, start_node, probe, tmp_path
):
    dome = Dome.around(builtin_rig()).spread(3)
    for name, width in (("sequence", 480), ("replayed", 448)):  # training would take twins for one
        write_recording(DomeScene.build(dome.resized(width), people=1, seconds=2, fps=2), tmp_path / name)
    assert (
        launch("multiview_pose", {"input": str(tmp_path / "replayed"), "record": str(tmp_path / "bag")}) == 0
    )
    data = [str(path) for path in (tmp_path / "sequence", write_habitat(tmp_path / "room"), tmp_path / "bag")]

    launcher = start_process(*LAUNCH)
    goal = send(method="scout", data=data, output=str(tmp_path / "out"), steps=2)
    result = goal.result(GoalStatus.STATUS_SUCCEEDED)
    assert "preparing" in {news.stage for news in goal.feedback}
    assert all(map(math.isfinite, (result.error_before_mm, result.error_after_mm, result.error_greedy_mm)))
    assert PolicyFile.open(result.policy).method == "scout"
    prepared = [path for path in (tmp_path / "out" / "prepared").iterdir() if path.is_dir()]
    assert len(prepared) == 3
    assert "Left out" not in launcher.output()

    start_node("policy")
    probe.until(lambda: probe.node.count_publishers("/drone1/planned_view"), PATIENCE)
    loader = start_process(sys.executable, "-m", "avp", "policy", result.policy)
    assert loader.wait(PATIENCE) == 0
    assert f"The policy of /policy is {result.policy}." in loader.output()


def test_a_goal_reports_progress_keeps_others_out_and_resumes_after_a_cancel(
    send, start_process, scene, tmp_path
):
    fields = {"method": "actor", "data": [scene], "output": str(tmp_path / "out"), "steps": ENDLESS}
    with claim_users_domain().holder:  # as a flying graph would
        launcher = start_process(*LAUNCH)
        first = send(**fields)
    steps = first.steps_done(3)
    assert steps == sorted(steps)
    assert first.feedback[-1].total == ENDLESS

    assert "One at a time" in send(**fields).result(GoalStatus.STATUS_ABORTED).message
    rival = start_process(*LAUNCH)
    assert rival.wait(PATIENCE) == 2
    assert "Another training node is running" in rival.output()

    first.handle.cancel_goal_async()
    cancelled = first.result(GoalStatus.STATUS_CANCELED)
    assert (cancelled.policy, math.isnan(cancelled.error_after_mm)) == ("", True)
    second = send(**fields)
    assert second.steps_done(1)[0] >= first.feedback[-1].done > 0

    (node,) = psutil.Process(launcher.pid).children()
    (child,) = node.children()
    os.killpg(launcher.pid, signal.SIGINT)
    assert "The same goal resumes" in second.result(GoalStatus.STATUS_ABORTED).message
    assert launcher.wait(PATIENCE) == 0
    assert not child.is_running()
    assert "Traceback" not in launcher.output()


def test_a_bad_killed_or_stuck_goal_ends_with_the_reason(send, start_node, scene, tmp_path, probe):
    node = start_node("trainer")
    good = {"method": "actor", "data": [scene], "output": str(tmp_path / "out")}
    for fault, cause in (
        ({"method": "acter"}, "Did you mean 'actor'?"),
        ({"data": []}, "needs data"),
        ({"data": [""]}, "no data at ''"),
        ({"settings": ["features"]}, "name=value"),
    ):
        assert cause in send(**good | fault).result(GoalStatus.STATUS_ABORTED).message
    assert not (tmp_path / "out").exists()

    goal = send(**good, steps=ENDLESS)
    (child,) = probe.until(psutil.Process(node.pid).children)
    group = Path(f"/proc/{child.pid}/autogroup")
    probe.until(lambda: child.nice() == 19 and (not group.exists() or group.read_text().split()[-1] == "19"))
    child.kill()
    assert "signal 9" in goal.result(GoalStatus.STATUS_ABORTED).message
    assert node.poll() is None

    goal = send(**good, steps=ENDLESS)
    (child,) = probe.until(psutil.Process(node.pid).children)
    child.suspend()  # as if starved
    node.terminate()
    assert "by force" in goal.result(GoalStatus.STATUS_ABORTED).message
    assert node.wait(PATIENCE) == 0
    child.wait(PATIENCE)


def test_a_goal_in_the_launch_arguments_ends_the_launch_with_its_status(start_process, scene, tmp_path):
    arguments = "method:=actor", f"data:={scene}", f"output:={tmp_path / 'out'}", "steps:=4000000000"
    launcher = start_process(*LAUNCH, *arguments)
    assert launcher.wait(PATIENCE) == 2
    assert "number of steps" in launcher.output()
