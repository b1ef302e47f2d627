"""One graph to a ROS domain. The "real" drone here is the simulated one, on loopback."""

import shutil
import signal
import socket
import sys
from contextlib import ExitStack, suppress

import psutil
import pytest
from std_msgs.msg import String

from avp.errors import InputError
from avp.ros import qos
from avp.ros.demo import claim_spare_domain
from avp.ros.domain import claim_first_free, claim_users_domain, users_domain
from avp.ros.launcher import launch
from avp.sim.crazyflie.server import SimulatedCrazyflie
from support.flight import wait_for

PATIENCE = 180.0  # s; with cold caches the nodes compile first
FENCE = [-4.0, -4.0, 0.5, 4.0, 4.0, 2.0]
LAUNCHERS = [
    pytest.param([sys.executable, "-m", "avp", "launch"], id="avp"),
    pytest.param(
        ["ros2", "launch", "avp"],
        id="ros2",
        marks=pytest.mark.skipif(not shutil.which("ros2"), reason="Needs a ROS 2 distribution's launcher."),
    ),
]


def is_free(domain):
    if claim := claim_first_free([domain]):
        claim.holder.close()
    return claim is not None


def assert_refused(process, domain):
    assert process.wait(PATIENCE) in (1, 2)
    assert f"running in ROS domain {domain}." in process.output()
    assert "set ROS_DOMAIN_ID to another number" in process.output()
    assert "process started" not in process.output()


@pytest.mark.parametrize("launcher", LAUNCHERS)
@pytest.mark.parametrize("graph", [["drone_pose.launch.py"], ["multiview_pose.launch.py", "cameras:=/left"]])
def test_a_second_graph_is_refused_before_it_starts(launcher, graph, start_process, ros_domain, tmp_path):
    with claim_users_domain().holder:
        assert_refused(start_process(*launcher, *graph, f"record:={tmp_path / 'bag'}"), ros_domain)
    assert not (tmp_path / "bag").exists()


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_killed_launchers_domain_is_taken_until_its_last_node_has_gone(
    launcher, start_process, start_node, probe, ros_domain
):
    states = probe.collect(String, "/drone1/state", qos.RESULTS)
    first = start_process(*launcher, "drone_pose.launch.py", "people:=0")
    probe.until(lambda: states or first.poll(), PATIENCE)
    assert first.poll() is None
    with SimulatedCrazyflie() as drone:
        real = start_node("robot", "/drone1", robot="crazyflie", uri=drone.uri, fence=FENCE)
        assert_refused(real, ros_domain)

    nodes = psutil.Process(first.pid).children()
    (robot,) = [node for node in nodes if any(word.endswith("robot") for word in node.cmdline())]
    robot.suspend()  # a landing that takes as long as the test needs
    try:
        first.kill()
        first.wait()
        assert not is_free(ros_domain)
    finally:
        with suppress(psutil.NoSuchProcess):
            robot.kill()
    wait_for(lambda: is_free(ros_domain), PATIENCE)


def test_a_robot_run_alone_keeps_graphs_out_until_it_is_killed(start_node, probe, ros_domain):
    states = probe.collect(String, "/drone1/state", qos.RESULTS)
    with SimulatedCrazyflie() as drone:
        real = start_node("robot", "/drone1", robot="crazyflie", uri=drone.uri, fence=FENCE)
        probe.until(lambda: states, PATIENCE)
        with pytest.raises(InputError, match=f"ROS domain {ros_domain}"):
            launch("drone_pose", {"duration": "1"})
        real.send_signal(signal.SIGKILL)
        real.wait()
    assert is_free(ros_domain)


def test_a_bad_launch_frees_the_domain(ros_domain):
    with pytest.raises(InputError, match="needs input:=") as refusal:
        launch("multiview_pose", {})
    assert refusal.traceback  # which keeps the launcher's variables alive
    assert is_free(ros_domain)


def test_the_demos_domain_is_nobody_elses(monkeypatch):
    with ExitStack() as held:
        another_demos, users, with_dds = (claim_spare_domain() for _ in range(3))
        held.enter_context(another_demos.holder)
        monkeypatch.setenv("ROS_DOMAIN_ID", str(users.domain))
        users.holder.close()
        port = held.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        port.bind(("127.0.0.1", 7410 + 250 * with_dds.domain))
        with_dds.holder.close()
        ours = claim_spare_domain()
        held.enter_context(ours.holder)
        assert len({claim.domain for claim in (another_demos, users, with_dds, ours)}) == 4


@pytest.mark.parametrize("text", ["010", "0x2e", "-1", "233", " 7", "seven"])
def test_a_domain_that_ros_might_read_differently_is_refused(monkeypatch, text):
    monkeypatch.setenv("ROS_DOMAIN_ID", text)
    with pytest.raises(InputError, match="ROS_DOMAIN_ID must be a number from 0 to 232"):
        users_domain()


def test_an_empty_or_absent_domain_is_0(monkeypatch):
    monkeypatch.setenv("ROS_DOMAIN_ID", "")
    assert users_domain() == 0
    monkeypatch.delenv("ROS_DOMAIN_ID")
    assert users_domain() == 0
