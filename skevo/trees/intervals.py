"""Interval arithmetic: the range of a function, given the ranges of its operands."""

import math
from typing import Any

import numpy as np

from skevo.formulas.formula import Formula
from skevo.kernels.arrays import Doubles
from skevo.kernels.jit import helper
from skevo.trees.encoding import spelled_out
from skevo.trees.symbols import IS_WAVE, SYMBOLS, unprotected_value

# The two ends are NaN if the value is undefined or infinite anywhere between its operands' ends.
Interval = tuple[Any, Any]


@helper
def image(symbol: int, left: Interval, right: Interval) -> Interval:
    """Find a function's range. For one of one argument, `right` is any single finite value.

    Between its operands' ends and 0 a function is monotonic, so its extremes lie at those points.
    """
    low = high = unprotected_value(symbol, left[0], right[0])
    total = left[0] + right[0]  # It is not finite if any part is not.
    firsts, seconds = _landmarks(left), _landmarks(right)
    for first in range(3 if left[0] < left[1] else 1):
        for second in range(3 if right[0] < right[1] else 1):
            value = unprotected_value(symbol, firsts[first], seconds[second])
            low, high, total = min(low, value), max(high, value), total + value
    if not abs(total) < math.inf:
        return np.float32(np.nan), np.float32(np.nan)
    if IS_WAVE[symbol] and left[0] < left[1]:
        return np.float32(-1), np.float32(1)
    return low, high


@helper
def _landmarks(interval: Interval) -> tuple[Any, Any, Any]:
    low, high = interval
    return low, low if low > 0 else high if high < 0 else low - low, high


@np.errstate(all="ignore")
def formula_range(formula: Formula, box: Doubles) -> Interval:
    """Bound a formula in float64, where `box` has a row with the two ends of each variable."""
    done: list[Interval] = []
    for part in reversed(list(spelled_out(formula).walk())):
        if part.operands:
            left = done.pop()
            right = done.pop() if len(part.operands) == 2 else (0.0, 0.0)
            low, high = image(SYMBOLS[part.operator], left, right)
        else:
            low, high = box[int(part.value)] if part.operator == "variable" else [part.value] * 2
        done.append((np.float64(low), np.float64(high)))
    return done[0]
