"""The viewing sphere, for a batch of agents.

`angles` is (B, C, 2): each camera's azimuth and elevation, NaN past the end of a smaller rig.
`taken` is (B, C) bool, and `here` (B,) is the camera at which each agent stands.
"""

from collections.abc import Sequence

import numpy as np

from avp.compiled import kernel
from avp.geometry.camera import Camera

KAPPA = np.pi / 6  # rad; the farthest that one move goes up or down (equations 4.3 and 5.6)
AZIMUTH_BINS, ELEVATION_BINS = 9, 5  # w and h
_ELEVATION_BIN = np.pi / 10  # rad, so that the outer bins lie just beyond one move


def angles_of(cameras: Sequence[Camera]) -> np.ndarray:
    """(C, 2). A camera's place on the sphere is opposite to where it looks, so no centre is needed."""
    x, y, z = -np.array([camera.T_world_camera for camera in cameras])[:, :3, 2].T
    return np.stack([np.arctan2(y, x), np.arcsin(z.clip(-1, 1))], axis=-1)


@kernel
def canvas(angles: np.ndarray, taken: np.ndarray, here: np.ndarray) -> np.ndarray:
    """C^t, (B, 2, h, w): the cameras that were taken, and all cameras, as seen from each agent's own.

    A camera is shared between the four nearest bins, which tells where in a bin it is.
    """
    bins = np.zeros((len(angles), 2, ELEVATION_BINS, AZIMUTH_BINS), np.float32)
    for agent in range(len(angles)):
        azimuth, elevation = angles[agent, here[agent]]
        for camera in range(angles.shape[1]):
            if np.isnan(angles[agent, camera, 0]):
                break
            x = ((angles[agent, camera, 0] - azimuth) / (2 * np.pi) + 2) * AZIMUTH_BINS
            y = (angles[agent, camera, 1] - elevation) / _ELEVATION_BIN + ELEVATION_BINS // 2
            y = min(max(y, 0.0), ELEVATION_BINS - 1.0)
            top = min(int(y), ELEVATION_BINS - 2)
            for row in range(top, top + 2):
                for column in range(int(x), int(x) + 2):
                    share = (1 - abs(y - row)) * (1 - abs(x - column))
                    bins[agent, 0, row, column % AZIMUTH_BINS] += share * taken[agent, camera]
                    bins[agent, 1, row, column % AZIMUTH_BINS] += share
    return bins


@kernel
def move(
    angles: np.ndarray, taken: np.ndarray, here: np.ndarray, turns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The free camera nearest to where (B, 2) `turns` lead, and whether a taken one is nearer still."""
    cameras, revisits = here.copy(), np.zeros(len(angles), np.bool_)
    for agent in range(len(angles)):
        azimuth = angles[agent, here[agent], 0] + turns[agent, 0]
        elevation = angles[agent, here[agent], 1] + turns[agent, 1]
        nearest_free = nearest_taken = np.inf
        for camera in range(angles.shape[1]):
            across = (angles[agent, camera, 0] - azimuth + np.pi) % (2 * np.pi) - np.pi
            distance = across**2 + (angles[agent, camera, 1] - elevation) ** 2
            if taken[agent, camera]:
                nearest_taken = min(nearest_taken, distance)
            elif distance < nearest_free:
                cameras[agent], nearest_free = camera, distance
        revisits[agent] = nearest_taken < nearest_free
    return cameras, revisits
