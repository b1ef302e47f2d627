"""A request to train, and its result. Importing this needs no torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal


@dataclass(frozen=True)
class Job:
    method: str
    data: Sequence[Path]  # prepared folders, recordings or bags; none for simulated flights
    output: Path
    start_from: str | None = None  # a shipped policy's name or a policy file, to fine-tune
    steps: int | None = None  # None for the method's own number
    seed: int = 0
    device: str = "auto"  # or cpu, or cuda
    settings: Mapping[str, Any] = field(default_factory=dict)  # the method's own; values may be text


@dataclass(frozen=True)
class Progress:
    stage: Literal["preparing", "training", "reporting"]
    done: float
    total: float
    error_mm: float | None = None  # on the validation data, when last measured
    note: str = ""  # what is being done, where the stage has several parts


@dataclass(frozen=True)
class Row:
    """One policy at one number of views, on the held-out data."""

    policy: str  # before, after or greedy
    views: int | str  # asked for: a number, or "auto". In flight, the number of drones
    mean_views: float
    error_mm: float


@dataclass(frozen=True)
class Result:
    policy: Path
    card: Path
    steps: int
    best_step: int
    seconds: float  # over all sittings
    rows: list[Row]
    #: The means of `rows`. Before is of the policy that was fine-tuned, or else of the untrained network.
    before_mm: float
    after_mm: float
    greedy_mm: float
    against: Literal["labels", "all-view consensus", "replayed motion"]
    summary: str  # for people: the table, what it was measured on, and the verdict


class Cancelled(Exception):
    """The caller asked to stop. The same job goes on from its checkpoint."""
