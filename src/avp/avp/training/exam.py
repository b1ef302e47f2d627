"""A policy's error on held-out scenes, with its method's own fusion and measure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from avp.errors import InputError
from avp.fusion.papers.methods import fusion_by_name
from avp.geometry.skeleton import Skeletons, pelvis
from avp.recordings.prepared.piece import PreparedFrame
from avp.recordings.prepared.scene import FRAMES_A_PIECE, Scene
from avp.training.consensus import consensus
from avp.training.evaluation.episodes import Episode, run_episode
from avp.training.evaluation.scoring import measures_of
from avp.training.split import LEAST_FRAMES
from avp.training.trainer import Exam
from avp.viewpoint.chooser import MOST_AUTO_VIEWS, Views
from avp.viewpoint.policies import rig_policy
from avp.viewpoint.policy_file import PolicyFile

_SEQUENCE_SECONDS = 5.0  # the papers' active-sequence
_MOST_FRAMES = 50  # of a sequence, or video would make validation slow


@dataclass(frozen=True)
class Marks:
    """Of one policy at one setting of views, for each sequence."""

    errors_mm: np.ndarray
    views: np.ndarray


@dataclass(frozen=True)
class _Sequence:
    frames: list[PreparedFrame]
    truths: list[Skeletons | None]  # None where a frame is not scored


class HeldOut:
    """At most `most` sequences of the papers' length, spread over the scenes. All policies get the same."""

    def __init__(self, scenes: Sequence[Scene], exam: Exam, most: int) -> None:
        self._exam = exam
        places = [
            (scene, start)
            for scene in scenes
            for start in range(0, len(scene) - LEAST_FRAMES + 1, _length(scene))
        ]
        picks = np.linspace(0, len(places) - 1, min(most, len(places))).round().astype(int)
        picked = [places[pick] for pick in picks]
        runs = [scene.frames(start, start + _length(scene)) for scene, start in picked]

        self.against: Literal["labels", "all-view consensus"] = "labels"
        truths = [[frame.labels for frame in frames] for frames in runs]
        labelled = {scene for (scene, _), each in zip(picked, truths, strict=True) if any(each)}
        if any(scene not in labelled for scene, _ in picked):
            self.against = "all-view consensus"
            truths = [[agreed.people for agreed in consensus(frames)] for frames in runs]

        sequences = [_Sequence(*pair) for pair in zip(runs, map(_with_hips, truths), strict=True)]
        self._sequences = [each for each in sequences if any(each.truths)]
        if not self._sequences:
            raise InputError(
                f"The cameras agree on nobody in the held-out data, such as {scenes[0].description.name}. "
                "Check the calibration with `avp reconstruct`, and cut off any empty end of the recording."
            )

        # With every camera there is nothing to choose, and no error against the consensus, which is of them
        # all: a policy would be picked for never stopping.
        cameras = max(len(frame.views) for each in self._sequences for frame in each.frames)
        may_stop = self.against == "labels" or cameras > MOST_AUTO_VIEWS
        self.views: list[Views] = [
            views for views in exam.views if (may_stop if views == "auto" else views < cameras)
        ]
        self.views = self.views or [max(cameras - 1, 1)]

    def __len__(self) -> int:
        return len(self._sequences)

    def marks(self, policy: str | PolicyFile, views: Views) -> Marks:
        """With one target, a sequence's are the mean over its people: they are not independent samples."""
        means = []
        for seed, sequence in enumerate(self._sequences):
            found = []
            for target, episode in self._episodes(sequence, policy, seed, views):
                scored = [pair for pair in zip(episode.estimates, sequence.truths, strict=True) if pair[1]]
                estimates, truths = zip(*scored, strict=True)
                found.append((measures_of(estimates, truths, target)[self._exam.measure], episode.mean_views))
            means.append(np.mean(found, axis=0))
        return Marks(*np.transpose(means))

    def _episodes(
        self, sequence: _Sequence, policy: str | PolicyFile, seed: int, views: Views
    ) -> Iterator[tuple[int | None, Episode]]:
        """Each target's id, or None for all people at once, and the episode to score them in."""
        episode = None
        for target, place in _targets(sequence) if self._exam.one_target else [(None, None)]:
            agent = rig_policy(policy, seed)
            follow = getattr(agent, "follow", None)
            if follow:
                follow(place)
            if follow or episode is None:  # a policy that takes no target does the same for each
                episode = run_episode(sequence.frames, agent, fusion_by_name(self._exam.fusion), views)
            yield target, episode

    def scores(self, marks: Sequence[Marks]) -> np.ndarray:
        """For each sequence, the error and the cost of the views, in mm."""
        return np.mean([each.errors_mm + self._exam.mm_a_view * each.views for each in marks], axis=0)


def _length(scene: Scene) -> int:
    return int(np.clip(_SEQUENCE_SECONDS * scene.description.fps, FRAMES_A_PIECE, _MOST_FRAMES))


def _with_hips(truths: Sequence[Skeletons | None]) -> list[Skeletons | None]:
    """The papers' measures cannot score a pose without them."""
    return [truth and truth.select(np.isfinite(pelvis(truth.joints)).all(axis=-1)) for truth in truths]


def _targets(sequence: _Sequence) -> list[tuple[int, np.ndarray]]:
    """Everyone who is there at the start: their id, and their place, by which a policy is told of them."""
    first = next(truth for truth in sequence.truths if truth)
    return list(zip(first.ids.tolist(), pelvis(first.joints), strict=True))
