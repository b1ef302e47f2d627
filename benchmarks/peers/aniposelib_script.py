"""In aniposelib's environment: triangulate FOLDER/keypoints.npz frame by frame, and in one batch."""

import sys
from pathlib import Path
from time import perf_counter

import numpy as np
from aniposelib.cameras import CameraGroup

PASSES = 5  # the fastest counts; the first also compiles for each number of people

folder = Path(sys.argv[1])
rig = CameraGroup.load(str(folder / "calibration.toml"))
given = np.load(folder / "keypoints.npz")
keypoints = given["keypoints"]


def fastest(groups: list[np.ndarray]) -> tuple[float, np.ndarray]:
    """Seconds to triangulate each (cameras, people, joints, 2) group in a call of its own, and the joints."""
    calls = [np.ascontiguousarray(group).reshape(len(group), -1, 2) for group in groups if group.size]
    seconds = []
    for _ in range(PASSES):
        start = perf_counter()
        points = [rig.triangulate(call) for call in calls]
        seconds.append(perf_counter() - start)
    return min(seconds), np.concatenate(points).reshape(*keypoints.shape[1:3], 3)


live, joints = fastest(np.split(keypoints, given["ends"][:-1], axis=1))
batch, _ = fastest([keypoints])
np.savez(folder / "result.npz", joints=joints, live=live, batch=batch)
