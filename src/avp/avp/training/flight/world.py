"""The worlds in which scout learns to fly: made-up ones, and those that recorded flights met."""

from dataclasses import dataclass, replace

import numpy as np

from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.fence import Fence
from avp.geometry.skeleton import Skeletons, pelvis
from avp.geometry.transforms import look_at
from avp.sim.flight.setup import Setup
from avp.sim.motion import Motion, open_motion
from avp.sim.mount import camera_mount
from avp.sim.room import TAKEOFF_SPOTS
from avp.viewpoint.flight import bearing, direction

_TICK = 0.1  # s between a pilot's steps: twice the usual, which halves their cost
_UNUSUAL = 0.35  # the chance that each of lens, pitch, rate and so on is not the simulator's usual one
_HEAD_COUNTS = (1, 2, 2, 3, 3, 3, 4, 4, 5)
_TEAM_SIZES = (1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3)
_STILL_SHARE, _FIXED_CAMERA_SHARE = 0.12, 0.08
_TAKEOFF = np.arange(0.0, 5.0, 0.5)  # s, at which a start must be clear of people
_START_ROOM = 0.9  # m beyond the clearance, at which a take-off is sure to be allowed
_STARTS_TRIED = 60
_START_MARGIN = 0.3  # m inside the fence


@dataclass(frozen=True, eq=False)
class World:
    """What one recorded flight met."""

    name: str
    motion: Motion  # from 0 to `seconds`, on a floor at z = 0
    seconds: float
    setup: Setup
    simulated: bool = False


@dataclass(frozen=True, eq=False)
class Trial:
    """All of one flight but its policy."""

    motion: Motion
    setup: Setup
    seed: int


def simulated_trial(seed: int) -> Trial:
    """Built-in people, before a camera, a fence and a team that vary as users' do."""
    random, usual = np.random.default_rng([seed, 3]), Setup()

    def vary(value: float, low: float, high: float) -> float:
        return random.uniform(low, high) if random.random() < _UNUSUAL else value

    motion = open_motion(
        "still" if random.random() < _STILL_SHARE else "builtin", int(random.choice(_HEAD_COUNTS)), seed
    )
    starts = TAKEOFF_SPOTS[: random.choice(_TEAM_SIZES)]
    width = round(vary(usual.lens.width, 324, 960))
    lens = Intrinsics.from_field_of_view(width, round(width * vary(0.75, 0.56, 0.8)), vary(1.4, 1.0, 1.8))
    half = np.array([vary(4.0, 3.3, 6.0), vary(4.0, 2.0 if len(starts) == 1 else 3.3, 6.0)])
    fence = Fence(np.append(-half, 0.5), np.append(half, vary(2.5, 1.2, 3.2)))
    corner = 4.5 * direction(random.uniform(-np.pi, np.pi)) + (0, 0, 2.2)
    fixed = Camera("fixed", usual.lens, look_at(corner, np.array([0.0, 0.0, 1.0])))
    sloppiness = vary(1.0, 0.3, 1.5)
    setup = replace(
        usual,
        limits=replace(usual.limits, fence=fence, speed=vary(1.0, 0.5, 1.0)),
        starts=starts,
        lens=lens,
        mount=camera_mount(vary(0.175, 0.0, 0.45)),
        frame_rate=round(vary(usual.frame_rate, 4, 12)),
        position_noise=sloppiness * usual.position_noise,
        angle_noise=sloppiness * usual.angle_noise,
        fixed=[fixed] if random.random() < _FIXED_CAMERA_SHARE else [],
        tick=_TICK,
    )
    return Trial(motion, setup, seed)


@dataclass(frozen=True, eq=False)
class Replay:
    """A stretch of a world's motion. Each seed gives another flight in it."""

    world: World
    start: float  # s
    end: float

    def __call__(self, seed: int) -> Trial:
        random = np.random.default_rng([seed, 3])
        motion = _ToAndFro(self, random.uniform(0, 2 * (self.end - self.start)))
        setup = self.world.setup
        return Trial(motion, replace(setup, starts=_starts(motion, setup, random), tick=_TICK), seed)


@dataclass(frozen=True, eq=False)
class _ToAndFro:
    """Plays a stretch forwards and backwards in turn, so that it lasts as long as any flight."""

    replay: Replay
    lead: float  # s that have played at time 0

    def at(self, time: float) -> Skeletons:
        start, end = self.replay.start, self.replay.end
        passes, into = divmod(time + self.lead, end - start)
        people = self.replay.world.motion.at(end - into if passes % 2 else start + into)
        return replace(people, stamp=time, velocity=-people.velocity if passes % 2 else people.velocity)


def _starts(motion: Motion, setup: Setup, random: np.random.Generator) -> list[tuple[float, float, float]]:
    """A place for each drone with just enough room to take off, or else the most, facing the people."""
    limits = setup.limits
    people = np.concatenate([pelvis(motion.at(time).joints) for time in _TAKEOFF])[:, :2]
    low, high = limits.fence.low[:2], limits.fence.high[:2]
    margin = np.minimum(_START_MARGIN, (high - low) / 2)
    spots = random.uniform(low + margin, high - margin, (_STARTS_TRIED, 2))
    room = np.linalg.norm(spots[:, None] - people, axis=-1).min(axis=1, initial=np.inf) - limits.clearance
    room = np.minimum(room, limits.obstacle_distances(spots))
    middle = people.mean(axis=0) if len(people) else (low + high) / 2
    starts = []
    for _ in setup.starts:
        x, y = spot = spots[np.minimum(room, _START_ROOM).argmax()]
        starts.append((float(x), float(y), float(bearing(middle - spot))))
        room = np.minimum(room, np.linalg.norm(spots - spot, axis=1) - limits.separation)
    return starts
