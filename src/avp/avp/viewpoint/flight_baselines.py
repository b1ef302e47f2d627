"""Flight policies that ignore the tracker's uncertainty. All try to keep everyone in the image."""

from abc import abstractmethod
from itertools import count

import numpy as np

from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.geometry.transforms import wrap_angle
from avp.viewpoint.flight import FlightLimits, FlightPolicy, Viewpoint, aim, bearing, centre
from avp.viewpoint.rig import MAX_AZIM_ANGLES

_LEAD = 0.45  # rad around the group; far enough ahead that the robot never slows down for its goal
_ARRIVED = 0.15  # rad
_PATIENCE = 12.0  # s, for a place that people or the fence keep out of reach
_HEIGHTS = (1.0, 1.9)  # m above the feet


class Hover(FlightPolicy):
    """Stays where it first saw someone, and turns to follow them."""

    _position: np.ndarray | None = None

    def choose(self, people: Skeletons, camera: Camera) -> Viewpoint:
        if self._position is None or self.room(self._position, people) < 0:
            self._position = self.inside(camera.position)
        return Viewpoint(self._position, aim(self._position[None], people)[0][0])


class Orbit(FlightPolicy):
    """Circles the group anticlockwise."""

    def choose(self, people: Skeletons, camera: Camera) -> Viewpoint:
        return self.framing(people, camera, _azimuth(people, camera) + _LEAD)


class _Stations(FlightPolicy):
    """Flies around the group from one azimuth to the next, each at a random height."""

    def __init__(self, limits: FlightLimits, seed: int) -> None:
        super().__init__(limits, seed)
        self._numbers = count(1)
        self._first: float | None = None
        self._goal = self._height = 0.0
        self._deadline = -np.inf

    @abstractmethod
    def station(self, number: int) -> float:
        """An azimuth from the first."""

    def choose(self, people: Skeletons, camera: Camera) -> Viewpoint:
        here = _azimuth(people, camera)
        self._first = here if self._first is None else self._first
        if people.stamp > self._deadline or abs(wrap_angle(self._goal - here)) < _ARRIVED:
            self._goal = self._first + self.station(next(self._numbers))
            self._height = self.random.uniform(*_HEIGHTS)
            self._deadline = people.stamp + _PATIENCE
        step = float(np.clip(wrap_angle(self._goal - here), -_LEAD, _LEAD))
        return self.framing(people, camera, here + step, self._height)


class RandomStations(_Stations):
    def station(self, number: int) -> float:
        return self.random.uniform(-np.pi, np.pi)


class MaxAzimStations(_Stations):
    def station(self, number: int) -> float:
        return float(MAX_AZIM_ANGLES[number % len(MAX_AZIM_ANGLES)])


def _azimuth(people: Skeletons, camera: Camera) -> float:
    return float(bearing(camera.position - centre(people)))
