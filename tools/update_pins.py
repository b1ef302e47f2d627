"""Write tools/pins.txt: the newest versions that pyproject.toml allows, with every extra."""

import json
import subprocess
import sys
from pathlib import Path

import tomli

ROOT = Path(__file__).resolve().parent.parent

extras = tomli.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
resolve = [sys.executable, "-m", "pip", "install", "--quiet", "--dry-run", "--ignore-installed", "--report=-"]
report = json.loads(subprocess.check_output([*resolve, "--editable", f"{ROOT}[{','.join(extras)}]"]))
packages = [item["metadata"] for item in report["install"] if not item["requested"]]
pins = sorted(f"{package['name'].lower()}=={package['version']}\n" for package in packages)
(ROOT / "tools/pins.txt").write_text(
    "# What `make setup` installs. Written by `make pins`.\n" + "".join(pins)
)
