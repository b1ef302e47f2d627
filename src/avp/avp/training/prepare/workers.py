"""Where jobs run: in a process for each core, or on a Dask cluster."""

import time
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any

from avp.errors import InputError
from avp.processes import core_count, process_pool
from avp.training.prepare.plan import Job

_CONNECT_TIMEOUT = 10  # s


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: int  # of jobs that run at once

    def submit(self, job: Job) -> Future[tuple[Any, float]]:
        """The job's result, and the seconds that it took."""
        return self.executor.submit(_timed, job)


def open_workers(scheduler: str | None, jobs: int) -> AbstractContextManager[Workers]:
    return _cluster(scheduler) if scheduler else _processes(min(core_count(), jobs))


def _timed(job: Job) -> tuple[Any, float]:
    estimator = job.networks.estimator() if job.networks else None
    start = time.perf_counter()
    return job.work(estimator), time.perf_counter() - start


@contextmanager
def _processes(count: int) -> Iterator[Workers]:
    with process_pool(count) as pool:
        yield Workers(pool, count)


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError("--scheduler needs Dask. In the clone, run pip install '.[cluster]'.") from error
    try:
        client = Client(address, timeout=_CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach the Dask scheduler at {address}: {error}") from error
    with client:
        count = sum(client.nthreads().values())
        if not count:
            raise InputError(f"The Dask scheduler at {address} has no workers.")
        try:
            yield Workers(client.get_executor(pure=False), count)
        except KilledWorker as error:
            raise InputError(f"A job ended Dask's workers: {error} Run this again to go on.") from error
