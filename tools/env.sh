# shellcheck shell=bash
# Makes a bash or zsh shell ready for `avp`, `colcon` and, with a ROS 2 distribution, `ros2`:
#   source tools/env.sh
_avp_root=$(cd "$(dirname "${BASH_SOURCE[0]:-$0}")/.." > /dev/null && pwd)

if [ -f "$_avp_root/install/setup.bash" ]; then
    # This also sources the distribution that the workspace was built on.
    if [ -n "${ZSH_VERSION:-}" ]; then . "$_avp_root/install/setup.zsh"; else . "$_avp_root/install/setup.bash"; fi
fi

if [ -f "$_avp_root/.venv/bin/activate" ]; then
    . "$_avp_root/.venv/bin/activate"
else
    echo "There is no .venv yet: run 'make setup' in $_avp_root" >&2
fi

# ROS 2's wheels install into the virtual environment, and bring no set-up script.
if [ -d "$_avp_root/.venv/share/rclpy" ]; then
    export AMENT_PREFIX_PATH="$_avp_root/install:$_avp_root/.venv"
    export CMAKE_PREFIX_PATH="$AMENT_PREFIX_PATH"
fi
unset _avp_root
