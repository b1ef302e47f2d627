"""Runs RViz with avp's configuration, and with DDS set up as for any other node."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from importlib.resources import files

from ruamel.yaml import YAML

from avp.errors import InputError
from avp.ros import dds
from avp.ros.parameters import NodeSettings
from avp.ros.process import TIED_TO_PARENT

_MOST_PANELS = 4  # more leave no room in the window, and each costs a stream of images


class Settings(NodeSettings):
    cameras: list[str] = ["/drone1/camera"]
    """The namespaces of the cameras that get a panel each."""

    def check(self) -> None:
        if shutil.which("rviz2") is None:
            raise InputError(
                "rviz:=true needs rviz2, which comes with a ROS 2 distribution. viewer:=true shows the same "
                "in a browser."
            )
        if not os.environ.get("DISPLAY"):
            raise InputError("rviz:=true needs a display. viewer:=true shows the same in a browser.")


def layout(cameras: list[str]) -> dict:
    """avp.rviz, with its image panel repeated for each camera."""
    config = YAML(typ="safe").load((files("avp") / "data/config/avp.rviz").read_text())
    displays = config["Visualization Manager"]["Displays"]
    at = [display["Name"] for display in displays].index("Camera")
    panel = displays[at]
    displays[at : at + 1] = [
        {**panel, "Name": camera, "Topic": {**panel["Topic"], "Value": f"{camera}/image_raw"}}
        for camera in cameras[:_MOST_PANELS]
    ]
    return config


def main() -> None:
    dds.configure()
    # This process is no node, so it reads its one parameter from the arguments that it passes on.
    given = [
        YAML(typ="safe").load(word.removeprefix("cameras:="))
        for word in sys.argv
        if word.startswith("cameras:=")
    ]
    with tempfile.NamedTemporaryFile("w", prefix="avp-", suffix=".rviz") as file:
        YAML().dump(layout(given[-1] if given else Settings().cameras), file)
        file.flush()
        window = subprocess.Popen([*TIED_TO_PARENT, "rviz2", "--display-config", file.name, *sys.argv[1:]])
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: window.terminate())
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])  # see `NODE_PREFIX`
        sys.exit(max(window.wait(), 0))
