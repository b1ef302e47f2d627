"""The papers' loop over views and instants. They are given the people; here people come and go."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from operator import attrgetter

import numpy as np

from avp.fusion.observation import Observation
from avp.fusion.papers.matching import distance_between, geometric_costs, match
from avp.fusion.papers.person import Person, Rule
from avp.fusion.papers.values import DIFFUSION, UNKNOWN, Sighting, sightings_in
from avp.geometry.skeleton import JOINT_COUNT, Skeletons

_CONFIRMING_SIGHTINGS = 2
_CARRIED_FOR = 2.0  # s for which someone whom no view shows keeps their pose: four instants at 2 a second
_MOST_ABSENT = 20  # people whose appearance is remembered; colours cannot tell many more apart
_SAME_PLACE = 0.25  # m between the joints of two poses that are one person's


class ActiveViews:
    """Views with the same stamp form an active-view, and any other stamp starts the next."""

    def __init__(self, rule: Rule, temporal: bool = True) -> None:
        """Unless `temporal`, an instant's poses owe nothing to the last one's: ACTOR-ntf, and "reset"."""
        self._rule, self._temporal = rule, temporal
        self._stamp = -np.inf
        self._visited: set[str] = set()
        self._people: list[Person] = []
        self._absent: list[Person] = []
        self._last_id = 0

    def fork(self) -> ActiveViews:
        twin = copy(self)
        twin._visited = set(self._visited)
        twin._people = [person.copy() for person in self._people]
        twin._absent = [person.copy() for person in self._absent]
        return twin

    def update(self, observations: Sequence[Observation]) -> None:
        for observation in sorted(observations, key=attrgetter("stamp")):
            if observation.stamp != self._stamp:
                self._start_instant(observation.stamp)
            if observation.camera.name not in self._visited:  # an agent may come back to a camera
                self._visited.add(observation.camera.name)
                self._take(sightings_in(observation))
        self._confirm()

    def skeletons(self, stamp: float | None = None, unconfirmed: bool = False) -> Skeletons:
        """The papers have no motion model: at another `stamp`, the poses are the same, but less certain."""
        stamp = self._stamp if stamp is None else float(stamp)
        people = [
            person
            for person in self._people
            if abs(stamp - person.last_seen) <= _CARRIED_FOR
            and (person.has_pose or person.sightings)
            and (unconfirmed or (person.id and person.has_pose))
        ]
        joints, covariance = (
            np.empty((len(people), JOINT_COUNT, 3)),
            np.empty((len(people), JOINT_COUNT, 3, 3)),
        )
        for row, person in enumerate(people):
            joints[row], covariance[row] = person.completed()
        if people and stamp != self._stamp:
            covariance += DIFFUSION * abs(stamp - self._stamp)
        ids = np.array([person.id for person in people], np.int64)
        return Skeletons(stamp, ids, joints, covariance, np.zeros((len(people), 3)))

    def _take(self, sightings: list[Sighting]) -> None:
        """Known people choose first. What is left over starts new ones."""
        known = [person for person in self._people if person.previous.known_joints]
        others = [person for person in self._people if person not in known] + self._absent
        matches = match(sightings, known)
        left = [sighting for sighting in sightings if sighting not in matches]
        # Someone who looks different from this side is not fused, as in the papers, but is no newcomer.
        for person in known:
            if left and person not in matches.values():
                costs = geometric_costs(left, person)
                if costs.min() <= 1:
                    del left[costs.argmin()]
        matches |= match(left, others)
        matches |= {
            sighting: Person(self._rule, self._temporal) for sighting in left if sighting not in matches
        }
        for sighting, person in matches.items():
            person.add(sighting, self._stamp)
            if person not in self._people:
                self._people.append(person)
        self._absent = [person for person in self._absent if not person.sightings]

    def _confirm(self) -> None:
        for person in self._people:
            ready = not person.id and person.sighting_count >= _CONFIRMING_SIGHTINGS and person.has_pose
            if ready and not self._repeats_another(person):
                person.id = self._last_id = self._last_id + 1

    def _repeats_another(self, person: Person) -> bool:
        """Whether someone with an earlier id, whom this instant shows, stands in the same place."""
        return any(
            distance_between(other.estimate.joints, person.estimate.joints) < _SAME_PLACE
            for other in self._people
            if other.sightings and 0 < other.id < (person.id or np.inf)
        )

    def _start_instant(self, stamp: float) -> None:
        people, self._people = [person for person in self._people if not self._repeats_another(person)], []
        for person in people:
            if abs(stamp - person.last_seen) > _CARRIED_FOR:
                person.start_instant(UNKNOWN)
                if person.id and person.model is not None:
                    self._absent = [*self._absent, person][-_MOST_ABSENT:]
            elif person.id or person.has_pose:
                person.start_instant(person.estimate.aged(stamp - self._stamp))
                self._people.append(person)
        self._stamp, self._visited = stamp, set()
