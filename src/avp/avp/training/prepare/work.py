"""Run the jobs of the missing pieces: first a timed sample of them, and then the rest."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from avp.recordings.prepared.store import SceneWriter
from avp.training.prepare.plan import Job, PiecePlan
from avp.training.prepare.workers import Workers

#: Takes a stage's description and total steps, and yields `advance(steps)`, which may raise to cancel.
Progress = Callable[[str, float | None], AbstractContextManager[Callable[..., None]]]

_POLL = 0.25  # s between calls of `advance`
_QUEUED = 2  # jobs a worker, so that none waits for us
_SAMPLED_SIZE = 60  # views; an empty stage costs a third of a crowded one, so a few places are needed
_SAMPLED_SHARE = 0.2  # of the jobs, at most, unless that would leave workers idle
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly, and keep in step with no rig's count of cameras


@dataclass(eq=False)
class Gap:
    """A piece that the store lacks, and the results that have come in for it."""

    writer: SceneWriter
    number: int
    plan: PiecePlan
    results: dict[int, Any] = field(default_factory=dict)

    def fill(self, place: int, result: Any) -> None:
        self.results[place] = result
        if len(self.results) == len(self.plan.jobs):
            results = [self.results.pop(each) for each in range(len(self.plan.jobs))]
            self.writer.add(self.number, self.plan.assemble(results))


@dataclass(frozen=True, eq=False)
class _Task:
    gap: Gap
    place: int
    job: Job


def fill(gaps: Sequence[Gap], workers: Workers, progress: Progress, unit: str) -> float:
    """Returns the seconds that it foretold for what was left after the sample."""
    tasks = [_Task(gap, *numbered) for gap in gaps for numbered in enumerate(gap.plan.jobs)]
    # Keypoint files cost a thousandth of an image, so they count only where there are no images.
    costly = [task for task in tasks if task.job.networks] or tasks
    sample = _spread_sample(costly, workers.count)
    runner = _Runner(workers, [*sample, *(task for task in tasks if task not in sample)])
    total = _size(tasks)

    with progress(f"Timing a sample of the {total} {unit}", total) as advance:
        # Other jobs go on meanwhile, so that no worker idles while the sample's slowest one ends.
        runner.run(advance, until=lambda: all(task in runner.seconds for task in sample))
    timed = [task for task in costly if task in runner.seconds]
    rate = sum(runner.seconds[task] for task in timed) / _size(timed)
    left = [task for task in costly if task not in runner.seconds]
    seconds = rate * _size(left) / max(min(workers.count, len(left)), 1)

    rest = total - _size(list(runner.seconds))
    with progress(f"Preparing the rest, in about {spoken(seconds)}", rest) as advance:
        runner.run(advance, until=lambda: len(runner.seconds) == len(tasks))
    return seconds


def spoken(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _size(tasks: Sequence[_Task]) -> int:
    return sum(task.job.size for task in tasks)


def _spread_sample(tasks: Sequence[_Task], workers: int) -> list[_Task]:
    enough = round(_SAMPLED_SIZE * len(tasks) / _size(tasks))
    count = max(workers, min(enough, round(_SAMPLED_SHARE * len(tasks))))
    places = (int((0.5 + number * _GOLDEN) % 1 * len(tasks)) for number in range(count))
    return [tasks[place] for place in dict.fromkeys(places)]


class _Runner:
    """Keeps the workers busy with tasks in their order, so that pieces finish one after another."""

    def __init__(self, workers: Workers, tasks: Sequence[_Task]) -> None:
        self._workers, self._waiting = workers, iter(tasks)
        self._running: dict[Future, _Task] = {}
        self.seconds: dict[_Task, float] = {}  # of those that are done

    def run(self, advance: Callable[..., None], until: Callable[[], bool]) -> None:
        while not until():
            for task in islice(self._waiting, _QUEUED * self._workers.count - len(self._running)):
                self._running[self._workers.submit(task.job)] = task
            done = 0
            for future in wait(self._running, _POLL, FIRST_COMPLETED).done:
                task = self._running.pop(future)
                result, self.seconds[task] = future.result()
                task.gap.fill(task.place, result)
                done += task.job.size
            advance(done)
