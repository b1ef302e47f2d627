"""Runs a graph without launch_ros, which has no build on PyPI."""

import logging
import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager

from avp.ros.arguments import parse_arguments
from avp.ros.domain import Claim, claim_for_launch
from avp.ros.installation import require_ros
from avp.ros.process import NODE_PREFIX, Process, request_plan
from avp.ros.stop_order import STOP_TIMEOUT

_log = logging.getLogger(__name__)

_POLL = 0.1  # s
_STANDARD_ERROR = 2


class Graph:
    """The running nodes. When an essential one or the last robot's exits, the others are stopped."""

    def __init__(self) -> None:
        self._children: dict[str, tuple[subprocess.Popen, Process]] = {}
        self._kill_at = math.inf
        self._status = 0

    def start(self, process: Process, claim: Claim) -> None:
        node = [sys.executable, "-m", "avp.ros.start", process.executable]
        child = subprocess.Popen(
            [
                *NODE_PREFIX,
                *node,
                "--ros-args",
                "-r",
                f"__ns:={process.namespace}",
                *process.ros_arguments,
            ],
            env=os.environ | process.environment | claim.environment,
            pass_fds=[claim.holder.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=_STANDARD_ERROR,
            start_new_session=True,  # the terminal's keys then reach only the launcher
        )
        self._children[process.name] = child, process

    def stop(self) -> None:
        """Ask every node to stop: the robot lands first. Asking again changes nothing."""
        if self._kill_at == math.inf:
            self._kill_at = time.monotonic() + STOP_TIMEOUT
            for child, _ in self._children.values():
                child.terminate()

    def poll(self) -> int | None:
        """None while a node runs; then 0, or the status of the first node that failed."""
        for node, (child, process) in list(self._children.items()):
            if time.monotonic() > self._kill_at:
                child.kill()
            if (status := child.poll()) is None:
                continue
            del self._children[node]
            # SIGTERM kills a node that is stopped while it is still importing.
            failed = status != 0 and not (status == -signal.SIGTERM and self._kill_at < math.inf)
            if failed:
                cause = f"status {status}" if status > 0 else f"signal {-status}"
                _log.error("The %s node ended with %s.", node, cause)
            if failed and (process.essential or process.robot):
                self._status = self._status or (status if status > 0 else 128 - status)
            if process.ends_graph(other for _, other in self._children.values()):
                self.stop()
        return None if self._children else self._status

    def wait(self, timeout: float | None = None) -> int | None:
        """The exit status, or None if a node still runs after `timeout` seconds."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while (status := self.poll()) is None and time.monotonic() < deadline:
            time.sleep(_POLL)
        return status


@contextmanager
def running(name: str, arguments: Mapping[str, str], claim: Claim | None = None) -> Iterator[Graph]:
    """Start a graph, from the main thread. Ctrl-C stops it, and so does leaving the block, which waits.

    It runs in the domain of `claim`, which the caller closes, or else in the user's own.
    """
    parse_arguments(name, arguments)  # a slip of the keyboard need not wait for the planner's imports
    require_ros()
    graph = Graph()
    with ExitStack() as cleanup:
        if claim is None:
            claim = claim_for_launch(name)
            cleanup.enter_context(claim.holder)
        processes = request_plan([sys.executable, "-m", "avp.ros.plan"], name, arguments)
        try:
            for process in processes:
                graph.start(process, claim)
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                cleanup.callback(signal.signal, number, signal.signal(number, lambda *_: graph.stop()))
            yield graph
        finally:
            graph.stop()
            graph.wait()


def launch(name: str, arguments: Mapping[str, str]) -> int:
    """Run a graph to its end, and return its status. Bad arguments or a taken domain raise InputError."""
    with running(name, arguments) as graph:
        return graph.wait() or 0
