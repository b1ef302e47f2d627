"""Numbered simulated scenes, rendered and run through the real networks with no images on disk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from avp.fusion.observation import Observation
from avp.geometry.camera import Camera, Intrinsics
from avp.geometry.transforms import look_at
from avp.perception.estimator import PoseEstimator
from avp.recordings.prepared.piece import PreparedFrame
from avp.recordings.prepared.scene import FRAMES_A_PIECE, Description, Scene
from avp.sim.captured import Clip
from avp.sim.dome import Dome, builtin_rig
from avp.sim.dome_scene import DomeScene

Split = Literal["train", "val", "test"]

FPS = 2.0
_VIDEO_FPS, _VIDEO_FRAMES = 30.0, 50
MOST_PEOPLE = 6
IMAGE_SIDE = 640  # px. People are larger than the networks' crops already, and 960 found no more of them
#: CMU's subjects in each split. Validation shares its subjects with training, but not its scenes.
SUBJECTS = {"train": ["9", "14"], "val": ["9", "14"], "test": ["2", "5", "16", "17", "29", "60"]}
#: A seed settles people's looks too, so no two splits share a person.
_FIRST_SEED = {"test": 0, "val": 100_000, "train": 200_000}
_BUILTIN_MOTION_EVERY = 3  # rounds of 1 to 6 people, in training: the clips have no groups and few walks


@dataclass(frozen=True, eq=False)
class SimulatedScene:
    split: Split
    number: int
    clips: Mapping[str, Clip] | None = None  # of the split's subjects; None for built-in motion alone
    rig: Sequence[Camera] | Literal["builtin", "random"] = "builtin"

    @property
    def name(self) -> str:
        rig = self.rig if isinstance(self.rig, str) else "calibrated"
        return f"sim-{self.split}-{rig}-{self.number:04d}"

    def description(self, model: str) -> Description:
        fps, frames = (_VIDEO_FPS, _VIDEO_FRAMES) if self._is_video else (FPS, FRAMES_A_PIECE)
        return Description(
            name=self.name, model=model, fps=fps, frames=frames, simulated=True, split=self.split
        )

    def prepare(self, estimator: PoseEstimator, model: str) -> Scene:
        scene, frames = self._build(), []
        with scene.filming() as render:
            for number in scene.frame_numbers:
                truth, cameras = scene.truth(number), scene.dome.cameras
                found = estimator.estimate_apart([render(camera, truth) for camera in cameras])
                views = [Observation(truth.stamp, *view) for view in zip(cameras, found, strict=True)]
                frames.append(PreparedFrame(truth.stamp, views, truth))
        return Scene.of(self.description(model), frames)

    @property
    def _is_video(self) -> bool:
        """Every third scene on a random rig, so that policies also learn what views are worth at speed."""
        return self.rig == "random" and (self.number + self.number // MOST_PEOPLE) % 3 == 2

    def _build(self) -> DomeScene:
        seed = _FIRST_SEED[self.split] + 2 * self.number + (self.rig == "random")
        rounds, others = divmod(self.number, MOST_PEOPLE)
        builtin_motion = self.split != "test" and rounds % _BUILTIN_MOTION_EVERY == 1
        if isinstance(self.rig, str):
            cameras = (
                builtin_rig() if self.rig == "builtin" else random_rig(seed, 8 if self._is_video else 24)
            )
        else:
            cameras = list(self.rig)
        dome = Dome.around(cameras).resized(IMAGE_SIDE)
        clips = None if builtin_motion else self.clips
        plan = self.description("")
        return DomeScene.build(dome, 1 + others, plan.frames / plan.fps, plan.fps, seed, clips)


def random_rig(seed: int, most: int) -> list[Camera]:
    """Four or more cameras around a stage, as people set them up: unevenly, on tripods or high on walls."""
    random = np.random.default_rng(seed)
    count = round(np.exp(random.uniform(np.log(4), np.log(most))))
    radius, field_of_view = random.uniform(2.7, 4.5), random.uniform(0.95, 1.5)
    heights = np.sort(random.uniform(0.8, 3.4, 2))
    height = random.choice([360, 480])
    cameras = []
    for node in range(count):
        angle = 2 * np.pi * (node + random.uniform(-0.7, 0.7)) / count
        across = radius * random.uniform(1.0, 1.3)
        place = np.array([across * np.cos(angle), across * np.sin(angle), random.uniform(*heights)])
        aim = random.normal([0.0, 0.0, 1.0], [0.4, 0.4, 0.15])
        lens = Intrinsics.from_field_of_view(640, int(height), field_of_view * random.uniform(0.9, 1.1))
        cameras.append(Camera(f"00_{node:02d}", lens, look_at(place, aim)))
    return cameras
