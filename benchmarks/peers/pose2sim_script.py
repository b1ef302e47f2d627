"""In Pose2Sim's environment: match and triangulate the FRAMES frames of the project in FOLDER."""

import json
import logging
import os
import sys
from pathlib import Path
from time import perf_counter

import numpy as np

os.environ.update(TQDM_DISABLE="1", QT_QPA_PLATFORM="offscreen")  # its import opens a figure
logging.disable(logging.WARNING)

from anytree import PreOrderIter  # noqa: E402
from Pose2Sim.personAssociation import associate_all  # noqa: E402
from Pose2Sim.skeletons import BODY_25  # noqa: E402
from Pose2Sim.triangulation import triangulate_all  # noqa: E402

folder, frames = Path(sys.argv[1]), int(sys.argv[2])
config = json.loads((folder / "config.json").read_text())
(folder / "Config.toml").touch()  # marks the project's root

start = perf_counter()
associate_all(config)
triangulate_all(config)
seconds = perf_counter() - start

markers = [node.id for node in PreOrderIter(BODY_25)]
tracks = sorted(folder.glob("pose-3d/*.trc"))
joints = np.full((frames, len(tracks), 25, 3), np.nan)
for person, path in enumerate(tracks):
    rows = np.genfromtxt(path, delimiter="\t", skip_header=5)
    # A row is the frame, the time, and each marker's y, z and x.
    points = rows[:, 2:].reshape(len(rows), -1, 3)[..., [2, 0, 1]]
    joints[rows[:, :1].astype(int), person, markers] = points
np.savez(folder / "result.npz", joints=joints, seconds=seconds)
