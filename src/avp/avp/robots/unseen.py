"""Where the people may be whom no camera sees any more: for each, a cloud of guesses that walk at random."""

import math

import numpy as np

from avp.compiled import kernel
from avp.robots.hazards import BERTH, DANGER, STAMP, UNTIL, VX, VY, WEIGHT, X, Y
from avp.robots.people import LONGEST_PREDICTION, PeopleMemory, Sighting
from avp.robots.sight import Sight, was_seen
from avp.viewpoint.limits import FlightLimits

GUESSES = 32  # for each person
CAUTION = 2.5  # the weight of them all: a few that come at the robot must be enough to heed
MOST_CLOUDS = 12  # the newest; a tracker that keeps losing people must not slow the robot's steps
MISSED_FOR = 12.0  # s; by then the guesses fill a room, and tell nothing
WATCHED = 0.3  # s since a look, within which a place counts as in view
FOUND_WITHIN = 0.4  # s in view, after which someone there would have a track
SAME_PERSON = 1.0  # m from a guess, or from its own last place, within which a track is that person
SHARP = 0.15  # m of deviation; so sure a track is being seen, even half behind someone
VAGUE = 0.25  # m of deviation; such a track may drift into view while its person is elsewhere
CHANGES = 0.7  # of course, each second
STANDING_SHARE = 0.2  # of the changes, which are stops
SLOWEST, FASTEST = 0.7, 1.2  # m/s of a walk

_EXPOSURE = 9  # a guess is a mover with one more column: the seconds for which it has been in view


class Unseen:
    def __init__(self, limits: FlightLimits, danger: float) -> None:
        self._limits, self._danger = limits, danger
        self._area = np.concatenate([limits.fence.low[:2], limits.fence.high[:2]]).astype(float)
        self._random = np.random.default_rng(0)
        self._watched: dict[int, Sighting] = {}  # those in view at the last update
        self._tracked: set[int] = set()
        self._clouds: list[tuple[Sighting, np.ndarray]] = []  # with the last sighting; the oldest first

    @property
    def movers(self) -> list[np.ndarray]:
        return [guesses[:, :_EXPOSURE] for _, guesses in self._clouds]

    def update(self, stamp: float, people: PeopleMemory, sight: Sight) -> None:
        """After new skeletons. A track proves no sighting: it goes on out of view, and may change person."""
        since, places, boxes = stamp - WATCHED, people.places, self._limits.footprints
        view = since, sight.looks, places, boxes
        no_news = sight.newest < since  # then the tracks are all that there is to go by
        missing, self._watched = self._watched, {}
        for person, seen in people.tracked.items():
            is_new, last = person not in self._tracked, missing.get(person)
            in_front = places[:0] if seen.deviation < SHARP else places
            if not (
                is_new or no_news or was_seen(seen.x, seen.y, seen.z, since, sight.looks, in_front, boxes)
            ):
                continue
            if last and math.hypot(seen.x - last.x, seen.y - last.y) < SAME_PERSON:
                del missing[person]
            elif is_new or last or seen.deviation < VAGUE:
                self._found(seen)
            else:
                continue
            self._watched[person] = seen
        self._tracked = set(people.tracked)

        if not no_news:
            self._clouds += [(seen, self._guesses(seen)) for seen in missing.values()]
        self._clouds = [
            (seen, guesses)
            for seen, guesses in self._clouds[-MOST_CLOUDS:]
            if abs(stamp - seen.stamp) < MISSED_FOR
            and _wander(guesses, stamp, self._random.random((GUESSES, 4)), self._area, seen.z, *view)
        ]

    def _found(self, seen: Sighting) -> None:
        """By place, as people often come back under another id."""
        distances = [np.hypot(each[:, X] - seen.x, each[:, Y] - seen.y).min() for _, each in self._clouds]
        if distances and min(distances) < SAME_PERSON:
            del self._clouds[int(np.argmin(distances))]

    def _guesses(self, seen: Sighting) -> np.ndarray:
        guesses = np.zeros((GUESSES, _EXPOSURE + 1))
        guesses[:, [X, Y, VX, VY, STAMP]] = seen.x, seen.y, seen.vx, seen.vy, seen.stamp
        guesses[:, [BERTH, DANGER, WEIGHT]] = self._limits.berths(0.0), self._danger, CAUTION / GUESSES
        return guesses


@kernel
def _wander(
    guesses: np.ndarray,
    stamp: float,
    luck: np.ndarray,
    area: np.ndarray,
    height: float,
    since: float,
    looks: np.ndarray,
    people: np.ndarray,
    obstacles: np.ndarray,
) -> bool:
    """Walk on until `stamp`, and replace the guesses that a camera has ruled out. False if it has all."""
    dt = max(stamp - guesses[0, STAMP], 0.0)
    possible, count = np.empty(len(guesses), np.int64), 0
    for row in range(len(guesses)):
        guess = guesses[row]
        if luck[row, 0] < CHANGES * dt:
            walk = (luck[row, 1] - STANDING_SHARE) / (1 - STANDING_SHARE)
            pace = SLOWEST + walk * (FASTEST - SLOWEST) if walk > 0 else 0.0
            heading = 2 * math.pi * luck[row, 2]
            guess[VX], guess[VY] = pace * math.cos(heading), pace * math.sin(heading)
        for axis in range(2):
            before, low, high = guess[X + axis], area[axis], area[2 + axis]
            # Whoever leaves the fence may come back, so the guesses stay.
            if low <= before <= high and not low <= before + dt * guess[VX + axis] <= high:
                guess[VX + axis] = -guess[VX + axis]
            guess[X + axis] += dt * guess[VX + axis]
        guess[STAMP] += dt
        guess[UNTIL] = guess[STAMP] + LONGEST_PREDICTION
        in_view = was_seen(guess[X], guess[Y], height, since, looks, people, obstacles)
        guess[_EXPOSURE] = guess[_EXPOSURE] + dt if in_view else 0.0
        if guess[_EXPOSURE] < FOUND_WITHIN:
            possible[count], count = row, count + 1
    for row in range(len(guesses)):
        if count and guesses[row, _EXPOSURE] >= FOUND_WITHIN:
            twin = possible[int(luck[row, 3] * count)]
            for column in range(guesses.shape[1]):
                guesses[row, column] = guesses[twin, column]
    return count > 0
