"""The scenes of the safety trials: drones in a square that they share with people who ignore them."""

import math
from dataclasses import dataclass

import numpy as np

from avp.robots.limits import flight_limits
from avp.sim.flight.setup import Setup
from avp.sim.walkers import ELBOW_ROOM, Walkers
from avp.training.evaluation.flight.scenes import MOST_PEOPLE

NEAREST_START, FARTHEST_START = 2.0, 3.5  # m from a drone; the first person starts at the nearest
IN_VIEW = 0.55  # rad to either side of a drone's heading, in which people start
TAKEOFF = 4.0  # s for which people stand, until the drones are in the air
_LANDING = 20.0  # s of motion beyond the flight's, for a late take-off and for the landing


@dataclass(frozen=True)
class Square:
    description: str
    half_width: float  # m
    bystander: bool = False  # one more person, who starts beside a drone


SQUARES = {
    "8m": Square("8 m square", 4.0),
    "bystander": Square("8 m square, a bystander out of view", 4.0, bystander=True),
    "4m": Square("4 m square", 2.0),
}


@dataclass(frozen=True)
class SafetyScene:
    """Scenes have 1 to 4 people in turn, first with one drone and then with two."""

    square: str
    number: int
    seconds: float  # of flight

    @property
    def people(self) -> int:
        return 1 + self.number % MOST_PEOPLE

    @property
    def drones(self) -> int:
        return 1 + self.number // MOST_PEOPLE % 2

    def setup(self) -> Setup:
        half = SQUARES[self.square].half_width
        sides = (0.0,) if self.drones == 1 else (0.375 * half, -0.375 * half)
        limits = flight_limits("sim", [-half, -half, 0.5, half, half, 2.5])
        return Setup(limits, [(-0.75 * half, y) for y in sides], quick=False)

    def motion(self) -> Walkers:
        square, drones = SQUARES[self.square], np.array(self.setup().starts)
        random = np.random.default_rng([self.number, 5])
        places: list[np.ndarray] = []
        while len(places) < self.people:
            places = []
            for _ in range(10 * self.people):  # then afresh, as the first few may have left no gap
                angle = random.uniform(-IN_VIEW, IN_VIEW)
                distance = random.uniform(NEAREST_START, FARTHEST_START) if places else NEAREST_START
                place = random.choice(drones) + distance * np.array([math.cos(angle), math.sin(angle)])
                if (
                    len(places) < self.people
                    and np.abs(place).max() < square.half_width
                    and all(math.dist(place, drone) > NEAREST_START - 1e-9 for drone in drones)
                    and all(math.dist(place, other) > ELBOW_ROOM for other in places)
                ):
                    places.append(place)
        if square.bystander:
            places.append(drones[0] + [0.0, NEAREST_START])
        return Walkers(np.array(places), square.half_width, self.seconds + _LANDING, self.number, TAKEOFF)
