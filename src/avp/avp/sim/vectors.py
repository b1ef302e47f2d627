"""Small vector helpers for posing people. World and body axes are x forward, y left, z up."""

import numpy as np

FORWARD, LEFT, UP = np.eye(3)


def unit(vectors: np.ndarray) -> np.ndarray:
    """(..., 3) vectors at length one; zero stays zero."""
    return vectors / np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True) + 1e-18)


def across(vectors: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """The part of (..., 3) vectors that is at right angles to unit `axes`."""
    return vectors - (vectors * axes).sum(axis=-1, keepdims=True) * axes


def frame(up: np.ndarray, left: np.ndarray) -> np.ndarray:
    """(..., 3, 3) rotations whose z axis is along `up` and whose y axis is as near to `left` as can be."""
    z = unit(up)
    y = unit(across(left, z))
    return np.stack(np.broadcast_arrays(np.cross(y, z), y, z), axis=-1)


def smoothstep(share: float) -> float:
    """Ease from 0 to 1 as `share` goes from 0 to 1."""
    share = min(max(share, 0.0), 1.0)
    return share * share * (3 - 2 * share)
