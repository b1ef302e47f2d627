"""Runs RViz with avp's configuration, and with DDS set up as for any other node."""

import os
import shutil
import signal
import subprocess
import sys
from importlib.resources import files

from avp.errors import InputError
from avp.ros import dds
from avp.ros.parameters import NodeSettings
from avp.ros.process import TIED_TO_PARENT


class Settings(NodeSettings):
    def check(self) -> None:
        if shutil.which("rviz2") is None:
            raise InputError(
                "rviz:=true needs rviz2, which comes with a ROS 2 distribution. viewer:=true shows the same "
                "in a browser."
            )
        if not os.environ.get("DISPLAY"):
            raise InputError("rviz:=true needs a display. viewer:=true shows the same in a browser.")


def main() -> None:
    dds.configure()
    layout = str(files("avp") / "data/config/avp.rviz")
    window = subprocess.Popen([*TIED_TO_PARENT, "rviz2", "--display-config", layout, *sys.argv[1:]])
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: window.terminate())
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])  # see `NODE_PREFIX`
    sys.exit(max(window.wait(), 0))
