"""tools/system_packages.sh, on a PATH where apt-get and sudo only write down their arguments."""

import shutil
import subprocess
import sys

import pytest

LIBRARIES = "libEGL.so.1 libGL.so.1 libEGL_mesa.so.0"


@pytest.fixture
def run(pytestconfig, tmp_path):
    def run(arguments, programs, user=0, libraries=LIBRARIES):
        log = tmp_path / "log"
        log.touch()
        scripts = {
            **dict.fromkeys(programs, f'echo "${{0##*/}} $*" >> {log}'),
            "id": f"echo {user}",
            "ldconfig": f"echo {libraries}",
        }
        for name, script in scripts.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        for name in ("env", "grep"):
            (tmp_path / name).symlink_to(shutil.which(name))
        command = [shutil.which("bash"), pytestconfig.rootpath / "tools/system_packages.sh", *arguments]
        result = subprocess.run(command, env={"PATH": str(tmp_path)}, capture_output=True, text=True)
        return result, log.read_text().splitlines()

    return run


def test_nothing_is_installed_when_nothing_is_missing(run):
    result, calls = run(["build", sys.executable], ["apt-get", "g++", "make", "cmake"])
    assert (result.returncode, calls) == (0, [])


def test_only_what_is_missing_is_installed(run):
    _, calls = run(["build", sys.executable], ["apt-get", "g++", "make"], libraries="libEGL.so.1 libGL.so.1")
    assert calls[-1] == "apt-get install -qq -y --no-install-recommends cmake libegl-mesa0 libgl1-mesa-dri"


def test_a_user_installs_through_sudo(run):
    _, calls = run(["browser"], ["apt-get", "sudo"], user=1000)
    assert all(call.startswith("sudo ") for call in calls)
    assert calls[-1].endswith(" chromium")


def test_another_browser_will_do(run):
    result, calls = run(["browser"], ["apt-get", "google-chrome"])
    assert (result.returncode, calls) == (0, [])


def test_without_apt_the_missing_packages_are_named(run):
    result, _ = run(["browser"], [])
    assert result.returncode == 1 and "chromium" in result.stderr
