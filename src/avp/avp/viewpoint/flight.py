"""What every policy for a flying camera shares: its limits, who it looks for, and how it frames them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from avp.fusion.observation import Observation
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons, pelvis
from avp.geometry.transforms import wrap_angle
from avp.viewpoint.limits import OBSTACLE_MARGIN, FlightLimits, deviations

_LOOK_AHEAD = 0.6  # s; a goal stands for half a second, and the image behind it is a little old
_MISSED_FOR = 5.0  # s for which the camera goes on looking for someone whose track has ended
_SEARCH_STEP = np.radians(35)  # ahead of the present heading, with nobody in view
_FENCE_MARGIN = 0.15  # m; the robot refuses goals at the very edge
_FLAT = 0.1  # m; a fence that is no higher belongs to a robot that cannot climb
_SLACK = 0.2  # m more from obstacles and robots than a goal must keep, so that the robot can reach it
_BODY_RADIUS = 0.5  # m around the pelvis that should be in the image
_FEET_MARGIN = 0.08  # rad between the nearest feet and the image's lower edge, for a step and a tilt
_NEAREST_FRAMING = 2.6  # m; any closer, walkers leave the image between two goals
_DISTANCES = np.arange(_NEAREST_FRAMING, 12, 0.2)  # m from the group's middle
_PITCH_SMOOTHING = 0.15  # the body tilts as it accelerates; the mount's pitch is the mean
EYE_HEIGHT = 1.7  # m above the feet; from higher up, where feet meet the floor tells their depth better


@dataclass(frozen=True)
class Viewpoint:
    position: np.ndarray  # (3,)
    look_at: np.ndarray  # (3,)


@dataclass(frozen=True)
class Mate:
    """Another robot of the team."""

    camera: Camera
    goal: Viewpoint | None  # its latest


@dataclass(frozen=True)
class Company:
    """The other cameras that feed the tracker."""

    robots: tuple[Mate, ...] = ()
    fixed: tuple[Camera, ...] = ()
    rank: int = 0  # how many of `robots` come before this one, and have chosen in this round
    idle: tuple[np.ndarray, ...] = ()  # where the robots are that take no goals, such as one that has landed


ALONE = Company()


class FlightPolicy(ABC):
    """Subclasses choose a viewpoint where there are people. With none, the robot turns on the spot."""

    def __init__(self, limits: FlightLimits, seed: int) -> None:
        self.limits = limits
        self.random = np.random.default_rng(seed)
        self.view: Observation | None = None
        self.company = ALONE
        self.pitch = np.nan  # rad by which the camera's mount looks up
        self._known: dict[int, Skeletons] = {}
        self._search_from: np.ndarray | None = None
        self._camera_height = float(limits.fence.low[2])

    def next_viewpoint(
        self, skeletons: Skeletons, camera: Camera, view: Observation | None = None, company: Company = ALONE
    ) -> Viewpoint:
        """Where to go from `camera`, whose latest detections are `view`. Call it about twice a second."""
        self.view, self.company, self._camera_height = view, company, camera.position[2]
        pitch = pitch_of(camera)
        self.pitch = pitch if np.isnan(self.pitch) else self.pitch + _PITCH_SMOOTHING * (pitch - self.pitch)
        people = self._with_missed(skeletons)
        if len(people):
            self._search_from = None
            return self.choose(people, camera)
        if self._search_from is None:
            self._search_from = self.inside(camera.position)
        return Viewpoint(self._search_from, self._search_from + 3 * direction(heading(camera) + _SEARCH_STEP))

    @abstractmethod
    def choose(self, people: Skeletons, camera: Camera) -> Viewpoint:
        """`people` holds at least one, a moment ahead, and those lately lost where they were last."""

    def inside(self, positions: np.ndarray) -> np.ndarray:
        """The nearest places in the fence. A robot that cannot climb keeps its camera's height."""
        low, high = self.limits.fence.low, self.limits.fence.high
        margins = np.minimum(_FENCE_MARGIN, (high - low) / 2)
        positions = np.clip(positions, low + margins, high - margins)
        if high[2] - low[2] < _FLAT:
            positions[..., 2] = self._camera_height
        return positions

    def room(self, positions: np.ndarray, people: Skeletons) -> np.ndarray:
        """The metres that each of (..., 3) positions has to spare from people, obstacles and robots."""
        limits, mates = self.limits, self.company.robots
        robots = [*self.company.idle, *(mate.camera.position for mate in mates)]
        robots += [mate.goal.position for mate in mates if mate.goal]
        centres = np.vstack([pelvis(people.joints), *robots])[:, :2]
        radii = np.append(limits.berths(deviations(people)), [limits.separation + _SLACK] * len(robots))
        spare = (np.linalg.norm(positions[..., None, :2] - centres, axis=-1) - radii).min(axis=-1)
        if not limits.obstacles:
            return spare
        return np.minimum(spare, limits.obstacle_distances(positions) - OBSTACLE_MARGIN - _SLACK)

    def framing(
        self, people: Skeletons, camera: Camera, azimuths: np.ndarray | float, height: float = EYE_HEIGHT
    ) -> Viewpoint:
        """The nearest place that shows everyone, at the first of these azimuths from the group that has room.

        Where none has, the place with the most.
        """
        positions = centre(people) + _DISTANCES[:, None] * direction(np.atleast_1d(azimuths))[:, None]
        positions[..., 2] = floor_under(people) + height
        positions = self.inside(positions)
        crowding = np.maximum(-self.room(positions, people), 0)
        ray = crowding.min(axis=1).argmin()
        positions = positions[ray, crowding[ray] == crowding[ray].min()]
        targets, spans = aim(positions, people)
        nearest = np.linalg.norm((positions[:, None] - pelvis(people.joints))[..., :2], axis=-1).min(axis=1)
        down_to_feet = np.arctan2(positions[:, 2] - floor_under(people), nearest) + _FEET_MARGIN
        lower_edge = np.arctan(camera.intrinsics.bounds[3]) - self.pitch
        cut_off = np.maximum(spans - field_of_view(camera), 0) + np.maximum(down_to_feet - lower_edge, 0)
        best = cut_off.argmin()
        return Viewpoint(positions[best], targets[best])

    def _with_missed(self, skeletons: Skeletons) -> Skeletons:
        ahead = replace(skeletons.moved_to(skeletons.stamp + _LOOK_AHEAD), stamp=skeletons.stamp)
        self._known = {
            id_: one for id_, one in self._known.items() if 0 <= ahead.stamp - one.stamp < _MISSED_FOR
        }
        self._known |= {int(id_): ahead.select([row]) for row, id_ in enumerate(ahead.ids)}
        return Skeletons.joined(ahead.stamp, list(self._known.values()))


