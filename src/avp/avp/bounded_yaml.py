"""YAML from users, refused quickly where reading it would take without end."""

from typing import Any, Literal

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent, ScalarEvent

from avp.errors import InputError

MAX_YAML_CHARACTERS = 2**20
_MAX_VALUES = 20_000  # with aliases written out; a camchain has 70 for each camera
_MAX_DEPTH = 32


def load_yaml(text: str | bytes, kind: Literal["base", "safe"]) -> Any:
    """`base` leaves every scalar a string and ignores tags; `safe` gives YAML 1.2's types.

    Unlike PyYAML, this reads 1e-3 as a number, as ROS does, and refuses a key that is given twice.
    """
    if len(text) > MAX_YAML_CHARACTERS:
        raise InputError("A YAML file may have 1 MB at most.")
    try:
        _check_expansion(text)
        return YAML(typ=kind, pure=True).load(text)
    except InputError:
        raise
    # The parser lets out all of these, as for `!!int x`, the date 2024-13-01, or `%YAML 1.3`.
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError, AttributeError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f" in line {mark.line + 1}" if mark else ""
        hint = " It holds a no-break space, as pasted text may." if "\\xa0" in ascii(text) else ""
        raise InputError(f"Not valid YAML{place}: {getattr(error, 'problem', error)}.{hint}") from error


def _check_expansion(text: str | bytes) -> None:
    """Count the values that aliases stand for, without building them."""
    total = 0
    sizes: dict[str | None, int] = {}  # by anchor
    opened: list[tuple[str | None, int]] = []  # each open collection's anchor, and the total before it
    for event in YAML(typ="base", pure=True).parse(text):
        if isinstance(event, CollectionStartEvent):
            opened.append((event.anchor, total))
            sizes[event.anchor] = _MAX_VALUES  # until it ends, an alias of it would contain itself
            total += 1
        elif isinstance(event, CollectionEndEvent):
            anchor, before = opened.pop()
            sizes[anchor] = total - before
        elif isinstance(event, ScalarEvent):
            sizes[event.anchor] = 1 + len(event.value) // 100  # a long text counts as many
            total += sizes[event.anchor]
        elif isinstance(event, AliasEvent):
            total += sizes.get(event.anchor, 1)
        if total > _MAX_VALUES:
            raise InputError(f"With its aliases written out, it has more than {_MAX_VALUES} values.")
        if len(opened) > _MAX_DEPTH:
            raise InputError(f"It is nested more than {_MAX_DEPTH} deep.")
