"""Lines of sight and medians, for compiled code. NaN stays NaN."""

import math

import numpy as np

from avp.compiled import helper, kernel
from avp.geometry.small_algebra import Vector, dot, subtract

_PARALLEL = math.sin(math.radians(1.0)) ** 2  # rays nearer to parallel than this say nothing of depth


@helper
def closest_approach(eye: Vector, ray: Vector, other_eye: Vector, other_ray: Vector) -> tuple[float, float]:
    """How far along each of two unit rays they come closest. NaN if parallel or behind an eye."""
    baseline = subtract(other_eye, eye)
    cosine, ahead, other_ahead = dot(ray, other_ray), dot(ray, baseline), dot(other_ray, baseline)
    sine_squared = 1 - cosine**2
    depth = (ahead - cosine * other_ahead) / sine_squared
    other_depth = (cosine * ahead - other_ahead) / sine_squared
    if sine_squared > _PARALLEL and depth > 0 and other_depth > 0:
        return depth, other_depth
    return np.nan, np.nan


@kernel
def median(values: np.ndarray, fewest: int) -> float:
    """Of those that are not NaN, if there are at least `fewest`. It reorders `values`."""
    count = 0
    for index in range(len(values)):
        if not math.isnan(values[index]):
            values[count], values[index] = values[index], values[count]
            count += 1
    if count < fewest:
        return np.nan
    middle = count // 2
    _select(values, count, middle)
    if count % 2:
        return values[middle]
    lower = values[0]
    for index in range(1, middle):
        lower = max(lower, values[index])
    return (lower + values[middle]) / 2


@helper
def _select(values: np.ndarray, count: int, rank: int) -> None:
    """Hoare's selection among the first `count`: nothing larger comes before `rank`, nor smaller after."""
    low, high = 0, count - 1
    while low < high:
        pivot, left, right = values[rank], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                left, right = left + 1, right - 1
        if right < rank:
            low = left
        if rank < left:
            high = right


@helper
def median_and_deviation(values: np.ndarray) -> tuple[float, float]:
    """The median, and the median distance from it. It overwrites `values`."""
    middle = median(values, 1)
    for index in range(len(values)):
        values[index] = abs(values[index] - middle)
    return middle, median(values, 1)


@kernel
def column_medians(rows: np.ndarray) -> np.ndarray:
    medians, column = np.empty(rows.shape[1]), np.empty(len(rows))
    for index in range(len(medians)):
        for row in range(len(rows)):
            column[row] = rows[row, index]
        medians[index] = median(column, 1)
    return medians
