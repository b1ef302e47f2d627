"""Numba decorators for the hot loops."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

import numba
from platformdirs import user_cache_path

Function = TypeVar("Function", bound=Callable)

# Only the fast maths that keeps NaN and infinity, which mark missing joints.
_OPTIONS = {"fastmath": {"contract", "nsz", "arcp"}, "error_model": "numpy", "nogil": True}


def helper(function: Function) -> Function:
    """Compile a function that only compiled code calls."""
    return cast(
        Function,
        numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function),
    )


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep its machine code on disk."""
    # Numba files its cache by path, and colcon's links give each source two.
    source = Path(function.__code__.co_filename).resolve()
    function.__code__ = function.__code__.replace(co_filename=str(source))
    usual_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = _cache_folder(source.parent)
    try:
        return cast(Function, numba.njit(cache=True, no_cfunc_wrapper=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = usual_folder


@cache
def _cache_folder(package: Path) -> str:
    """A folder named after the sources. Numba alone would miss a change to a helper in another file."""
    digest = hashlib.sha256(Path(__file__).read_bytes())
    for path in sorted({*package.glob("*.py"), *Path(__file__).with_name("geometry").glob("*.py")}):
        source = path.read_bytes()
        if b"avp.compiled" in source or path.name == "skeleton.py":
            digest.update(source)
    return str(user_cache_path("avp") / "compiled" / digest.hexdigest()[:16])
