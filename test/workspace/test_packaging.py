"""The manifests, the container's defaults, and the two lanes of `make test`."""

import os
import re
import shutil
import subprocess
import sys

import pytest
import yaml
from catkin_pkg.package import parse_package

ROS_IMPORT = re.compile(r"^\s*(?:from|import) (\w+_(?:msgs|srvs|interfaces)|launch|launch_ros|rclpy)\b", re.M)

LANES = """
import os, threading
import psutil, pytest

threading.Thread(target=threading.Event().wait, daemon=True).start()  # as a library's pool would be

def niceness():
    return {os.getpriority(os.PRIO_PROCESS, thread.id) for thread in psutil.Process().threads()}

def test_background():
    assert niceness() == {19} and os.getsid(0) == os.getpid()

@pytest.mark.realtime
def test_marked():
    assert niceness() == {psutil.Process().parent().nice()} and os.getsid(0) != os.getpid()

def test_that_fails():
    assert False
"""


def test_the_manifests_are_valid_and_name_every_ros_package_in_use(pytestconfig):
    source, warnings = pytestconfig.rootpath / "src", []
    nodes, interfaces = (
        parse_package(source / name, warnings=warnings) for name in ("avp", "avp_interfaces")
    )
    assert not warnings
    imported = {
        name for path in source.glob("avp/avp/**/*.py") for name in ROS_IMPORT.findall(path.read_text())
    }
    assert "rclpy" in imported and imported <= {each.name for each in nodes.exec_depends}
    definitions = "\n".join(path.read_text() for path in source.glob("avp_interfaces/[ma]*/*"))
    used = set(re.findall(r"^(\w+)/", definitions, re.M))
    assert "std_msgs" in used and used <= {each.name for each in interfaces.build_depends}


def test_no_test_loses_the_root_when_colcon_reaches_it_through_a_link(pytestconfig):
    assert (pytestconfig.rootpath / "src/avp/test").resolve() == pytestconfig.rootpath.resolve() / "test"
    files = (pytestconfig.rootpath / "test").rglob("test_*.py")
    unresolved = [path.name for path in files if re.search(r"\(__file__\)\.parents", path.read_text())]
    assert not unresolved, "Use Path(__file__).resolve().parents, or pytestconfig.rootpath."


def test_a_container_gets_no_port_or_device_unless_asked(pytestconfig):
    (service,) = yaml.safe_load((pytestconfig.rootpath / "docker/compose.yaml").read_text())[
        "services"
    ].values()
    assert not {"ports", "devices", "device_cgroup_rules", "privileged", "deploy", "gpus"} & set(service)
    assert "/dev" not in str(service["volumes"]) and list(service["environment"]) == ["ROS_DOMAIN_ID"]


@pytest.mark.parametrize(("network", "reach"), [("", "LOCALHOST loopback.xml"), ("ros", "SUBNET")])
def test_the_entry_point_keeps_dds_on_loopback_unless_asked(pytestconfig, tmp_path, network, reach):
    shutil.copytree(pytestconfig.rootpath / "docker", tmp_path / "docker")
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/env.sh").write_text("export ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET")  # as ROS's does
    show = "echo $ROS_AUTOMATIC_DISCOVERY_RANGE ${FASTRTPS_DEFAULT_PROFILES_FILE##*/}"
    command = [tmp_path / "docker/entrypoint.sh", "sh", "-c", show]
    output = subprocess.check_output(command, env={"PATH": os.defpath, "AVP_NETWORK": network}, text=True)
    assert output.strip() == reach


@pytest.mark.realtime  # or both lanes would start at the lowest priority
def test_only_the_background_lane_gives_way_and_a_failure_in_it_fails_the_run(pytestconfig, tmp_path):
    shutil.copy(pytestconfig.rootpath / "test/conftest.py", tmp_path)
    (tmp_path / "test_lanes.py").write_text(LANES)
    (tmp_path / "ros").mkdir()
    (tmp_path / "ros/test_node.py").write_text("import os\ndef test(): assert os.getsid(0) != os.getpid()")
    command = [sys.executable, "-m", "pytest", "-pxdist", "-ptimeout", "-n2", "--dist=loadgroup"]
    environment = os.environ | {"PYTEST_ADDOPTS": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    result = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 1 and "1 failed, 3 passed" in result.stdout, result.stdout + result.stderr
    assert "FAILED test_lanes.py::test_that_fails" in result.stdout
