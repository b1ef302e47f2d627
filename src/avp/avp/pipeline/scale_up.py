"""Which way is up, from people who stand."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from avp.geometry.camera import Camera
from avp.geometry.skeleton import ANKLES, neck
from avp.pipeline.scale_people import People

_FEWEST_STANDING = 3  # sightings
_ALIKE = np.cos(np.radians(25))  # between two people who both stand
_ANKLE_HEIGHT = 0.045  # of a person's height
#: 1/m^2. A body leans by 0.1 rad and an ankle is off by 3 cm, so a walk of 0.3 m tells as much as a body.
_FLOOR_WEIGHT = 10.0
_LEVEL_FLOOR = 0.05  # m; the ankles' spread about a plane, above which they are on stairs or in the air
_BELOW_FLOOR = 0.3  # m that a camera on the floor may seem to be
_CAMERAS_ABOVE = 0.8  # share of a rig; the rest may be wrongly calibrated
_LESS_UPRIGHT = 0.3  # by which the images' tops may agree less with the people than with the present axis


@dataclass(frozen=True, eq=False)
class Upright:
    direction: np.ndarray  # (3,) a unit vector
    feet: np.ndarray  # (N, 3) m, on the floor


def find_upright(people: People, cameras: Sequence[Camera]) -> Upright | None:
    """In metres and the cameras' present axes. None if nobody stands: people who lie are straight too."""
    joints = people.joints[people.straight]
    if len(joints) < _FEWEST_STANDING:
        return None
    ankles = joints[:, ANKLES]
    bodies = neck(joints) - ankles.mean(axis=1)
    directions = bodies / np.linalg.norm(bodies, axis=-1, keepdims=True)
    alike = directions @ directions.T > _ALIKE
    for _ in range(2):  # the commonest direction may be that of people who lie
        group = alike[alike.sum(axis=1).argmax()].copy()
        if group.sum() < _FEWEST_STANDING:
            return None
        direction = bodies[group].sum(axis=0) / np.linalg.norm(bodies[group].sum(axis=0))
        lower = ankles[group][np.arange(group.sum()), (ankles[group] @ direction).argmin(axis=1)]
        feet = lower - _ANKLE_HEIGHT * people.statures[people.straight][group, None] * direction
        if _is_credible(direction, feet, cameras):
            precise = people.precise[people.straight][group]
            return Upright(_square_to_floor(direction, feet[precise]), feet)
        alike[group] = alike[:, group] = False
    return None


def _is_credible(direction: np.ndarray, feet: np.ndarray, cameras: Sequence[Camera]) -> bool:
    """No rig is under the floor. Where neither reading puts it there, the tops of the images decide."""
    places = np.array([camera.position for camera in cameras])
    tops = -np.mean([camera.rotation[:, 1] for camera in cameras], axis=0)

    def above_floor(up: np.ndarray) -> bool:
        return bool(np.mean(places @ up > np.median(feet @ up) - _BELOW_FLOOR) >= _CAMERAS_ABOVE)

    present = np.array([0.0, 0.0, 1.0])
    return above_floor(direction) and (
        not above_floor(present) or tops @ direction > tops @ present - _LESS_UPRIGHT
    )


def _square_to_floor(direction: np.ndarray, feet: np.ndarray) -> np.ndarray:
    """The nearest direction along which the feet spread little."""
    if len(feet) < _FEWEST_STANDING:
        return direction
    spread = np.cov(feet.T)
    normal = np.linalg.solve(np.eye(3) + _FLOOR_WEIGHT * spread, direction)
    normal /= np.linalg.norm(normal)
    return normal if normal @ spread @ normal < _LEVEL_FLOOR**2 and normal @ direction > _ALIKE else direction
