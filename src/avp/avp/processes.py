"""A pool of worker processes that never outlive their parent."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any

import cv2
from threadpoolctl import threadpool_limits

from avp.errors import InputError


def core_count() -> int:
    return len(os.sched_getaffinity(0))


@contextmanager
def process_pool(count: int, start: Callable[[], None] | None = None) -> Iterator[ProcessPoolExecutor]:
    """Each worker keeps to one thread, and calls `start` first. An error in the block ends them at once.

    A script that uses this needs `if __name__ == "__main__":`, since the workers import it.
    """
    context = multiprocessing.get_context("spawn")  # neither OpenGL nor CUDA survives a fork
    lifeline, held = context.Pipe(duplex=False)
    with lifeline, held, _Pool(count, context, _start_worker, (lifeline, start)) as pool:
        try:
            yield pool
        except BrokenProcessPool as error:
            raise InputError("A worker died, perhaps for lack of memory. Run this again.") from error
        except BaseException:
            held.close()
            raise


class _Pool(ProcessPoolExecutor):
    def submit(self, *arguments: Any, **keywords: Any) -> Future:
        # A process that starts now inherits the mask, so Ctrl-C during its imports prints no traceback.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            return super().submit(*arguments, **keywords)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _start_worker(lifeline: Connection, start: Callable[[], None] | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent hears Ctrl-C
    cv2.setNumThreads(1)
    threadpool_limits(1)
    threading.Thread(target=_end_with, args=(lifeline,), daemon=True).start()
    if start:
        start()


def _end_with(lifeline: Connection) -> None:
    """The pipe closes when the parent gives up, or is killed."""
    with suppress(EOFError):
        lifeline.recv_bytes()
    os._exit(1)
