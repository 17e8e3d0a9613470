"""Interval arithmetic: the range of a function, given the ranges of its operands."""

import math
from typing import Any

import numpy as np

from skevo.formulas.formula import Formula
from skevo.kernels.arrays import Doubles
from skevo.kernels.jit import helper, kernel
from skevo.trees.steps import Steps, to_steps
from skevo.trees.symbols import ARITY, CONSTANT, FIRST_INPUT, IS_WAVE, SIN, unprotected_value

# The two ends are NaN if the value is undefined or infinite anywhere between its operands' ends.
Interval = tuple[float, float]


@helper
def image(symbol: int, left: Interval, right: Interval) -> Interval:
    """Find a built-in function's range. For one of one argument, `right` is not read.

    Between its operands' ends and 0 a function is monotonic, so its extremes lie at those points.
    """
    low, high, total = math.inf, -math.inf, left[0] + right[0]  # A NaN carries over to the total.
    firsts, seconds = _landmarks(left), _landmarks(right)
    for first in range(3 if left[0] < left[1] else 1):
        for second in range(3 if ARITY[symbol] == 2 and right[0] < right[1] else 1):
            value = unprotected_value(symbol, firsts[first], seconds[second])
            low, high, total = min(low, value), max(high, value), total + value
    if not abs(total) < math.inf:
        return math.nan, math.nan
    if IS_WAVE[symbol]:
        peak = _peak(symbol)
        return -1.0 if _passes(left, peak + math.pi) else low, 1.0 if _passes(left, peak) else high
    return low, high


@helper
def directions(symbol: int, operand: int, left: Interval, right: Interval) -> tuple[bool, bool]:
    """Tell whether a built-in function may rise, and whether it may fall, as one operand rises."""
    if IS_WAVE[symbol] and (_passes(left, _peak(symbol)) or _passes(left, _peak(symbol) + math.pi)):
        return True, True
    moving, rises, falls = _landmarks(right if operand else left), False, False
    for other in _landmarks(left if operand else right):
        before = math.nan
        for own in moving:
            value = unprotected_value(symbol, other if operand else own, own if operand else other)
            rises, falls, before = rises or value > before, falls or value < before, value
    return rises, falls


@helper
def _peak(wave: int) -> float:
    return math.pi / 2 if wave == SIN else 0.0


@helper
def _landmarks(interval: Interval) -> tuple[Any, Any, Any]:
    low, high = interval
    return low, low if low > 0 else high if high < 0 else low - low, high


@helper
def _passes(angles: Interval, angle: float) -> bool:
    """Tell whether some angles include one, or any whole number of turns from it."""
    return np.floor((angles[0] - angle) / math.tau) < np.floor((angles[1] - angle) / math.tau)


def formula_range(formula: Formula, box: Doubles) -> Doubles:
    """Bound a formula in float64, where `box` has a row with the two ends of each variable."""
    return ranges(to_steps(formula.written_out()), box[None])[0]


def ranges(steps: Steps, boxes: Doubles) -> Doubles:
    """Give the two ends of a formula's range over each box."""
    ends = np.empty((len(boxes), 2))
    _bound(steps, np.array(boxes, float, order="C"), np.empty((len(steps), 2)), ends)
    return ends


@kernel
def _bound(steps: Steps, boxes: Doubles, known: Doubles, ends: Doubles) -> None:
    for box in range(len(boxes)):
        low = high = 0.0
        for index in range(len(steps)):
            step = steps[index]
            symbol, left, right = step["symbol"], step["left"], step["right"]
            if symbol < CONSTANT:
                first, second = (known[left, 0], known[left, 1]), (known[right, 0], known[right, 1])
                low, high = image(symbol, first, second)
            elif symbol == CONSTANT:
                low = high = steps[index]["value"]
            else:
                low, high = boxes[box, symbol - FIRST_INPUT, 0], boxes[box, symbol - FIRST_INPUT, 1]
            known[index, 0], known[index, 1] = low, high
        ends[box, 0], ends[box, 1] = low, high
