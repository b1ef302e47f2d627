"""Flight policies that ignore the tracker's uncertainty. All try to keep everyone in the image."""

from abc import abstractmethod
from itertools import count

import numpy as np

from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.geometry.transforms import wrap_angle
from avp.viewpoint.flight import (
    EYE_HEIGHT,
    Company,
    FlightPolicy,
    Viewpoint,
    aim,
    bearing,
    centre,
    floor_under,
)
from avp.viewpoint.formation import formation
from avp.viewpoint.limits import FlightLimits
from avp.viewpoint.rig import MAX_AZIM_ANGLES

_LEAD = 0.45  # rad around the group; far enough ahead that the robot never slows down for its goal
_ARRIVED = 0.15  # rad
_OUT_OF_PLACE = 0.3  # rad from its place in the formation, at which a hovering robot moves again
_STIFFNESS = 2.0  # rad of lead given up for each that a robot is ahead of its place
_BEYOND = np.arange(0, 1.3, 0.2)  # rad; far enough to pass an obstacle or another robot
_EITHER_WAY = np.outer(_BEYOND, (1, -1)).ravel()[1:]
HEIGHTS = (1.0, 1.9)  # m above the feet


class Hover(FlightPolicy):
    """Stays where it first saw someone, and turns to follow them. A team first spreads out."""

    _position: np.ndarray | None = None
    _spreading = False

    def choose(self, people: Skeletons, camera: Camera) -> Viewpoint:
        here = azimuth_of(camera, people)
        fixed = np.array([azimuth_of(other, people) for other in self.company.fixed])
        way = float(wrap_angle(formation(_team_azimuths(camera, self.company, people), fixed)[0] - here))
        self._spreading = abs(way) > (_ARRIVED if self._spreading else _OUT_OF_PLACE)
        if self._position is None:
            self._position = self.inside(np.append(camera.position[:2], floor_under(people) + EYE_HEIGHT))
        if self._spreading:
            self._position = self.framing(people, camera, _onward(here, way)).position
        elif self.room(self._position, people) < 0:
            self._position = self.framing(people, camera, here + _EITHER_WAY).position
        return Viewpoint(self._position, aim(self._position[None], people)[0][0])


class Orbit(FlightPolicy):
    """Circles the group anticlockwise. In a team, who is ahead of its place slows down."""

    def choose(self, people: Skeletons, camera: Camera) -> Viewpoint:
        here = azimuth_of(camera, people)
        behind = float(wrap_angle(formation(_team_azimuths(camera, self.company, people))[0] - here))
        return self.framing(people, camera, _onward(here, _LEAD + _STIFFNESS * behind))


class Stations(FlightPolicy):
    """Flies around the group, and never through it, from one station to the next.

    In a team the first robot chooses the stations, and the others keep formation with it.
    """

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
        here, company = azimuth_of(camera, people), self.company
        places = formation(_team_azimuths(camera, company, people))
        if company.rank and (led_to := company.robots[0].goal):
            place = bearing(led_to.position - centre(people)) + places[0] - places[1]
            return self.framing(people, camera, _onward(here, float(wrap_angle(place - here))))
        if people.stamp > self._deadline or abs(wrap_angle(self._goal - here)) < _ARRIVED:
            self._goal, self._height = self.next_station(people, camera)
            self._deadline = people.stamp + self.patience
        step = np.clip(self.turn(here, self._goal), -_LEAD, _LEAD)
        waiting = _STIFFNESS * wrap_angle(places[0] - here)  # or the others, no faster, would never catch up
        return self.framing(people, camera, _onward(here, step + waiting), self._height)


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


def _team_azimuths(camera: Camera, company: Company, people: Skeletons) -> np.ndarray:
    """This robot's, then the others'."""
    positions = np.array([camera.position, *(mate.camera.position for mate in company.robots)])
    return bearing(positions - centre(people))


def _onward(here: float, way: float) -> np.ndarray:
    """The azimuth a step along `way` from `here`, then those beyond it, in case that one has no room."""
    return here + np.clip(way, -_LEAD, _LEAD) + np.copysign(_BEYOND, way)
