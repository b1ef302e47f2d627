"""A tiny Habitat recording of a room made of boxes. Places are given with z up, as `avp` reads them."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

FLOOR = -1.4  # m; Habitat's floors are rarely at 0
#: Lowest and highest corners, with heights above the floor.
HALL = ((-4.0, -3.0, 0.0), (4.0, 3.0, 2.7))
TABLE = ((-3.0, 1.5, 0.0), (-1.8, 2.5, 0.8))
PARTITION = ((1.5, -3.0, 0.0), (1.7, 0.0, 2.7))
STOPS = ((-2.5, -1.5), (-0.5, 1.8), (0.0, -1.2), (2.9, 1.6), (3.0, -1.8))

_EYE = 1.5  # m above the floor
_TURNS = 6  # frames at each stop
_Y_UP = np.array([[1.0, 0.0, 0.0], [0.0, 0.0, 1.0], [0.0, -1.0, 0.0]])  # from z up


def write_habitat(folder, depth="8bit", size=64, floors=(FLOOR,), stops=STOPS):
    """Write GT_Pose.txt and depth/, as "8bit", "16bit" (mm) or "npy" (m), and return the folder."""
    (folder / "depth").mkdir(parents=True)
    rows = ["x,y,z,rw,rx,ry,rz"]
    for floor in floors:
        for index, stop in enumerate(stops):
            for turn in range(_TURNS):
                rotation = Rotation.from_euler("y", 2 * np.pi * (turn + 0.37 * index) / _TURNS)
                metres = _render(np.array([*stop, _EYE]), _Y_UP.T @ rotation.as_matrix(), size)
                _write_depth(folder / "depth" / str(len(rows)), metres, depth)
                x, y, z, w = rotation.as_quat()
                rows.append(",".join(map(str, [*_Y_UP @ [*stop, floor + _EYE], w, x, y, z])))
    (folder / "GT_Pose.txt").write_text("\n".join(rows) + "\n")
    return folder


def _render(eye, rotation, size):
    """Depth along the axis, through 90 degrees, of a camera that looks along -z with y up."""
    x, y = np.meshgrid(*[(np.arange(size) - (size - 1) / 2) / (size / 2)] * 2)
    rays = np.stack([x, -y, -np.ones_like(x)], axis=-1) @ rotation.T + 1e-12

    def crossings(box):
        ends = (np.array(box)[:, None, None] - eye) / rays
        return ends.min(axis=0).max(axis=-1), ends.max(axis=0).min(axis=-1)

    depth = crossings(HALL)[1]
    for enters, leaves in map(crossings, (TABLE, PARTITION)):
        depth = np.where((enters > 0) & (enters < leaves), np.minimum(depth, enters), depth)
    return depth


def _write_depth(stem, metres, kind):
    if kind == "npy":
        np.save(f"{stem}.npy", metres.astype(np.float32))
    elif kind == "16bit":
        cv2.imwrite(f"{stem}.png", np.round(metres * 1000).astype(np.uint16))
    else:
        cv2.imwrite(f"{stem}.png", (metres * 25.5).clip(0, 255).astype(np.uint8))
