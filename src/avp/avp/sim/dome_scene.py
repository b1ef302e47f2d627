"""People in a dome, on Panoptic's clock: the truth and the images of any frame, with no files."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from avp.errors import InputError
from avp.geometry.camera import Camera
from avp.geometry.skeleton import Skeletons
from avp.recordings.panoptic import PANOPTIC_FPS
from avp.sim.captured import Clip
from avp.sim.crowd import Crowd
from avp.sim.dome import REACH, Dome, moved
from avp.sim.motion import BuiltinMotion, Motion, check_cast
from avp.sim.renderer import Renderer
from avp.sim.routes import Stage

LONGEST = 3600.0  # s
_FPS_RANGE = (0.01, 30.0)  # 30 stands for Panoptic's 29.97
_HAND = 0.3  # m from a captured wrist to the nearest camera: a hand, and some air


@dataclass(frozen=True, eq=False)
class DomeScene:
    dome: Dome
    motion: Motion  # around the origin, not the dome's middle
    frame_numbers: np.ndarray  # of the frames that are kept, counted at 29.97 a second
    seed: int
    clips: Sequence[str]  # each person's; empty for built-in motion

    @classmethod
    def build(
        cls,
        dome: Dome,
        people: int,
        seconds: float,
        fps: float,
        seed: int = 0,
        clips: Mapping[str, Clip] | None = None,
    ) -> DomeScene:
        """People move as `clips` do, or without any as the built-in ones."""
        check_cast(people, seed)
        if not 0 < seconds <= LONGEST:
            raise InputError(f"A scene lasts more than 0 and at most {LONGEST:g} seconds, not {seconds:g}.")
        if not _FPS_RANGE[0] <= fps <= _FPS_RANGE[1]:
            raise InputError(
                f"A dome films {_FPS_RANGE[0]:g} to {_FPS_RANGE[1]:g} frames a second, not {fps:g}."
            )
        step = _FPS_RANGE[1] / fps if fps < round(PANOPTIC_FPS, 2) else 1.0
        numbers = np.round(np.arange(max(round(seconds * fps), 1)) * step).astype(int)
        if clips:
            length = max(seconds, numbers[-1] / PANOPTIC_FPS)
            crowd = Crowd(clips, people, length, dome.stage_radius + REACH - _HAND, seed)
            return cls(dome, crowd, numbers, seed, crowd.clips)
        return cls(dome, BuiltinMotion(people, seed, Stage(dome.stage_radius)), numbers, seed, ())

    def truth(self, frame_number: int) -> Skeletons:
        """In the cameras' world, with ids from 0, as in Panoptic."""
        people = self.motion.at(float(frame_number / PANOPTIC_FPS))
        return replace(people, ids=people.ids - 1, joints=people.joints + self.dome.middle)

    @contextmanager
    def filming(self) -> Iterator[Callable[[Camera, Skeletons], np.ndarray]]:
        """Yield `render(camera, truth)`, for this thread. It is fastest with a frame's cameras in a row."""
        middle = self.dome.middle
        with Renderer(self.seed, room_scale=self.dome.room_scale) as renderer:
            yield lambda camera, people: renderer.render(
                moved(camera, -middle), replace(people, ids=people.ids + 1, joints=people.joints - middle)
            )
