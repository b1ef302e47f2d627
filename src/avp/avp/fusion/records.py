"""Structured arrays, which hold the filter's state where compiled code and Python can both read it."""

from typing import Any

import numpy as np

#: One row of a structured array. Numba gives its fields as attributes.
Record = Any


def grown(records: np.ndarray, extra: int) -> np.ndarray:
    """A copy with zeroed rows added."""
    longer = np.zeros(len(records) + extra, records.dtype)
    if len(records):
        longer.view(np.uint8)[: records.nbytes] = records.view(np.uint8)  # NumPy would copy field by field
    return longer