def aim(positions: np.ndarray, people: Skeletons) -> tuple[np.ndarray, np.ndarray]:
    """From each of (C, 3) positions: the point midway between the outermost people, and their span."""
    middle = centre(people)
    towards = bearing(middle - positions)
    offsets = pelvis(people.joints) - positions[:, None]
    angles = wrap_angle(bearing(offsets) - towards[:, None])
    widths = np.arctan2(_BODY_RADIUS, np.linalg.norm(offsets[..., :2], axis=-1))
    left, right = (angles + widths).max(axis=1), (angles - widths).min(axis=1)
    reach = np.linalg.norm(offsets[..., :2], axis=-1).mean(axis=1)
    targets = positions + reach[:, None] * direction(towards + (left + right) / 2)
    targets[:, 2] = middle[2]
    return targets, left - right


def centre(people: Skeletons) -> np.ndarray:
    return pelvis(people.joints).mean(axis=0)


def floor_under(people: Skeletons) -> float:
    return float(people.joints[..., 2].min())


def bearing(offsets: np.ndarray) -> np.ndarray:
    """The angle about z of (..., 3) vectors."""
    return np.arctan2(offsets[..., 1], offsets[..., 0])


def heading(camera: Camera) -> float:
    return float(bearing(camera.rotation[:, 2]))


def pitch_of(camera: Camera) -> float:
    return float(np.arcsin(np.clip(camera.rotation[2, 2], -1, 1)))


def field_of_view(camera: Camera) -> float:
    """Radians from the image's left edge to its right."""
    left, _, right, _ = np.arctan(camera.intrinsics.bounds)
    return float(right - left)


def direction(angles: np.ndarray | float) -> np.ndarray:
    """Level unit vectors, (..., 3)."""
    return np.stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)], axis=-1)
