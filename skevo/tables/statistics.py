"""Weighted summaries that hold at any magnitude."""

import math

import numpy as np

from skevo.kernels.arrays import Doubles

# A normal distribution's standard deviation is so many median absolute deviations.
_NORMAL_SPREAD_PER_MAD = 1.4826


def mean_and_spread(values: Doubles, weight: Doubles) -> tuple[float, float]:
    """Give the weighted mean and standard deviation, free of overflow."""
    middle = values.min() / 2 + values.max() / 2
    radius = float(values.max() - middle) or 1.0
    unit, share = (values - middle) / radius, weight / weight.sum()
    mean = np.sum(unit * share)
    return float(middle + radius * mean), radius * math.sqrt(np.sum((unit - mean) ** 2 * share))


def weighted_median(values: Doubles, weight: Doubles) -> float:
    """Give the median that repeating each value by its weight would give."""
    if weight.min() == weight.max():
        parted = np.partition(values, len(values) // 2)
        low, high = parted[: (len(values) + 1) // 2].max(), parted[len(values) // 2]
    else:
        order = np.argsort(values)
        below = np.cumsum(weight[order])
        low, high = values[order[np.searchsorted(below / below[-1], [0.5 - 1e-12, 0.5 + 1e-12])]]
    return float(low / 2 + high / 2)


def median_and_spread(values: Doubles, weight: Doubles) -> tuple[float, float]:
    """Give the weighted median, and a standard deviation that outliers do not move."""
    median = weighted_median(values, weight)
    deviation = _NORMAL_SPREAD_PER_MAD * weighted_median(np.abs(values - median), weight)
    return median, deviation or mean_and_spread(values, weight)[1]
