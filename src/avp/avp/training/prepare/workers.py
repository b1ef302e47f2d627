"""Where jobs run: in a process for each core, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import cv2
from threadpoolctl import threadpool_limits

from avp.errors import InputError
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
    return _cluster(scheduler) if scheduler else _processes(min(len(os.sched_getaffinity(0)), jobs))


def _timed(job: Job) -> tuple[Any, float]:
    estimator = job.networks.estimator() if job.networks else None
    start = time.perf_counter()
    return job.work(estimator), time.perf_counter() - start


@contextmanager
def _processes(count: int) -> Iterator[Workers]:
    context = multiprocessing.get_context("spawn")  # neither OpenGL nor CUDA survives a fork
    lifeline, held = context.Pipe(duplex=False)
    with lifeline, held, ProcessPoolExecutor(count, context, _start_worker, (lifeline,)) as pool:
        try:
            yield Workers(pool, count)
        except BrokenProcessPool as error:
            raise InputError("A worker died, perhaps for lack of memory. Run this again to go on.") from error
        except BaseException:
            held.close()  # do not wait for the jobs under way
            raise


def _start_worker(lifeline: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C
    cv2.setNumThreads(1)
    threadpool_limits(1)
    threading.Thread(target=_end_with, args=(lifeline.recv_bytes,), daemon=True).start()


def _end_with(wait: Callable[[], object]) -> None:
    """The pipe closes when the parent gives up, or is killed."""
    with suppress(EOFError):
        wait()
    os._exit(1)


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError("--scheduler needs Dask: pip install 'avp[cluster]'.") from error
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
