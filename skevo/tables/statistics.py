"""Weighted summaries that hold at any magnitude."""

import math

import numpy as np

from skevo.kernels.arrays import Doubles

# A normal distribution's standard deviation is so many median absolute deviations.
_NORMAL_SPREAD_PER_MAD = 1.4826
# A value is wild if the gap before it is so many times as wide as the range of the other values.
_WILD_GAP = 10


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


def tame_range(distinct: Doubles) -> tuple[float, float]:
    """Give the range of some rising values, without the wild ones at either end."""
    return -_last_tame(-distinct[::-1]), _last_tame(distinct)


def _last_tame(distinct: Doubles) -> float:
    """Find the last of some rising values before the first wide gap in their upper half."""
    start, middle = (len(distinct) - 1) // 4, max(len(distinct) // 2, 1)
    upper = distinct[middle:] / 2
    is_wide = np.diff(upper) / _WILD_GAP > upper[:-1] - distinct[start] / 2
    return float(distinct[middle + is_wide.argmax()] if is_wide.any() else distinct[-1])


@np.errstate(all="ignore")
def plausible_range(y: Doubles, unexplained: float) -> tuple[float, float]:
    """Widen a target's range by its spread, over the share that a law leaves. Keep 0 as a floor."""
    # One huge target sways these two measures less than a variance, and the second is never 0.
    lower, median, upper = np.quantile(y, [0.25, 0.5, 0.75], method="lower")
    spread = upper - lower + np.sum(np.abs(y - median) / len(y))
    margin = spread / np.clip(unexplained, 1e-12, 1.0)
    low, high = float(y.min() - margin), float(y.max() + margin)
    return max(low, 0.0) if y.min() >= 0 else low, high
