"""Where the simulated cameras sit: on a drone, or in the room."""

import numpy as np

from avp.geometry.transforms import look_at
from avp.sim.room import CLEAR_HALF_WIDTH

_OFFSET = np.array([0.03, 0.0, 0.015])  # m from the body's centre: at the front, on top
_CORNERS = ((1, 1), (1, -1), (-1, -1), (-1, 1))  # the first two face the take-off spot, a right angle apart
_CORNER_HEIGHT = 2.7  # m, above the drones' fence
_MIDDLE = np.array([0.0, 0.0, 1.0])

MOST_FIXED_CAMERAS = len(_CORNERS)


def camera_mount(pitch: float) -> np.ndarray:
    """`T_body_camera` of a camera that looks ahead, and `pitch` radians down."""
    return look_at(_OFFSET, _OFFSET + np.array([np.cos(pitch), 0.0, -np.sin(pitch)]))


def mount_parameter(pitch: float) -> list[float]:
    """The same as x, y, z, roll, pitch and yaw, which is how a real camera's is given."""
    return [*_OFFSET.tolist(), 0.0, pitch, 0.0]


def corner_cameras(count: int) -> dict[str, np.ndarray]:
    """`T_world_camera` by name, of cameras high in the room's corners that face its middle."""
    places = [
        np.array([x * CLEAR_HALF_WIDTH, y * CLEAR_HALF_WIDTH, _CORNER_HEIGHT]) for x, y in _CORNERS[:count]
    ]
    return {f"fixed{number}": look_at(place, _MIDDLE) for number, place in enumerate(places, 1)}
