"""The life of a node's process."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NoReturn

import rclpy
from rclpy.executors import Executor, SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from avp.errors import InputError
from avp.ros import dds, domain, stop_order

_LONGEST_WAIT = 0.1  # s; Python handles a signal only between the executor's waits
_DRAIN = 0.3  # s that a node runs on after its turn to stop, to take in the last messages
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)

_signals: list[int] = []  # received so far


class AvpNode(Node):
    """A node that can end its own process, and finish what it is doing when asked to stop."""

    #: Whether the process needs a shared-memory segment with room for images.
    publishes_images = False
    #: What the node claims its ROS domain for, when it runs without a launcher.
    claims: str | None = None
    exit_status: int | None = None

    def now(self) -> float:
        """Seconds on the ROS clock."""
        return self.get_clock().now().nanoseconds / 1e9

    def finish(self, status: int = 0) -> None:
        """End the process, and with it the graph. Any thread may call this."""
        if self.exit_status is None:
            self.exit_status = status

    def on_stop(self) -> None:
        """Called once after a signal to stop. The node keeps spinning until `finish`."""
        self.finish()

    def close(self) -> None:
        """Called last, after an error too, while publishers still work."""


def run(kind: type[AvpNode], executor: type[Executor] = SingleThreadedExecutor) -> NoReturn:
    """Run one node until it finishes. Bad input ends it with one line and exit status 2."""
    _on_stop_signals(_note)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)  # see `NODE_PREFIX`
    if _signals:
        sys.exit(0)
    stop_order.hold()
    try:
        with ExitStack() as cleanup:
            if kind.claims and domain.INHERITED not in os.environ:
                cleanup.enter_context(domain.claim_users_domain(kind.claims).holder)
            dds.configure(kind.publishes_images)
            # rclpy's own handlers would shut the context down, and a robot needs it to land.
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
            cleanup.callback(rclpy.try_shutdown)
            node = kind()  # type: ignore[call-arg]
            cleanup.callback(node.destroy_node)
            spinner = executor()
            cleanup.callback(spinner.shutdown, timeout_sec=1.0)
            cleanup.callback(node.close)
            spinner.add_node(node)
            _spin(node, spinner)
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    finally:
        _on_stop_signals(signal.SIG_IGN)  # Python drops its handlers as it exits, and a signal would kill it
    sys.exit(node.exit_status)


@contextmanager
def interruptible() -> Iterator[None]:
    """For slow start-up work that may be abandoned, such as compiling: a signal ends the node at once."""

    def leave(number: int, frame: object) -> None:
        _note(number, frame)  # in case a library swallows the exit
        sys.exit(0)

    _on_stop_signals(leave)
    try:
        if _signals:
            sys.exit(0)
        yield
    finally:
        _on_stop_signals(_note)


def _note(number: int, _frame: object) -> None:
    _signals.append(number)


def _on_stop_signals(handler: Callable[[int, object], None] | signal.Handlers) -> None:
    for number in _STOP_SIGNALS:
        signal.signal(number, handler)


def _spin(node: AvpNode, executor: Executor) -> None:
    while node.exit_status is None and not (_signals and stop_order.may_stop()):
        executor.spin_once(_LONGEST_WAIT)
    drained = time.monotonic() + (_DRAIN if stop_order.AWAIT in os.environ else 0.0)
    while node.exit_status is None and time.monotonic() < drained:
        executor.spin_once(_LONGEST_WAIT)
    if node.exit_status is None:
        node.on_stop()
    while node.exit_status is None:
        executor.spin_once(_LONGEST_WAIT)
