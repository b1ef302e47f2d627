"""The error that users see as a message, not as a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something that the user gave, or asked for, cannot be used. The message names the cause."""


def unknown_name(kind: str, name: str, choices: Iterable[str]) -> InputError:
    """An error that lists the valid choices, and suggests the nearest."""
    choices = list(choices)
    nearest = get_close_matches(name, choices, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices)}.")
