"""A camera on a robot among corners, with no rendering."""

import numpy as np
from scipy.spatial.transform import Rotation

from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.pose_history import PoseHistory
from avp.geometry.transforms import rigid
from avp.perception.detections import Scenery
from avp.sim.mount import camera_mount

LENS = Intrinsics.from_field_of_view(640, 480, 1.4)
MOUNT = camera_mount(0.175)
SECONDS = 22


def roaming(time, kept=(1, 1, 1)):
    """`T_world_body`. `kept` switches its motion in x, y and yaw."""
    x, y, yaw = np.multiply(kept, [1.5 * np.sin(0.8 * time), 1.5 * np.sin(0.5 * time), np.sin(1.1 * time)])
    return rigid(Rotation.from_euler("z", yaw).as_matrix(), [x, y, 1.5])


def reported(path):
    """With the white half of the usual noise."""
    rng, track = np.random.default_rng(1), PoseHistory(keep=np.inf)
    for time in np.arange(0, SECONDS, 0.03):
        noise = rigid(Rotation.from_rotvec(rng.normal(0, 0.012, 3)).as_matrix(), rng.normal(0, 0.014, 3))
        track.add(time, path(time) @ noise)
    return track


def corners_seen(path, mount, delay):
    """Stamps that are `delay` late, with corners of which one in ten creeps along."""
    rng = np.random.default_rng(2)
    angles, reach = rng.uniform(-np.pi, np.pi, 160), rng.uniform(4, 6, 160)
    corners = np.column_stack([reach * np.cos(angles), reach * np.sin(angles), rng.uniform(0, 3, 160)])
    creep = rng.normal(0, 0.05, corners.shape) * (rng.random((160, 1)) < 0.1)
    for time in np.arange(0.5, SECONDS - 0.5, 0.2):
        pixels = Camera("", LENS, path(time) @ mount).project(corners + time * creep)
        ids = np.flatnonzero(LENS.contains(pixels))
        yield time + delay, Scenery(ids, pixels[ids] + rng.normal(0, 0.5, (len(ids), 2)))
