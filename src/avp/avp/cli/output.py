"""What every command shares: `--json`, progress, and errors as messages.

Only the result goes to standard output. Everything else goes to standard error.
"""

import json
import logging
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import wraps
from typing import Annotated, Any

import typer

from avp.errors import InputError

BAD_INPUT = 2  # exit status
_LOG_PERIOD = 5.0  # s between lines of progress where there is no terminal; keeps a CI log short

JsonOption = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]


def report(result: Mapping[str, Any], text: str, as_json: bool) -> None:
    """Print a command's result, for programs or for people. JSON has no NaN or infinity: they become null."""
    if as_json:
        text = json.dumps(json.loads(json.dumps(result), parse_constant=lambda _: None))
    print(text)


def note(text: str) -> None:
    """Tell the user something that is not the result."""
    print(text, file=sys.stderr, flush=True)


@contextmanager
def progress(description: str, total: float | None) -> Iterator[Callable[..., None]]:
    """Yield `advance(steps=1)`, which moves a bar on a terminal, and elsewhere prints a line now and then."""
    if not sys.stderr.isatty():
        yield _logged_progress(description, total)
        return

    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task(escape(description), total=total)
        yield lambda steps=1: bar.advance(task, steps)


def _logged_progress(description: str, total: float | None) -> Callable[..., None]:
    done, printed = 0.0, time.monotonic()
    note(f"{description}...")

    def advance(steps: float = 1) -> None:
        nonlocal done, printed
        done += steps
        if time.monotonic() - printed >= _LOG_PERIOD:
            printed = time.monotonic()
            note(f"{description}: {done:.0f}" + (f" of {total:.0f}" if total else ""))

    return advance


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(f"{record.levelname.capitalize()}: {record.getMessage()}")


def explaining_errors(command: Callable[..., None]) -> Callable[..., None]:
    """Wrap a command: the library's warnings are shown, and bad input ends it with a message."""

    @wraps(command)
    def run(*args: Any, **kwargs: Any) -> None:
        logger, handler = logging.getLogger("avp"), _Notes()
        logger.addHandler(handler)
        try:
            command(*args, **kwargs)
        except (InputError, OSError) as error:
            note(f"Error: {error}")
            raise typer.Exit(BAD_INPUT) from None
        finally:
            logger.removeHandler(handler)

    return run
