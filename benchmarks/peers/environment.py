"""Run a peer's script in a virtual environment of its own, so that its dependencies never meet ours."""

import subprocess
import sys
import venv
from collections.abc import Sequence
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path


def run_in_peer(
    name: str, requirements: Sequence[str], script: Path, *args: object
) -> subprocess.CompletedProcess[str]:
    """Run `script`, which cannot import avp. Its standard output is captured; a failure raises."""
    # Isolated, so that neither ROS's PYTHONPATH nor a module beside the script hides one of the peer's.
    command = [_python(name, requirements), "-I", script, *args]
    return subprocess.run([str(part) for part in command], check=True, stdout=subprocess.PIPE, text=True)


def _python(name: str, requirements: Sequence[str]) -> Path:
    """The environment's interpreter. It is made on first use, and anew when the requirements change."""
    folder = user_cache_path("avp") / "peers" / name
    python, installed = folder / "bin" / "python", folder / "requirements.txt"
    wanted = "\n".join(requirements)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not installed.exists() or installed.read_text() != wanted:
            print(f"Installing {', '.join(requirements)} into {folder}", file=sys.stderr)
            venv.create(folder, clear=True, symlinks=True, with_pip=True)
            install = [str(python), "-I", "-m", "pip", "install", "--quiet", "--no-compile", *requirements]
            subprocess.run(install, check=True, stdout=sys.stderr)
            installed.write_text(wanted)
    return python
