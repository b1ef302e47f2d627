"""The geometry of lines of sight. Arguments broadcast, and NaN stays NaN."""

import numpy as np

_PARALLEL = np.sin(np.radians(1.0)) ** 2  # rays nearer to parallel than this say nothing of depth


def closest_approach(
    eye: np.ndarray, ray: np.ndarray, other_eye: np.ndarray, other_ray: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How far along each of two unit rays, (..., 1), they come closest. NaN if parallel or behind an eye."""
    baseline = other_eye - eye
    cosine, ahead, other_ahead = dot(ray, other_ray), dot(ray, baseline), dot(other_ray, baseline)
    sine_squared = np.where(1 - cosine**2 > _PARALLEL, 1 - cosine**2, np.nan)
    depth = (ahead - cosine * other_ahead) / sine_squared
    other_depth = (cosine * ahead - other_ahead) / sine_squared
    in_front = (depth > 0) & (other_depth > 0)
    return np.where(in_front, depth, np.nan), np.where(in_front, other_depth, np.nan)


def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first * second).sum(axis=-1, keepdims=True)


def outer(vectors: np.ndarray) -> np.ndarray:
    """(..., 3) to (..., 3, 3). For a unit ray, this projects onto it."""
    return vectors[..., :, None] * vectors[..., None, :]


def across(rays: np.ndarray) -> np.ndarray:
    """(..., 3, 3) projections that remove what lies along each unit ray."""
    return np.eye(3) - outer(rays)


def median(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """As `np.nanmedian`, but several times as fast on small arrays, and silent where all are NaN."""
    ordered = np.sort(values, axis=axis)  # NaN comes last
    count = (~np.isnan(values)).sum(axis=axis, keepdims=True)
    lower, upper = (np.take_along_axis(ordered, index, axis) for index in ((count - 1) // 2, count // 2))
    return ((lower + upper) / 2).squeeze(axis)
