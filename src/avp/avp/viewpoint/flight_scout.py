"""Scout in flight: a network estimates each person's error along each of some hundred plans."""

from collections.abc import Callable

import numpy as np

from avp.errors import InputError
from avp.fusion.observation import Observation
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons, pelvis
from avp.viewpoint.flight import (
    ALONE,
    Company,
    FlightPolicy,
    Viewpoint,
    direction,
    field_of_view,
    floor_under,
)
from avp.viewpoint.flight_scout_features import (
    FEATURES,
    WAYPOINT_TIMES,
    Outlook,
    Plans,
    expected_places,
    features,
    on_plan,
    unit,
)
from avp.viewpoint.limits import FlightLimits, deviations
from avp.viewpoint.policy_file import PolicyFile

#: From (plans, people, FEATURES) to (plans,) metres of error. Only their differences mean anything.
Estimate = Callable[[np.ndarray], np.ndarray]

FLIGHT_METHOD = "scout_flight"  # and the shipped file's name
_HEADINGS = np.linspace(0, 2 * np.pi, 14, endpoint=False)
_TRAVEL_TIMES = (0.5, 1.5, 3.2)  # s at full speed
_RISES = np.array([-0.5, -0.15, 0.2])  # m above the highest place that shows the nearest person's feet
_HEIGHTS = (0.8, 3.2)  # m above the feet, at least and at most
_STEEPEST = 1.3  # rad down to someone's feet
_BERTH_MARGIN = 0.1  # m
_SIDES = np.array([0, -1, 1])
_PACE = 0.65  # share of the speed limit that a robot keeps up: it mostly flies sideways, into unseen space
_FRAMING_MARGIN = 0.7  # m between the outermost pelvis and the image's edge, when the camera turns aside
_FACING_AHEAD = 0.6  # s along the way, from where the camera should face the group
_MATE_AHEAD = 2.0  # s along its way, at which another robot is taken to film
_BEARING_MEMORY = 8.0  # s
_SWITCH_COST = 0.001  # m of error for each metre between two goals in a row; it steadies near ties
# A cornered drone lands, which costs the rest of the flight and is too rare to learn from.
_WAY_OUT = 1.2  # m that a robot should have between someone's berth and the fence
_PINCH_COST = 0.02  # m of error for each metre of that which it lacks
# Likewise, someone just outside the image would never be found, and the robot might fly up to them.
_GLANCE_GAIN = 0.003  # m of error that looking along the way is worth
_SIDESTEP = 0.4  # m sideways, from which it is worth most of that
_FIRST_GLANCE, _FIRST_GLANCE_WEIGHT = 1.4, 4  # s to each side on finding people, and its worth beside that


def estimate_of(file: PolicyFile) -> Estimate:
    file.require({"features": (None, None, FEATURES)}, ["errors"])
    for people in (1, 2):  # a network that fails should do so before anything flies by it
        if file.run(features=np.ones((3, people, FEATURES)))["errors"].shape != (3, people):
            raise InputError(f"{file.name} does not give an error for each plan and person. Train it again.")
    return lambda table: file.run(features=table)["errors"].mean(axis=1)


