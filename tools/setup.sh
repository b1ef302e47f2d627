#!/usr/bin/env bash
# `make setup`; `make demo` passes --without-torch.
# Each step leaves a fingerprint of its inputs, and runs again only when that changes.
set -eo pipefail
cd "$(dirname "$0")/.."

fail() {
    echo "Error: $*" >&2
    exit 1
}

# step TITLE FUNCTION STAMP INPUTS: run the function unless the stamp file holds the inputs' fingerprint.
step() {
    local fingerprint
    fingerprint=$(sha256sum <<< "$4")
    [ "$(cat "$3" 2> /dev/null)" != "$fingerprint" ] || return 0
    echo "$1"
    rm -f "$3"
    "$2"
    echo "$fingerprint" > "$3"
}

contents() { find "$@" -type f -print0 | sort -z | xargs -0 sha256sum; }

# The Python that ROS 2's extension modules were built for, and never the one in .venv.
find_python() {
    local fits candidate
    if [ "$ros" = wheels ]; then
        [ "$(uname -sm)" = "Linux x86_64" ] || fail "ROS 2's wheels are for Linux on x86-64. Install ROS 2, source it, and run make again."
        fits='import sys; assert (3, 11) <= sys.version_info[:2] <= (3, 13)'
    else
        fits='import rclpy.node'
    fi
    for candidate in .venv/bin/python python3 /usr/bin/python3 python3.13 python3.12 python3.11; do
        "$candidate" -c "$fits; import os, sys; print(os.path.realpath(sys.executable))" 2> /dev/null && return
    done
    [ "$ros" = wheels ] || fail "ROS 2 $ros is sourced, but no python3 can import its rclpy."
    fail "ROS 2's wheels need Python 3.11, 3.12 or 3.13. Install one, or source a ROS 2, and run make again."
}

# The newest CUDA that the driver and the GPU can run, or nothing.
cuda_version() {
    [ "$(uname -m)" = x86_64 ] || return 0 # a Jetson's ONNX Runtime comes from NVIDIA
    local gpus
    gpus=$(nvidia-smi --query-gpu=driver_version,compute_cap --format=csv,noheader 2> /dev/null) || return 0
    awk -F ', ' 'NR == 1 { if ($1 + 0 >= 580 && $2 + 0 >= 7.5) print 13; else if ($1 + 0 >= 525) print 12 }' <<< "$gpus"
}

install_python_packages() {
    local pip=(.venv/bin/python -m pip --quiet --disable-pip-version-check)
    # Both builds of ONNX Runtime own the same folder, so one has to go before the other comes.
    if compgen -G ".venv/lib/*/site-packages/onnxruntime_gpu-*" > /dev/null; then
        "${pip[@]}" uninstall --quiet --yes onnxruntime-gpu onnxruntime
    fi
    if [ "$ros" = wheels ]; then
        "${pip[@]}" install --constraint tools/pins.txt --editable ".[colcon,crazyflie,dev,ros,sim,viewer]"
    else
        # No pins: the distribution's own Python and its packages decide which versions fit.
        # Eager, because cflib brings NumPy 2, under which the system's matplotlib and pandas do not load.
        local empy=empy
        [ "$ros" != humble ] || empy='empy<4' # its message generators are older than EmPy 4
        "${pip[@]}" install --upgrade --upgrade-strategy eager --no-warn-conflicts "$empy" \
            --editable ".[colcon,crazyflie,dev,sim,viewer]"
    fi
    [ -n "$cuda" ] || return 0

    echo "Installing ONNX Runtime for the GPU, with CUDA's and TensorRT's libraries (several GB)"
    # Both ONNX Runtimes link against TensorRT 10. The newer one has no build for Python 3.10.
    local runtime=1.23.2 tensorrt=tensorrt-cu12-libs==10.9.0.34
    if [ "$cuda" = 13 ] && [ ! -d .venv/lib/python3.10 ]; then runtime=1.32.0 tensorrt=tensorrt-cu13-libs==10.16.1.11; fi
    "${pip[@]}" uninstall --yes onnxruntime
    "${pip[@]}" install --no-warn-conflicts "onnxruntime-gpu[cuda,cudnn]==$runtime"
    # This package fetches from NVIDIA's own index, which a mirror of PyPI does not cover.
    "${pip[@]}" install --no-warn-conflicts "$tensorrt" ||
        echo "Warning: TensorRT did not install, so CUDA is used. To try again: .venv/bin/pip install $tensorrt" >&2
}

