"""What `pip install .` gives: the library and the command, with their data, and without the extras."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.transforms import look_at
from avp.pipeline.measures import score
from avp.recordings.exports import read_npz
from avp.sim.motion import open_motion
from avp.sim.renderer import Renderer
from support.recording_files import write_toml, write_video

AVP_WITHOUT_EXTRAS = """
import sys
from importlib.machinery import PathFinder

ABSENT = {"torch", "rclpy", "cflib", "avp_interfaces", "sensor_msgs", "moderngl", "rotorpy", "viser"}
ABSENT |= {"gymnasium", "matplotlib", "onnxscript", "safetensors", "tensorboard", "dask", "distributed"}
find_spec = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in ABSENT else find_spec(name, *rest)

import avp.cli.main

assert avp.cli.main.__file__.startswith(sys.argv.pop(1)), "This is not the wheel's avp."
avp.cli.main.main()
"""


@pytest.fixture(scope="module")
def source(pytestconfig, tmp_path_factory):
    """A copy to build from, because setuptools leaves files behind."""
    source = tmp_path_factory.mktemp("source")
    leftovers = shutil.ignore_patterns("__pycache__", "*.egg-info")
    for folder in ("src", "config"):
        shutil.copytree(pytestconfig.rootpath / folder, source / folder, symlinks=True, ignore=leftovers)
    for file in ("pyproject.toml", "LICENSE"):
        shutil.copy(pytestconfig.rootpath / file, source)
    return source


@pytest.fixture(scope="module")
def installed(source, tmp_path_factory):
    """The unpacked wheel."""
    target = tmp_path_factory.mktemp("installed")
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(target)
    return target


def avp_without_extras(installed, *arguments):
    command = [sys.executable, "-c", AVP_WITHOUT_EXTRAS, installed, *map(str, arguments)]
    return subprocess.run(command, cwd=installed, capture_output=True, text=True)


def files(package):
    found = (Path(folder, name) for folder, _, names in os.walk(package, followlinks=True) for name in names)
    return {path.relative_to(package) for path in found if "__pycache__" not in path.parts}


def test_the_wheel_carries_every_file_of_the_package(installed, source):
    assert Path("data/config/avp.rviz") in files(installed / "avp")
    assert files(installed / "avp") == files(source / "src/avp/avp")


def test_so_does_a_colcon_build_without_links(source, tmp_path):
    build = [sys.executable, "setup.py", "--quiet", "build", f"--build-lib={tmp_path}"]
    subprocess.run(build, cwd=source / "src/avp", check=True)
    assert files(tmp_path / "avp") == files(source / "src/avp/avp")


@pytest.mark.parametrize("choosing", [[], ["--views", 2, "--policy", "scout"]])
def test_reconstruct_needs_no_torch_rclpy_or_cflib(installed, tmp_path, choosing):
    lens = Intrinsics.from_field_of_view(640, 480, 1.1)
    positions = np.array([[3.2, 0, 1.6], [0, 3.2, 1.6], [-2.3, -2.3, 1.6]])
    rig = [Camera(f"cam{n}", lens, look_at(at, np.array([0, 0, 0.9]))) for n, at in enumerate(positions)]
    truths = [open_motion("still", people=1).at(frame / 30) for frame in range(8)]
    (tmp_path / "take").mkdir()
    with Renderer() as renderer:
        for camera in rig:
            write_video(
                tmp_path / f"take/{camera.name}.mp4", [renderer.render(camera, now) for now in truths]
            )
    write_toml(tmp_path / "rig.toml", rig)

    output = tmp_path / "poses.npz"
    arguments = [tmp_path / "take", "--calibration", tmp_path / "rig.toml", "-o", output, "--device", "cpu"]
    result = avp_without_extras(installed, "reconstruct", *arguments, *choosing, "--json")
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["people"] == 1
    assert score(read_npz(output)[-1:], truths[-1:]).error_mm < 100


@pytest.mark.parametrize("command", [["launch", "drone_pose"], ["demo"]])
def test_without_ros_a_flight_says_what_to_run(installed, command):
    result = avp_without_extras(installed, *command)
    assert result.returncode == 2
    assert "make setup" in result.stderr and "source tools/env.sh" in result.stderr


def test_without_torch_training_says_what_to_install(installed, tmp_path):
    result = avp_without_extras(installed, "train", "scout", tmp_path, "-o", tmp_path / "run")
    assert result.returncode == 2
    assert "needs torch" in result.stderr and ".[train]" in result.stderr
