"""Images of a printed board, held here and there, through a known lens."""

from collections.abc import Iterator

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from avp.geometry.camera import Intrinsics

PINHOLE = Intrinsics(
    np.array([[520.0, 0, 326], [0, 523, 233], [0, 0, 1]]), 640, 480, np.array([-0.25, 0.08, 0.001, -0.001, 0])
)
FISHEYE = Intrinsics(
    np.array([[290.0, 0, 314], [0, 291, 245], [0, 0, 1]]), 640, 480, np.array([0.03, -0.01, 0, 0]), True
)


def board_images(
    picture: np.ndarray, lens: Intrinsics, count: int, seed: int, tilt: float = 0.35, wander: float = 0.28
) -> Iterator[np.ndarray]:
    """RGB, blurred and noisy. `tilt` is a sigma in rad, and `wander` a share of the image each way."""
    rng = np.random.default_rng(seed)
    picture = cv2.resize(picture, None, fx=1 / 6, fy=1 / 6, interpolation=cv2.INTER_AREA)
    size = np.array([lens.width, lens.height])
    plane = lens.normalize(np.indices((lens.width, lens.height), float).T).astype(np.float32)
    centred = np.array([[1, 0, -picture.shape[1] / 2], [0, 1, -picture.shape[0] / 2], [0, 0, 1]])
    for _ in range(count):
        sight = np.append(lens.normalize(size * (0.5 + rng.uniform(-wander, wander, 2))), 1)
        sight /= np.linalg.norm(sight)
        facing = np.array([-sight[1], sight[0], 0]) * bool(tilt)
        axes = Rotation.from_rotvec(facing + rng.normal(0, [tilt, tilt, 0.2])).as_matrix()
        place = sight * picture.shape[1] * lens.focal / lens.width / rng.uniform(0.5, 0.7)
        to_picture = np.linalg.inv(np.column_stack([axes[:, :2], place]) @ centred)
        where = cv2.perspectiveTransform(plane, to_picture)
        image = cv2.GaussianBlur(
            cv2.remap(picture, where, None, cv2.INTER_LINEAR, borderValue=150), (0, 0), 0.7
        )
        noisy = 25 + 0.8 * image + 2 * rng.standard_normal(image.shape, np.float32)
        yield cv2.cvtColor(noisy.astype(np.uint8), cv2.COLOR_GRAY2RGB)
