"""The people whom the drones film: numbered scenes, with built-in or captured motion."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from avp.sim.captured import Clip
from avp.sim.clips import read_clips
from avp.sim.flight.setup import check_seconds
from avp.sim.motion import Motion, flight_motion, frozen
from avp.training.simulated import SUBJECTS

HELD_OUT = 100  # scenes with lower numbers have been used for no tuning or training
MOST_PEOPLE = 4


@dataclass(frozen=True, eq=False)
class Scene:
    number: int
    seconds: float  # of flight
    clips: Mapping[str, Clip]  # none for built-in motion

    @property
    def people(self) -> int:
        return 1 + self.number % MOST_PEOPLE

    def motion(self, still: bool) -> Motion:
        motion = flight_motion(self.clips, self.people, self.seconds, self.number)
        return frozen(motion) if still else motion


@dataclass(frozen=True)
class SceneSet:
    scenes: Sequence[Scene]
    source: str  # in words


def flight_scenes(
    first: int, count: int, seconds: float, paths: Sequence[Path], chosen: Sequence[str] | None
) -> SceneSet:
    """Unless clips are chosen, those of the subjects that training saw are left out, if there are others."""
    check_seconds(seconds)
    clips = read_clips(paths, chosen)
    if chosen is None:
        clips = {name: clip for name, clip in clips.items() if not _trained_on(name)} or clips
    held_out = first + count <= HELD_OUT and not any(map(_trained_on, clips))
    moves = (
        f"{len(clips)} clips from {', '.join(path.name for path in paths)}" if clips else "built-in motion"
    )
    scenes = [Scene(number, seconds, clips) for number in range(first, first + count)]
    return SceneSet(scenes, f"{'held out' if held_out else 'not held out'}, with {moves}")


def _trained_on(clip: str) -> bool:
    return clip.split("_")[0].lstrip("0") in SUBJECTS["train"]
