"""Make the result of `avp train` a shipped policy: python tools/ship_policy.py DIR [NAME]."""

import shutil
import sys
from pathlib import Path

from avp.viewpoint.policy_file import SHIPPED, PolicyFile

ROOT = Path(__file__).resolve().parent.parent

folder = Path(sys.argv[1])
policy = PolicyFile.open(folder)
name = sys.argv[2] if len(sys.argv) > 2 else policy.method
SHIPPED.mkdir(exist_ok=True)
for source in (folder / "policy.onnx", folder / "card.md"):
    shipped = shutil.copyfile(source, SHIPPED.resolve() / f"{name}{source.suffix}").relative_to(ROOT)
    link = ROOT / "models" / shipped.name
    link.unlink(missing_ok=True)
    link.symlink_to(".." / shipped)
    print(shipped, link.relative_to(ROOT))
