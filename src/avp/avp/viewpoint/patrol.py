"""Makes sure that no part of a rig goes unwatched, however little a policy expects to find there."""

import numpy as np

from avp.viewpoint.rig import Situation

_RANGE = 3.0  # m along a camera's axis, to the spot that stands for what it watches
_PATIENCE = 2.0  # s for which a spot may be in no image
_REST_A_CAMERA = 5.0  # s, times their number, for any camera: a wall may hide its spot from the others


class Patrol:
    def __init__(self) -> None:
        self._shown: dict[str, float] = {}  # when each camera's spot was last in an image
        self._used: dict[str, float] = {}
        self._forced = False

    def overdue(self, situation: Situation) -> int | None:
        """A camera that must be looked through. It is the first view of every other instant, at most."""
        if situation.taken:
            return None
        stamp, names = situation.people.stamp, [camera.name for camera in situation.cameras]
        poses = np.array([camera.T_world_camera for camera in situation.cameras])
        spots = poses[:, :3, 3] + _RANGE * poses[:, :3, 2]
        for view in situation.earlier:
            self._used[view.camera.name] = view.stamp
            self._shown |= {names[index]: view.stamp for index in np.flatnonzero(view.camera.sees(spots))}
        lateness = [
            max(
                abs(stamp - self._shown.setdefault(name, stamp)) / _PATIENCE,
                abs(stamp - self._used.setdefault(name, stamp)) / (_REST_A_CAMERA * len(names)),
            )
            for name in names
        ]
        self._forced = max(lateness) > 1 and not self._forced
        if not self._forced:
            return None
        choice = int(np.argmax(lateness))
        self._shown[names[choice]] = self._used[names[choice]] = stamp  # also if it cannot be read
        return choice
