#!/usr/bin/env bash
# `make setup` in an image, for a user who is not root. The arguments are those of tools/setup.sh.
set -eo pipefail
cd "$(dirname "$0")/.."

mkdir -p "$HOME" /data
source "/opt/ros/$ROS_DISTRO/setup.bash"
tools/setup.sh "$@"
# The user cannot write here, and would compile the sources at every start.
.venv/bin/python -m compileall -q src/avp/avp
# The nodes' own profile for DDS, which the entry point gives to every other program.
.venv/bin/python -c 'import os, shutil
from avp.ros import dds
dds.configure(publishes_images=True)
shutil.copyfile(os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"], "docker/loopback.xml")'
chmod -R a+rX . # whatever the clone's umask
chmod -R a+rwX "$HOME" /data
