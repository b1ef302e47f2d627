"""Where the team's cameras have lately looked."""

import numpy as np

from avp.compiled import kernel
from avp.geometry.camera import Camera
from avp.robots.hazards import gap, norm

LOOKS_KEPT = 256  # 5 s of four cameras at 12 images a second; forgetting sooner only slows the robot
NEAREST, FARTHEST = 0.5, 8.0  # m between which someone in an image is found
EDGE = 0.15  # m; someone nearer than this to the image's side is half out of it
BODY_REACH = 0.4  # m above and below a point, over which a body there would show
SHADOW = 0.3  # m to either side of a person, behind which another is hidden
_TOUCHING = 0.02  # m from an obstacle, at which a line of sight ends

_STAMP, _POSE, _BOUNDS = 0, 1, 13  # columns: the top three rows of T_world_camera, and the image's bounds


class Sight:
    def __init__(self) -> None:
        self.looks = np.full((LOOKS_KEPT, 17), -np.inf)
        self.newest = -np.inf  # the last look's stamp
        self._count = 0

    def add(self, stamp: float, camera: Camera) -> None:
        look = self.looks[self._count % LOOKS_KEPT]
        look[_STAMP], look[_BOUNDS:] = stamp, camera.intrinsics.bounds
        look[_POSE:_BOUNDS] = camera.T_world_camera[:3].ravel()
        self.newest, self._count = stamp, self._count + 1


@kernel
def was_seen(
    x: float, y: float, z: float, since: float, looks: np.ndarray, people: np.ndarray, obstacles: np.ndarray
) -> bool:
    """Whether someone at a point would have shown, past (N, 2) people and (M, 4) obstacles, since a time."""
    for row in range(len(looks)):
        if not looks[row, _STAMP] >= since:
            continue
        look = looks[row]
        eye_x, eye_y = look[_POSE + 3], look[_POSE + 7]
        dx, dy, dz = x - eye_x, y - eye_y, z - look[_POSE + 11]
        across = dx * look[_POSE] + dy * look[_POSE + 4] + dz * look[_POSE + 8]
        down = dx * look[_POSE + 1] + dy * look[_POSE + 5] + dz * look[_POSE + 9]
        depth = dx * look[_POSE + 2] + dy * look[_POSE + 6] + dz * look[_POSE + 10]
        if not (
            NEAREST < depth < FARTHEST
            and look[_BOUNDS] * depth + EDGE < across < look[_BOUNDS + 2] * depth - EDGE
            and look[_BOUNDS + 1] * depth - BODY_REACH < down < look[_BOUNDS + 3] * depth + BODY_REACH
        ):
            continue
        length = max(norm(dx, dy), 1e-6)
        dx, dy, clear = dx / length, dy / length, True
        for person in range(len(people)):
            to_x, to_y = people[person, 0] - eye_x, people[person, 1] - eye_y
            if 0 < to_x * dx + to_y * dy < length - SHADOW and abs(to_x * dy - to_y * dx) < SHADOW:
                clear = False
        for box in range(len(obstacles)):
            along = 0.0
            while clear and along < length:  # in steps as long as the box is far
                free = gap(obstacles, box, eye_x + along * dx, eye_y + along * dy)
                clear, along = free > _TOUCHING, along + free
        if clear:
            return True
    return False
