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
HEIGHTS = (1.0, 1.9)  # m above the feet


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
        return self.framing(people, camera, azimuth_of(camera, people) + _LEAD)


class Stations(FlightPolicy):
    """Flies around the group, and never through it, from one station to the next."""

    patience = 12.0  # s, for a place that people or the fence keep out of reach
    _goal = _height = 0.0
    _deadline = -np.inf

    @abstractmethod
    def next_station(self, people: Skeletons, camera: Camera) -> tuple[float, float]:
        """Its azimuth from the group, and its height above their feet."""

    def turn(self, here: float, goal: float) -> float:
        """The way from one azimuth to another, anticlockwise."""
        return float(wrap_angle(goal - here))

    def choose(self, people: Skeletons, camera: Camera) -> Viewpoint:
        here = azimuth_of(camera, people)
        if people.stamp > self._deadline or abs(wrap_angle(self._goal - here)) < _ARRIVED:
            self._goal, self._height = self.next_station(people, camera)
            self._deadline = people.stamp + self.patience
        step = float(np.clip(self.turn(here, self._goal), -_LEAD, _LEAD))
        return self.framing(people, camera, here + step, self._height)


class _NumberedStations(Stations):
    """Each is at a random height."""

    def __init__(self, limits: FlightLimits, seed: int) -> None:
        super().__init__(limits, seed)
        self._numbers = count(1)
        self._first: float | None = None

    @abstractmethod
    def station(self, number: int) -> float:
        """An azimuth from the first."""

    def next_station(self, people: Skeletons, camera: Camera) -> tuple[float, float]:
        self._first = azimuth_of(camera, people) if self._first is None else self._first
        return self._first + self.station(next(self._numbers)), self.random.uniform(*HEIGHTS)


class RandomStations(_NumberedStations):
    def station(self, number: int) -> float:
        return self.random.uniform(-np.pi, np.pi)


class MaxAzimStations(_NumberedStations):
    def station(self, number: int) -> float:
        return float(MAX_AZIM_ANGLES[number % len(MAX_AZIM_ANGLES)])


def azimuth_of(camera: Camera, people: Skeletons) -> float:
    return float(bearing(camera.position - centre(people)))
