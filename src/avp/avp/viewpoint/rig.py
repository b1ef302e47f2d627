"""Policies that choose among fixed cameras, one view at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from avp.fusion.observation import Observation
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.geometry.transforms import wrap_angle
from avp.viewpoint.gain import Candidates, expected_gains

#: Of Max-Azim's first eight views, from the first (Pirinen et al., Domes to Drones, section 5).
MAX_AZIM_ANGLES = np.radians([0, 90, 180, 270, 45, 135, 225, 315])
_ELEVATION_RANGE = np.pi / 6  # that paper's kappa
_REST = 1.5  # views


@dataclass(frozen=True)
class Situation:
    """All that a policy knows when it chooses. At least one camera is not yet taken."""

    people: Skeletons  # as fusion believes them to be at this instant, the unconfirmed included
    cameras: Sequence[Camera]
    taken: Sequence[int] = ()  # at this instant, in order
    seen: Sequence[Observation] = ()  # what those showed, if they could be read
    earlier: Sequence[Observation] = ()  # the views of the instant before
    may_stop: bool = False
    last: bool = False  # whether no view can follow this one at this instant


class RigPolicy(Protocol):
    def choose(self, situation: Situation) -> int | None:
        """The index of a camera that is not yet taken or, only if it may stop, None for "enough"."""


class RandomCamera:
    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)

    def choose(self, situation: Situation) -> int:
        free = [index for index in range(len(situation.cameras)) if index not in situation.taken]
        return int(self._random.choice(free))


class MaxAzimCamera:
    """Views a quarter turn apart, then between those, each at a random elevation; then at random."""

    def __init__(self, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._last: str | None = None

    def choose(self, situation: Situation) -> int:
        cameras, taken = situation.cameras, situation.taken
        names = [camera.name for camera in cameras]
        if not taken and self._last in names:
            choice = names.index(self._last)  # as in the paper, an instant starts where the last ended
        else:
            spread_out = 0 < len(taken) < len(MAX_AZIM_ANGLES)
            costs = self._angles_off(cameras, taken) if spread_out else self._random.random(len(cameras))
            costs[list(taken)] = np.inf
            choice = int(np.argmin(costs))
        # With one view an instant, staying put would never give a second bearing.
        self._last = names[choice] if taken else None
        return choice

    def _angles_off(self, cameras: Sequence[Camera], taken: Sequence[int]) -> np.ndarray:
        x, y, z = -np.array([camera.rotation[:, 2] for camera in cameras]).T  # from the stage to each camera
        azimuths, elevations = np.arctan2(y, x), np.arcsin(z.clip(-1, 1))
        elevation = elevations.mean() + self._random.uniform(-_ELEVATION_RANGE, _ELEVATION_RANGE)
        azimuth = azimuths[taken[0]] + MAX_AZIM_ANGLES[len(taken)]
        return np.hypot(wrap_angle(azimuths - azimuth), elevations - elevation)


def fatigue(rested: np.ndarray) -> np.ndarray:
    """The share of its gain that a camera loses, so many views after its last: 1 for the very next.

    A real camera repeats its mistakes, and may face a shelf that no estimate of gain knows of.
    """
    return np.exp(-rested / _REST)


class GreedyCamera:
    """The camera that should most lower the people's uncertainty."""

    # m of gain for each round of the rig in which a camera was not used: it may show a newcomer.
    _CURIOSITY = 0.004

    def __init__(self) -> None:
        self._views = 0
        self._last_used: dict[str, int] = {}
        self._cameras: Sequence[Camera] = ()
        self._candidates: Candidates

    def choose(self, situation: Situation) -> int:
        people, cameras, taken = situation.people, situation.cameras, situation.taken
        if cameras != self._cameras:
            self._cameras, self._candidates = list(cameras), Candidates.of(cameras)
        self._views += 1
        rested = self._views - np.array(
            [self._last_used.get(camera.name, -len(cameras)) for camera in cameras]
        )
        gains = expected_gains(people, self._candidates).sum(axis=1)
        values = gains * (1 - fatigue(rested)) + self._CURIOSITY * rested / len(cameras)
        values[list(taken)] = -np.inf
        choice = int(np.argmax(values))
        self._last_used[cameras[choice].name] = self._views
        return choice
