"""Active visual perception: robots that move to where they see people best.

The names here are the public API. Each is imported at its first use, so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from avp.api.names import *  # noqa: F403


def __getattr__(name: str) -> Any:
    from importlib.util import find_spec

    # `from avp import compiled` asks here first, and must not wait for the whole API.
    is_module = name.isidentifier() and find_spec(f"avp.{name}")
    if is_module or (name.startswith("_") and name != "__all__"):
        raise AttributeError(f"module 'avp' has no attribute {name!r}")
    return getattr(import_module("avp.api.names"), name)


def __dir__() -> list[str]:
    return __getattr__("__all__")
