#!/usr/bin/env bash
# Runs a command with ROS 2 and the workspace sourced.
set -e
root=$(dirname "$0")/..
source "$root/tools/env.sh"
# avp's nodes keep to loopback by themselves. This does the same for `ros2 topic`, `ros2 bag` and RViz.
if [ "${AVP_NETWORK:-}" != ros ]; then
    export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST FASTRTPS_DEFAULT_PROFILES_FILE=$root/docker/loopback.xml
fi
exec "$@"
