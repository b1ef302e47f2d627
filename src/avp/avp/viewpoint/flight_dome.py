"""Flies a policy that was made for fixed cameras, over a virtual dome around the group.

Pirinen et al. (Domes to Drones, section 5.3) let ACTOR choose among views that a drone had taken on a loop.
Here the drone flies to each view once it is chosen.
"""

from dataclasses import replace

import numpy as np

from avp.fusion.observation import Observation
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.geometry.transforms import look_at, wrap_angle
from avp.viewpoint.chooser import Chooser
from avp.viewpoint.flight import EYE_HEIGHT, bearing, centre
from avp.viewpoint.flight_baselines import HEIGHTS, Stations, azimuth_of
from avp.viewpoint.held_belief import HeldBelief
from avp.viewpoint.limits import FlightLimits
from avp.viewpoint.rig import RigPolicy

_AZIMUTHS = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_STATIONS = [(float(azimuth), height) for azimuth in _AZIMUTHS for height in HEIGHTS]
_VIEWS = 5  # in a round, as in that section. A policy that could stop after one might never leave its place.
_FARTHEST_ASIDE = 0.1  # rad by which the fence may move a station that the drone can still arrive at
_STRAYED = 1.0  # m that the group may move before the dome is put up around it again


class DomeFlight(Stations):
    """Each round of views is one instant to the policy, although the people move on meanwhile."""

    patience = 20.0  # s; enough for the longer way round

    def __init__(self, policy: RigPolicy, limits: FlightLimits, seed: int) -> None:
        super().__init__(limits, seed)
        self.policy, self._chooser = policy, Chooser(policy, _VIEWS)
        self._dome: list[tuple[int, Camera]] = []  # each safe station's number, and the view from it
        self._unsafe: list[float] = []  # the other stations' azimuths
        self._stamp, self._centre = 0.0, np.zeros(3)
        self._chosen: Camera | None = None

    def next_station(self, people: Skeletons, camera: Camera) -> tuple[float, float]:
        if self._chosen is not None and self.view is not None:
            actual = replace(self.view.camera, name=self._chosen.name)
            self._chooser.saw([Observation(self._stamp, actual, self.view.detections)])
        belief = HeldBelief(people)
        strayed = np.linalg.norm(centre(people) - self._centre) > _STRAYED
        if strayed or (index := self._chooser.next_camera(belief)) is None:
            self._start_round(people, camera)
            index = self._chooser.next_camera(belief)
        if index is None:  # no station is safe
            self._chosen = None
            return azimuth_of(camera, people), EYE_HEIGHT
        number, self._chosen = self._dome[index]
        return _STATIONS[number]

    def turn(self, here: float, goal: float) -> float:
        """The longer way round, if the fence leaves more room there."""
        short = super().turn(here, goal)
        ahead = (np.array(self._unsafe) - here) * np.sign(short) % (2 * np.pi)
        crossed = np.sum(ahead < abs(short))
        return short if 2 * crossed <= len(ahead) else short - 2 * np.pi * np.sign(short)

    def _start_round(self, people: Skeletons, camera: Camera) -> None:
        self._stamp, self._centre = people.stamp, centre(people)
        self._dome, self._unsafe = [], []
        for number, (azimuth, height) in enumerate(_STATIONS):
            view = self.framing(people, camera, azimuth, height)
            pushed_aside = abs(wrap_angle(bearing(view.position - self._centre) - azimuth))
            if self.room(view.position, people) < 0 or pushed_aside > _FARTHEST_ASIDE:
                self._unsafe.append(azimuth)
            else:
                pose = look_at(view.position, view.look_at)
                self._dome.append((number, Camera(f"station {number}", camera.intrinsics, pose)))
        self._chooser.start(self._stamp, [view for _, view in self._dome])