# The `train` and `cluster` extras, by name: through avp, pip would put onnxruntime back over onnxruntime-gpu.
install_training() {
    local pins=() packages
    [ "$ros" != wheels ] || pins=(--constraint tools/pins.txt)
    packages=$(.venv/bin/python -c 'import tomli
extras = tomli.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]
print(*extras["train"], *extras["cluster"], sep="\n")')
    if [ "$cuda" = 12 ] || [ "$(uname -m)" != x86_64 ]; then
        # Its cuDNN for CUDA 13 would overwrite the one that ONNX Runtime uses. A Jetson's comes from NVIDIA.
        echo "Skipped: PyPI's PyTorch does not suit this machine. Training and --device torch need it; see docs/install.md." >&2
        packages=$(grep -v '^torch' <<< "$packages")
    fi
    xargs -d '\n' .venv/bin/python -m pip --quiet --disable-pip-version-check install --no-warn-conflicts "${pins[@]}" <<< "$packages"
}

# colcon runs under .venv, which makes that the interpreter of the nodes' executables.
colcon_build() {
    mkdir -p log
    (source tools/env.sh && python -m colcon build "$@") > log/setup.log 2>&1 || {
        cat log/setup.log >&2
        fail "colcon could not build the workspace."
    }
}

build_interfaces() {
    colcon_build --base-paths "${interfaces[@]}"
    [ "$ros" = wheels ] || return 0
    # Lets .venv/bin/avp run in a shell that sourced nothing. The wheels put every ros_*.libs on the library path.
    local packages
    packages=$(echo .venv/lib/python3.*/site-packages)
    echo "$PWD/install/${packages#.venv/}" > "$packages/avp_interfaces.pth"
    ln -sfn "$PWD/install/lib" "$packages/ros_avp.libs"
}

build_nodes() {
    rm -rf build/avp install/share/avp install/lib/avp # or links to deleted files would stay
    colcon_build --base-paths src/avp
}

# Numba would otherwise compile during the first flight.
compile_loops() (
    source tools/env.sh
    python -c 'from avp.viewpoint.warm_up import warm_up; warm_up()' &
    python -c 'from avp.fusion.warm_up import warm_up; warm_up(smoother=True)'
    wait $!
)

# Two runs at once would build into each other's folders.
exec {lock}< tools
flock "$lock"

# A workspace that was built on a distribution stays on it, in a shell that has not sourced it too.
if [ -z "${ROS_DISTRO:-}" ] && [ -f install/setup.bash ]; then source install/setup.bash; fi
ros=${ROS_DISTRO:-wheels}
python=$(find_python)
tools/system_packages.sh build "$python"

made_for="$ros, $python, $PWD"
if [ -f .venv/made_for ] && [ "$(cat .venv/made_for)" != "$made_for" ]; then
    echo "Starting afresh: the workspace was set up for $(cat .venv/made_for), and this is $made_for"
    rm -rf .venv build install
fi
if [ ! -x .venv/bin/pip ]; then
    rm -rf build install
    if [ "$ros" = wheels ]; then "$python" -m venv .venv; else "$python" -m venv --system-site-packages .venv; fi
fi
echo "$made_for" > .venv/made_for

cuda=${AVP_CUDA:-$(cuda_version)} # an image is built where no GPU can be asked
[[ $cuda =~ ^(12|13|)$ ]] || fail "AVP_CUDA must be 12 or 13, not $cuda."
interfaces=(src/avp_interfaces)
[ "$ros" != wheels ] || interfaces+=(tools/stand_ins/{tf2_msgs,nav2_msgs})

step "Installing Python packages" install_python_packages .venv/packages.stamp \
    "$(contents pyproject.toml tools/pins.txt) $cuda"
[ "${1:-}" = --without-torch ] ||
    step "Installing PyTorch (several GB) and the other training libraries" install_training .venv/torch.stamp "$(cat .venv/packages.stamp)"
step "Building the ROS 2 interfaces" build_interfaces install/interfaces.stamp \
    "$(contents "${interfaces[@]}" colcon.meta && cat .venv/packages.stamp)"
step "Installing the nodes" build_nodes install/nodes.stamp \
    "$(contents src/avp/{package.xml,setup.*} && cat .venv/packages.stamp && ls -I __pycache__ src/avp/avp/ros/nodes launch config models)"
step "Compiling the tracker and the policies" compile_loops .venv/compiled.stamp \
    "$(contents src/avp/avp/{compiled.py,{fusion,geometry,viewpoint}/*.py} && cat .venv/packages.stamp)"

# Quick when they are there. The folder is shared between clones, so no stamp could speak for it.
.venv/bin/avp models fetch > /dev/null
