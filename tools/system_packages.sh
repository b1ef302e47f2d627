#!/usr/bin/env bash
# Installs the system packages that are missing, and no others.
#   system_packages.sh build PYTHON   a compiler, CMake, EGL, and that Python's headers and venv module
#   system_packages.sh browser        Chromium, for the viewer's test
set -euo pipefail

missing=()
# need PACKAGES COMMAND...: the packages are missing if the command fails.
need() {
    # shellcheck disable=SC2206
    "${@:2}" > /dev/null 2>&1 || missing+=($1)
}
has_library() { PATH=$PATH:/sbin:/usr/sbin ldconfig -p | grep -F "$1"; }
has_browser() { command -v chromium chromium-browser google-chrome; }

case $1 in
build)
    python=$2
    version=$("$python" -c 'import sysconfig; print(sysconfig.get_python_version())')
    need g++ command -v g++
    need make command -v make
    need cmake command -v cmake
    need "python$version-venv" "$python" -c 'import ensurepip'
    need "python$version-dev" test -f "$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h"
    need libegl1 has_library libEGL.so.1
    need libgl1 has_library libGL.so.1
    need "libegl-mesa0 libgl1-mesa-dri" has_library libEGL_mesa.so.0
    ;;
browser)
    need chromium has_browser
    ;;
esac

[ ${#missing[@]} -gt 0 ] || exit 0

if ! command -v apt-get > /dev/null; then
    echo "Error: install this system's equivalents of Debian's ${missing[*]}, then run make again." >&2
    exit 1
fi
echo "Installing system packages: ${missing[*]}"
as_root=(env DEBIAN_FRONTEND=noninteractive)
[ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
# One unreachable source of packages is no reason to stop: the installation says if it mattered.
"${as_root[@]}" apt-get update -qq || true
"${as_root[@]}" apt-get install -qq -y --no-install-recommends "${missing[@]}"
