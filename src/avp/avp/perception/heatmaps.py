"""Reads a heatmap around the place where a network has regressed its joint."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

WINDOW = np.arange(-3, 4)  # cells; a clear joint's blob has a deviation of about one
CLEAR_PEAK = 0.5  # below this height the regressed point is the better guess


@dataclass(frozen=True, eq=False)
class Peaks:
    """One for each of J joints."""

    points: np.ndarray  # (J, 2), from 0 to 1 across the heatmap
    height: np.ndarray  # (J,) from 0 to 1
    spread: np.ndarray  # (J,) cells along each axis: about 1 for a clear joint, 2 where the map is flat


def find_peaks(points: np.ndarray, logits: np.ndarray) -> Peaks:
    """Move (J, 2) points, from 0 to 1, to the centroids of their blobs in (J, size, size) heatmaps."""
    count, size, _ = logits.shape
    cells = np.rint(points * size).astype(int)[..., None] + WINDOW  # (J, x or y, window)
    x, y = np.clip(cells, 0, size - 1).transpose(1, 0, 2)
    nearby = logits[np.arange(count)[:, None, None], y[:, :, None], x[:, None, :]]
    heat = expit(nearby.astype(float)) + 1e-9
    height = heat.max(axis=(1, 2))
    weights = np.stack([heat.sum(axis=1), heat.sum(axis=2)], axis=1) / heat.sum(axis=(1, 2))[:, None, None]
    centroids = (weights * cells).sum(axis=-1)
    spread = np.sqrt((weights * (cells - centroids[..., None]) ** 2).sum(axis=(1, 2)) / 2)
    return Peaks(np.where(height[:, None] > CLEAR_PEAK, centroids / size, points), height, spread)