class ScoutFlight(FlightPolicy):
    """A plan is a goal, and the end of the group towards which the camera turns on the way there."""

    def __init__(self, estimate: Estimate, limits: FlightLimits, seed: int) -> None:
        super().__init__(limits, seed)
        self._estimate = estimate
        self._tracked = np.zeros(0, int)
        self._history: dict[int, tuple[float, complex]] = {}  # by id: age and bearings, as in Outlook
        self._last: tuple[float, complex] | None = None  # the stamp and the place of the last decision
        self._goal: np.ndarray | None = None

    def next_viewpoint(
        self, skeletons: Skeletons, camera: Camera, view: Observation | None = None, company: Company = ALONE
    ) -> Viewpoint:
        self._tracked = skeletons.ids
        return super().next_viewpoint(skeletons, camera, view, company)

    def choose(self, people: Skeletons, camera: Camera) -> Viewpoint:
        outlook = self._outlook(people, camera)
        goal, side = self.pick(self._goals(people, camera), outlook)
        self._goal = goal
        # The robot faces its target from the start, so aim for the first stretch.
        eye = self._along(camera.position, goal, _FACING_AHEAD)
        places = on_plan(pelvis(people.joints))
        ahead = _facings(on_plan(eye), places, side, camera) * np.abs(places - on_plan(eye)).mean()
        height = pelvis(people.joints)[:, 2].mean()
        return Viewpoint(goal, np.array([eye[0] + ahead.real, eye[1] + ahead.imag, height]))

    def pick(self, goals: np.ndarray, outlook: Outlook) -> tuple[np.ndarray, int]:
        """One of the goals, and a side."""
        plans, _, errors = self.judge(goals, outlook)
        best = errors.argmin()
        return plans.goals[best], plans.sides[best]

    def judge(self, goals: np.ndarray, outlook: Outlook) -> tuple[Plans, np.ndarray, np.ndarray]:
        """Every plan, its features, and its estimated error."""
        camera, people = outlook.camera, outlook.people
        ways = self._along(camera.position, goals[:, None], WAYPOINT_TIMES[:, None])
        room, fence = self.room(ways, people), self.limits.fence
        leeway = np.minimum(goals - fence.low, fence.high - goals)[:, :2].min(axis=1)
        facings = _facings(on_plan(ways), expected_places(people), _SIDES[:, None, None], camera)
        goals, ways, room, leeway = (
            np.concatenate([each] * len(_SIDES)) for each in (goals, ways, room, leeway)
        )
        plans = Plans(goals, _SIDES.repeat(facings.shape[1]), ways, np.concatenate(facings), room, leeway)
        table = features(plans, outlook)
        switches = 0.0 if self._goal is None else np.linalg.norm(goals - self._goal, axis=1)
        pinches = np.maximum(_WAY_OUT - np.maximum(room[:, -1], 0) - leeway, 0)
        costs = _SWITCH_COST * switches + _PINCH_COST * pinches - _GLANCE_GAIN * self._glances(plans, outlook)
        return plans, table, self._estimate(table) + costs

    def _glances(self, plans: Plans, outlook: Outlook) -> np.ndarray:
        """How far each plan turns to where unknown people matter: each side at first, then its way."""
        moves = on_plan(plans.ways[:, 0] - outlook.camera.position) / plans.facings[:, 0]  # ahead, and left
        if (age := outlook.ages.max()) < 2 * _FIRST_GLANCE:  # and it comes no nearer until it has looked
            side = 1 if age < _FIRST_GLANCE else -1
            return _FIRST_GLANCE_WEIGHT * (side * plans.sides - np.maximum(moves.real, 0) / _SIDESTEP)
        return plans.sides * np.tanh(moves.imag / _SIDESTEP)

    def _goals(self, people: Skeletons, camera: Camera) -> np.ndarray:
        """Those with room or, if none has any, the one that lacks least."""
        here = camera.position
        steps = np.multiply.outer(_TRAVEL_TIMES, self.limits.speed * direction(_HEADINGS)).reshape(-1, 3)
        spots = np.vstack([here, here + steps, here if self._goal is None else self._goal])
        # Near is good, so a spot that is too near moves back to the edge of that person's berth.
        offsets = on_plan(spots)[:, None] - on_plan(pelvis(people.joints))
        lacks = self.limits.berths(deviations(people)) + _BERTH_MARGIN - np.abs(offsets)
        worst = np.arange(len(spots)), lacks.argmax(axis=1)
        back = unit(offsets[worst]) * np.maximum(lacks[worst], 0)
        spots = self.inside(spots + np.column_stack([back.real, back.imag, np.zeros(len(back))]))
        crowding = np.maximum(-self.room(spots, people), 0)
        spots = spots[crowding <= crowding.min()]

        nearest = np.abs(on_plan(spots)[:, None] - on_plan(pelvis(people.joints))).min(axis=1)
        lowest_sight = min(np.arctan(camera.intrinsics.bounds[3]) - self.pitch, _STEEPEST)
        goals = np.tile(spots, (len(_RISES), 1, 1))
        heights = np.clip(nearest * np.tan(lowest_sight) + _RISES[:, None], *_HEIGHTS)
        goals[..., 2] = floor_under(people) + heights
        goals = self.inside(goals)
        # A low fence makes heights alike.
        return goals[np.diff(goals[..., 2], axis=0, prepend=-np.inf) > 0]

    def _along(self, start: np.ndarray, goals: np.ndarray, seconds: np.ndarray | float) -> np.ndarray:
        """Where a robot is after so long on the straight way to each goal."""
        reach = _PACE * self.limits.speed * seconds
        distances = np.linalg.norm(goals - start, axis=-1, keepdims=True)
        return start + (goals - start) * reach / np.maximum(distances, reach)

    def _outlook(self, people: Skeletons, camera: Camera) -> Outlook:
        """This also notes the decision, for the next."""
        here = complex(on_plan(camera.position))
        then, before = self._last or (people.stamp, here)
        elapsed, self._last = max(people.stamp - then, 0.0), (people.stamp, here)

        history, kept = {}, np.exp(-elapsed / _BEARING_MEMORY)
        squares = unit(on_plan(pelvis(people.joints)) - here) ** 2
        for person, square in zip(people.ids.tolist(), squares, strict=True):
            age, bearings = self._history.get(person, (0.0, square))
            history[person] = age + elapsed, kept * bearings + (1 - kept) * square
        self._history = history
        ages, bearings = map(np.array, zip(*history.values(), strict=True))
        velocity = (here - before) / elapsed if elapsed else 0j
        lost = ~np.isin(people.ids, self._tracked)
        return Outlook(people, lost, ages, bearings, camera, self.pitch, velocity, *self._others())

    def _others(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The other cameras, as in Outlook."""
        mates = self.company.robots
        cameras = [*(mate.camera for mate in mates), *self.company.fixed]
        places = np.array([camera.position for camera in cameras]).reshape(-1, 3)
        axes = np.array([camera.rotation[:, 2] for camera in cameras]).reshape(-1, 3)
        for row, mate in enumerate(mates):
            if mate.goal:
                places[row] = self._along(places[row], mate.goal.position, _MATE_AHEAD)
                axes[row] = mate.goal.look_at - places[row]
        facings = np.exp(1j * np.angle(on_plan(axes)))
        return on_plan(places), facings, np.array([field_of_view(camera) / 2 for camera in cameras])


def _facings(eyes: np.ndarray, places: np.ndarray, sides: np.ndarray | int, camera: Camera) -> np.ndarray:
    """From (...) eyes to the middle of (..., N) people, or aside until one end of them is at an edge.

    A group that fits stays in the image either way. Of one that does not, that end is shown.
    """
    offsets = places - eyes[..., None]
    towards = np.angle(unit(offsets).mean(axis=-1))
    angles = np.angle(offsets * np.exp(-1j * towards[..., None]))
    widths = np.arctan2(_FRAMING_MARGIN, np.abs(offsets))
    left, right = (angles + widths).max(axis=-1), (angles - widths).min(axis=-1)
    slack = np.abs(field_of_view(camera) - (left - right))
    return np.exp(1j * (towards + (left + right + sides * slack) / 2))
