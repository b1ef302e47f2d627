"""A policy and a fusion, run over prepared frames as `avp reconstruct --causal` would run them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from avp.fusion.papers.methods import Fusion
from avp.geometry.skeleton import Skeletons
from avp.recordings.prepared.piece import PreparedFrame
from avp.viewpoint.chooser import Chooser, Views
from avp.viewpoint.rig import RigPolicy, Situation


@dataclass(frozen=True)
class Episode:
    estimates: list[Skeletons]  # one for each frame
    taken: list[list[int]]  # in each frame, the indices of the views looked at, in order

    @property
    def mean_views(self) -> float:
        return float(np.mean([len(views) for views in self.taken]))


def run_episode(
    frames: Sequence[PreparedFrame],
    policy: RigPolicy,
    fusion: Fusion,
    views: Views,
    first_camera: int | None = None,
) -> Episode:
    """The policy and the fusion must be new. Labels are not read.

    `first_camera`, modulo the number of cameras, is the first view of all, which the papers draw at random.
    """
    chooser = Chooser(policy if first_camera is None else _StartingAt(first_camera, policy), views)
    episode = Episode([], [])
    for frame in frames:
        episode.taken.append(chooser.look(fusion, frame.views) if frame.views else [])
        episode.estimates.append(fusion.skeletons(frame.stamp))
    return episode


class _StartingAt:
    def __init__(self, camera: int, policy: RigPolicy) -> None:
        self._camera, self._policy, self._started = camera, policy, False

    def choose(self, situation: Situation) -> int | None:
        if self._started:
            return self._policy.choose(situation)
        self._started = True
        return self._camera % len(situation.cameras)
