"""Where the camera sits on the simulated drone."""

import numpy as np

from avp.geometry.transforms import look_at

_OFFSET = np.array([0.03, 0.0, 0.015])  # m from the body's centre: at the front, on top


def camera_mount(pitch: float) -> np.ndarray:
    """`T_body_camera` of a camera that looks ahead, and `pitch` radians down."""
    return look_at(_OFFSET, _OFFSET + np.array([np.cos(pitch), 0.0, -np.sin(pitch)]))
