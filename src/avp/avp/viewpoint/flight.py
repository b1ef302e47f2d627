"""What every policy for a flying camera shares: its limits, who it looks for, and how it frames them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from avp.fusion.observation import Observation
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons, pelvis
from avp.geometry.transforms import wrap_angle
from avp.viewpoint.limits import FlightLimits

_LOOK_AHEAD = 0.6  # s; a goal stands for half a second, and the image behind it is a little old
_MISSED_FOR = 5.0  # s for which the camera goes on looking for someone whose track has ended
_SEARCH_STEP = np.radians(35)  # ahead of the present heading, with nobody in view
_FENCE_MARGIN = 0.15  # m; the robot refuses goals at the very edge
_CLEARANCE_MARGIN = 0.85  # m; about what the robot adds, for people who may set off towards it
_BODY_RADIUS = 0.5  # m around the pelvis that should be in the image
_NEAREST_FRAMING = 2.6  # m; any closer, a level camera loses the feet
EYE_HEIGHT = 1.3  # m above the feet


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


ALONE = Company()


class FlightPolicy(ABC):
    """Subclasses choose a viewpoint where there are people. With none, the robot turns on the spot."""

    def __init__(self, limits: FlightLimits, seed: int) -> None:
        self.limits = limits
        self.random = np.random.default_rng(seed)
        self.view: Observation | None = None
        self.company = ALONE
        self._known: dict[int, Skeletons] = {}
        self._search_from: np.ndarray | None = None

    def next_viewpoint(
        self, skeletons: Skeletons, camera: Camera, view: Observation | None = None, company: Company = ALONE
    ) -> Viewpoint:
        """Where to go from `camera`, whose latest detections are `view`. Call it about twice a second."""
        self.view, self.company = view, company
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
        fence = self.limits.fence
        return fence.clip(positions, min(_FENCE_MARGIN, float((fence.high - fence.low).min()) / 2))

    def room(self, positions: np.ndarray, people: Skeletons) -> np.ndarray:
        """The metres that each of (..., 3) positions has to spare from the nearest person."""
        distances = np.linalg.norm(positions[..., None, :2] - pelvis(people.joints)[:, :2], axis=-1)
        return distances.min(axis=-1) - self.limits.clearance - _CLEARANCE_MARGIN

    def framing(
        self, people: Skeletons, camera: Camera, azimuth: float, height: float = EYE_HEIGHT
    ) -> Viewpoint:
        """The nearest place at `azimuth` from the group that shows everyone, if the fence allows."""
        middle = centre(people)
        positions = middle + np.arange(_NEAREST_FRAMING, 12, 0.2)[:, None] * direction(azimuth)
        positions[:, 2] = floor_under(people) + height
        positions = self.inside(positions)
        targets, spans = aim(positions, people)
        left, _, right, _ = np.arctan(camera.intrinsics.bounds)
        cramped = np.maximum(spans - (right - left), 0) + np.maximum(-self.room(positions, people), 0)
        best = int(np.argmin(cramped))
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


def direction(angles: np.ndarray | float) -> np.ndarray:
    """Level unit vectors, (..., 3)."""
    return np.stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)], axis=-1)
