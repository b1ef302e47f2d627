"""Scout's experience: episodes played in worker processes, as rows for regression."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields

import numpy as np

from avp.recordings.prepared.scene import Scene
from avp.training.layers import Layers, run_layers
from avp.training.scout.env import MOST_PEOPLE, STOP, ScoutEnv
from avp.viewpoint.scout import best_view

#: Weights and biases, layer by layer.
GAIN_UNIT = 0.1  # m that one unit of the networks' output stands for

_VIEW_COUNTS = (1, 2, 2, 2, 3, 3, 4, 6)  # of an episode's instants; with the last, scout may stop sooner
_EXPLORATION = 0.1  # the share of random choices, which leave beliefs that scout must learn to mend


@dataclass(frozen=True)
class Experience:
    """Decisions, each with a row for each free camera, and for each of those a row for each person."""

    camera_counts: np.ndarray
    people_counts: np.ndarray
    cameras: np.ndarray
    newcomer_gains: np.ndarray
    pairs: np.ndarray
    pair_gains: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence[Experience]) -> Experience:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.camera_counts)

    def select(self, decisions: np.ndarray) -> Experience:
        cameras = _rows(self.camera_counts, decisions)
        pairs = _rows(self.camera_counts * self.people_counts, decisions)
        return Experience(
            self.camera_counts[decisions],
            self.people_counts[decisions],
            self.cameras[cameras],
            self.newcomer_gains[cameras],
            self.pairs[pairs],
            self.pair_gains[pairs],
        )


def _rows(counts: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Of the chosen groups, in a table whose groups have `counts` rows."""
    chosen = counts[groups]
    return np.repeat(np.cumsum(counts)[groups] - np.cumsum(chosen), chosen) + np.arange(chosen.sum())


def play(env: ScoutEnv, networks: Mapping[str, Layers], price: float, seed: int) -> tuple[Experience, float]:
    """One episode, and its return."""
    random = np.random.default_rng([seed, 1])
    views = int(random.choice(_VIEW_COUNTS))
    observation, info = env.reset(seed=seed, options={"views": views})
    decisions, total, over = [], 0.0, False
    while not over:
        free, people = np.flatnonzero(observation["free"]), observation["people"]
        pairs, cameras, gains = (
            observation["pairs"][free, :people],
            observation["cameras"][free],
            info["gains"][free],
        )
        decisions.append(
            Experience(
                np.array([len(free)]),
                np.array([people]),
                cameras.astype(np.float16),
                gains[:, MOST_PEOPLE],
                pairs.reshape(-1, pairs.shape[-1]).astype(np.float16),
                gains[:, :people].reshape(-1, 2),
            )
        )
        may_stop = views == _VIEW_COUNTS[-1] and observation["taken"]
        expected = predicted_gains(networks, pairs, cameras)
        choice = best_view(expected, (), observation["last"], price if may_stop else -np.inf)
        if random.random() < _EXPLORATION:
            choice = int(random.integers(len(free)))
        observation, reward, over, _, info = env.step(STOP if choice is None else int(free[choice]))
        total += reward
    return Experience.joined(decisions), total


def predicted_gains(networks: Mapping[str, Layers], pairs: np.ndarray, cameras: np.ndarray) -> np.ndarray:
    """`ScoutNetwork.forward` in NumPy, which spares each worker PyTorch's 400 MB."""
    context = np.broadcast_to(cameras[:, None], (*pairs.shape[:2], cameras.shape[1]))
    known = run_layers(networks["known"], np.concatenate([pairs, context], axis=-1)).sum(axis=1)
    return GAIN_UNIT * (known + run_layers(networks["newcomers"], cameras))


_play: Callable[[Mapping[str, Layers], int], tuple[Experience, float]]  # in a worker


def start_worker(scenes: Sequence[Scene], price: float) -> None:
    global _play
    env = ScoutEnv(scenes, price)
    _play = lambda networks, seed: play(env, networks, price, seed)  # noqa: E731


def play_in_worker(networks: Mapping[str, Layers], seed: int) -> tuple[Experience, float]:
    return _play(networks, seed)
