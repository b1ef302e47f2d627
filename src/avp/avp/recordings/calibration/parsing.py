"""What every calibration format needs: checked numbers, and errors that say where."""

import json
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import tomli

from avp.errors import InputError
from avp.geometry.transforms import rigid

_LARGEST_NUMBER = 1e12  # far beyond any length or focal length, and its square is still finite
_MISSPELT = 0.8  # likeness from which an unknown key is taken for a slip of the pen


def numbers(value: Any, name: str, count: int | None = None) -> np.ndarray:
    """A flat array, from nested lists of numbers or of their text."""
    with explained(name):
        found = np.array(value, dtype=float).ravel()
    if count not in (None, found.size) or not (np.abs(found) < _LARGEST_NUMBER).all():
        raise InputError(f"{name} must be {count or 'all'} finite numbers, not {found[:20].tolist()}.")
    return found


def rotation(value: Any, name: str) -> np.ndarray:
    """The rotation nearest to a matrix, whose entries a file may have rounded."""
    matrix = numbers(value, name, 9).reshape(3, 3)
    if not np.allclose(matrix @ matrix.T, np.eye(3), atol=1e-3) or np.linalg.det(matrix) < 0:
        raise InputError(f"{name} is not a rotation.")
    left, _, right = np.linalg.svd(matrix)
    return left @ right


def transform(value: Any, name: str, rows: int = 4) -> np.ndarray:
    matrix = numbers(value, name, 4 * rows).reshape(rows, 4)
    if not np.allclose(matrix[3:], (0, 0, 0, 1)):
        raise InputError(f"the last row of {name} is not 0, 0, 0, 1. Is it transposed?")
    return rigid(rotation(matrix[:3, :3], f"the left 3x3 of {name}"), matrix[:3, 3])


def table(value: Any, name: str, optional: Collection[str] = ()) -> Mapping[str, Any]:
    """Keys and values. A misspelt `optional` key is refused, since its default would silently apply."""
    if not isinstance(value, dict):
        raise InputError(f"{name} must hold keys and values.")
    absent = [key for key in optional if key not in value]
    for key in value.keys() - optional:
        if meant := get_close_matches(str(key).lower(), map(str.lower, absent), 1, _MISSPELT):
            right = next(each for each in absent if each.lower() == meant[0])
            raise InputError(f"unknown key {key!r}. Did you mean {right!r}?")
    return value


def unique(pairs: Iterable[tuple[str, Any]], kind: str) -> dict[str, Any]:
    pairs = list(pairs)
    for name, count in Counter(name for name, _ in pairs).items():
        if count > 1:
            raise InputError(f"{count} {kind} are named {name!r}.")
    return dict(pairs)


@contextmanager
def explained(where: str) -> Iterator[None]:
    """Turn whatever a malformed file causes into a message that says where."""
    try:
        yield
    except KeyError as error:
        raise InputError(f"{where}: {error} is missing.") from error
    except OSError as error:
        raise InputError(f"{where}: {error.strerror}.") from error
    except UnicodeError as error:
        raise InputError(f"{where}: it is not UTF-8 text. Save it as UTF-8.") from error
    except (json.JSONDecodeError, tomli.TOMLDecodeError, ParseError) as error:
        raise InputError(f"{where}: its syntax is wrong. {error}") from error
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise InputError(f"{where}: {error}") from error
