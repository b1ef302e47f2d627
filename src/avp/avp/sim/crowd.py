"""A crowd from separate clips: each is cut, turned and placed so that nobody meets another."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from avp.errors import InputError
from avp.geometry.skeleton import JOINT_COUNT, Skeletons, pelvis
from avp.sim.captured import Clip, played
from avp.sim.room import TAKEOFF_SPOTS
from avp.sim.routes import TAKEOFF_CLEARANCE, TAKEOFF_TIME, anywhere

_GAP = 0.2  # m between two people's outermost joints: flesh, hands, and what moves between two checks
_CHECK_PERIOD = 0.1  # s
_TURN_ROUND = 0.5  # s in which a clip slows to its end, since nobody reverses at once
_SHORTEST_CUT = 1.0  # s
_SHRINK = 0.85  # of a cut's length, after each that found no place
_CUTS, _PLACES, _FRESH_STARTS = 40, 30, 10  # tries: for one part, for one cut, and for the whole crowd
_INSTANT = 0.02  # s over which velocity is measured


@dataclass(frozen=True, eq=False)
class _Part:
    """A cut from a clip, played forwards and backwards in turn."""

    name: str
    joints: np.ndarray  # (frames, people, 17, 3) m
    fps: float

    def position(self, time: np.ndarray) -> np.ndarray:
        """How many frames have played. The first pass starts at full speed."""
        length = max(len(self.joints) - 1, 1) / self.fps
        ease = min(_TURN_ROUND, length)
        passes, into = np.divmod(time + ease, length + ease)
        starting, stopping = np.minimum(into, ease), np.maximum(into - length, 0.0)
        covered = into - starting + (starting**2 - stopping**2) / (2 * ease)
        return (passes * length + covered) * self.fps

    def discs(self, times: np.ndarray) -> np.ndarray:
        """(times, people, 3): x, y and radius of the floor that each person covers."""
        centres = pelvis(self.joints)[..., :2]
        radii = np.linalg.norm(self.joints[..., :2] - centres[..., None, :], axis=-1).max(axis=-1)
        return played(np.dstack([centres, radii]), self.position(times))


class Crowd:
    """For `seconds`, clips' people stay apart, with every joint within `radius` of the origin, horizontally.

    People who were captured together stay together.
    """

    def __init__(
        self,
        clips: Mapping[str, Clip],
        people: int,
        seconds: float,
        radius: float,
        seed: int,
        takeoff: bool = False,
    ) -> None:
        """With `takeoff`, they keep away from the drones' spots at first."""
        random = np.random.default_rng(seed)
        times = np.arange(0.0, seconds + _CHECK_PERIOD, _CHECK_PERIOD)
        spots = np.tile(np.array(TAKEOFF_SPOTS)[: None if takeoff else 0], (len(times), 1, 1))
        spots[..., 2] = np.where(times < TAKEOFF_TIME, TAKEOFF_CLEARANCE - 2 * _GAP, -np.inf)[:, None]
        for _ in range(_FRESH_STARTS):
            self._parts: list[_Part] = []
            taken = spots
            while (missing := people - len(self.clips)) and (
                part := _fit(clips, missing, times, taken, radius, random)
            ):
                self._parts.append(part)
                taken = np.hstack([taken, part.discs(times)])
            if not missing:
                return
        raise InputError(
            f"{people} people from these clips do not fit, apart, in {2 * radius:.1f} m across. "
            "Ask for fewer people, or add clips that keep to one spot."
        )

    @property
    def clips(self) -> list[str]:
        """Each person's clip."""
        return [part.name for part in self._parts for _ in range(part.joints.shape[1])]

    def at(self, time: float) -> Skeletons:
        joints = self._pose(time)
        return Skeletons.exact(
            time, joints, (pelvis(self._pose(time + _INSTANT)) - pelvis(joints)) / _INSTANT
        )

    def _pose(self, time: float) -> np.ndarray:
        poses = [played(part.joints, part.position(np.array(time))) for part in self._parts]
        return np.concatenate([np.zeros((0, JOINT_COUNT, 3)), *poses])


def _fit(
    clips: Mapping[str, Clip],
    most_people: int,
    times: np.ndarray,
    taken: np.ndarray,
    radius: float,
    random: np.random.Generator,
) -> _Part | None:
    """A part that keeps off the `taken` discs. Cuts get shorter, and so cover less floor, until one does."""
    names = list(clips)
    for attempt in range(_CUTS):
        name = names[random.integers(len(names))]
        part = _cut(name, clips[name], most_people, times[-1], _SHRINK**attempt, random)
        discs = part.discs(times)
        for _ in range(_PLACES):
            place = np.append(anywhere(random, radius), 0.0)
            if _is_clear(discs + place, taken, radius):
                return replace(part, joints=part.joints + place)
    return None


def _cut(
    name: str, clip: Clip, most_people: int, seconds: float, share: float, random: np.random.Generator
) -> _Part:
    """`share` of what `seconds` could use, from anywhere in the clip, centred and turned at random."""
    usable = min(len(clip.joints), (seconds + _TURN_ROUND) * clip.fps + 1)
    count = min(len(clip.joints), int(np.ceil(max(share * usable, _SHORTEST_CUT * clip.fps))))
    first = random.integers(len(clip.joints) - count + 1)
    joints = clip.joints[first : first + count, :most_people]
    places = pelvis(joints)
    middle = (places.min(axis=(0, 1)) + places.max(axis=(0, 1))) / 2 * [1, 1, 0]
    turn = Rotation.from_rotvec([0.0, 0.0, random.uniform(-np.pi, np.pi)]).as_matrix()
    return _Part(name, (joints - middle) @ turn.T, clip.fps)


def _is_clear(discs: np.ndarray, taken: np.ndarray, radius: float) -> bool:
    if (np.hypot(discs[..., 0], discs[..., 1]) + discs[..., 2] > radius).any():
        return False
    ours, theirs = discs[:, :, None], taken[:, None]
    apart = np.hypot(ours[..., 0] - theirs[..., 0], ours[..., 1] - theirs[..., 1])
    return bool((apart >= ours[..., 2] + theirs[..., 2] + _GAP).all())
