"""A rig of fixed cameras for the simulated room."""

import numpy as np

from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.transforms import look_at

_LENS = Intrinsics.from_field_of_view(1280, 720, 1.4)
_AIM = np.array([0.0, 0.0, 0.9])  # m


def ring(count: int, seed: int = 0, radius: float = 4.5, lens: Intrinsics = _LENS) -> list[Camera]:
    """Cameras at uneven places and heights around the middle of the room."""
    random = np.random.default_rng(seed)
    angles = (np.arange(count) + random.uniform(-0.3, 0.3, count)) * 2 * np.pi / count
    places = np.stack(
        [radius * np.cos(angles), radius * np.sin(angles), random.uniform(1.2, 2.8, count)], axis=1
    )
    return [Camera(f"cam{index + 1}", lens, look_at(place, _AIM)) for index, place in enumerate(places)]
