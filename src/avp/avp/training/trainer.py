"""What a method gives the training loop, and what it gets."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, Protocol, TypeVar

import numpy as np
from pydantic import BaseModel

from avp.viewpoint.chooser import Views

if TYPE_CHECKING:
    import torch

SceneKind = TypeVar("SceneKind")


@dataclass(frozen=True)
class Setup(Generic[SceneKind]):
    scenes: Sequence[SceneKind]  # the training share only
    seed: int
    device: torch.device
    settings: Any  # an instance of the trainer's `Settings`
    fine_tuning: bool = False  # trained weights will be loaded into the network before the first step


@dataclass(frozen=True)
class Exam:
    """How a method for fixed cameras is validated and reported on. Lower is better."""

    fusion: str
    measure: Literal["error_mm", "total_mm", "hip_aligned_mm"]  # of `Score` and `PapersError`
    views: tuple[Views, ...]  # the mean over these picks the best checkpoint
    mm_a_view: float = 0.0  # what a view costs in that choice, or "auto" would be best if it never stopped
    one_target: bool = False


class Trainer(Protocol):
    """The loop seeds torch before it builds a trainer, and before each step."""

    #: Frozen, with a default for every field. `avp train --set` fills it in, and the policy file keeps it.
    Settings: ClassVar[type[BaseModel]]
    #: Already on the device. `forward` is what is exported; the file keeps the rest of the weights too.
    network: torch.nn.Module
    optimizer: torch.optim.Optimizer
    outputs: Sequence[str]  # the names of what `forward` returns
    default_steps: int

    def __init__(self, setup: Setup) -> None: ...

    def examples(self) -> Sequence[Mapping[str, np.ndarray]]:
        """Inputs of `forward`, by name and in order. An axis whose length differs among them is left free.

        The first is traced, so its free axes must be longer than 1. The export is checked on all.
        """

    def step(self, index: int, steps: int) -> Mapping[str, float]:
        """One update, of a few seconds at most, whose randomness follows from (seed, index). Gives curves."""

    def state(self) -> Mapping[str, np.ndarray]:
        """What a checkpoint must keep besides the network and the optimizer: numbers only."""

    def restore(self, state: Mapping[str, np.ndarray]) -> None: ...

    def close(self) -> None: ...


class RigTrainer(Trainer, Protocol):
    exam: Exam
