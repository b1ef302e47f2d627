"""Reads a heatmap around the place where a network has regressed its joint."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from avp.inference.catalog import HEATMAP_SIDE, HEATMAP_WINDOW

CLEAR_PEAK = 0.5  # below this height the regressed point is the better guess
# Nothing here may jump, or a GPU's rounding, like an image's noise, would move a joint by a whole cell.
CLEAR_PEAK_RANGE = 0.3  # of heights about CLEAR_PEAK, over which the centroid takes over


@dataclass(frozen=True, eq=False)
class Peaks:
    """One for each of J joints."""

    points: np.ndarray  # (J, 2), from 0 to 1 across the heatmap
    height: np.ndarray  # (J,) from 0 to 1
    spread: np.ndarray  # (J,) cells along each axis: about 1 for a clear joint, 2 where the map is flat


def find_peaks(points: np.ndarray, windows: np.ndarray, centres: np.ndarray) -> Peaks:
    """Move (J, 2) points, from 0 to 1, to their blobs' centroids in windows of logits about (J, 2) cells."""
    cells = centres.astype(float)[..., None] + HEATMAP_WINDOW  # (J, x or y, window)
    taper = np.clip(HEATMAP_WINDOW[-1] - np.abs(cells - HEATMAP_SIDE * points[..., None]), 0, 1)
    heat = (expit(windows.astype(float)) + 1e-9) * taper[:, 1, :, None] * taper[:, 0, None, :]
    height = heat.max(axis=(1, 2))
    weights = np.stack([heat.sum(axis=1), heat.sum(axis=2)], axis=1) / heat.sum(axis=(1, 2))[:, None, None]
    centroids = (weights * cells).sum(axis=-1)
    spread = np.sqrt((weights * (cells - centroids[..., None]) ** 2).sum(axis=(1, 2)) / 2)
    trust = np.clip((height[:, None] - CLEAR_PEAK) / CLEAR_PEAK_RANGE + 0.5, 0, 1)
    return Peaks(points + trust * (centroids / HEATMAP_SIDE - points), height, spread)
