"""Snap a formula's numbers to simple values, as far as their standard errors allow."""

from collections.abc import Callable

import numpy as np

from skevo.formulas.algebra import Idiom, simplify, with_common_coefficient
from skevo.formulas.curve import Curve
from skevo.formulas.evaluation import evaluate
from skevo.formulas.factoring import shorten
from skevo.formulas.formula import Formula, call, number
from skevo.kernels.arrays import Doubles
from skevo.losses.yardstick import Yardstick
from skevo.symbolic.polishing.curve_fit import CurveFit, Mask
from skevo.tables.rows import TrainingRows

# These are rules of thumb.
# A snap may cost this much deviance, as one of three standard errors would.
_TOLERATED = 9.0
# An exponent or a factor of 1 is snapped only from within this share of its value.
_NEAR = 0.05
_NEAR_ONE = 0.25
# Any other number keeps its best fit, unless three standard errors are within this share of it.
# Only then would it be a coincidence for a measured constant to lie so near a simple one.
_PRECISE = 0.005
_LARGEST_SIMPLE = 100

# A fit that leaves less than this share unexplained is exact, and a snap may raise it to this.
_ROUNDING = 1e-24
# Two brackets are one if their numbers agree to so many digits.
_SHARED_DIGITS = 9


@np.errstate(all="ignore")
def snap_and_simplify(
    formula: Formula,
    rows: TrainingRows,
    yardstick: Yardstick,
    idiom: Idiom,
    length: Callable[[Formula], float],
) -> Formula:
    """Fit, snap and simplify, again and again while that shortens the formula."""
    formula = simplify(_without_idle_abs(formula, rows.X), idiom)
    while True:
        scaled = with_common_coefficient(formula, idiom)  # Equal coefficients then snap to 1.
        curve = snap(CurveFit(Curve.of(scaled, idiom.anchors), rows, yardstick))
        snapped = shorten(curve.formula, idiom, length)
        rounded = [float(f"{value:.{_SHARED_DIGITS}g}") for value in snapped.numbers]
        merged = snapped if idiom.anchors else simplify(snapped.with_numbers(rounded), idiom)
        if min(length(snapped), length(merged)) >= length(formula):
            return snapped
        formula = min(snapped, merged, key=length)


def is_snapped(value: float) -> bool:
    return abs(value) < _LARGEST_SIMPLE and (2 * value % 1 == 0 or abs(value) == np.pi / 2)


def _without_idle_abs(formula: Formula, X: Doubles) -> Formula:
    operands = tuple(_without_idle_abs(operand, X) for operand in formula.operands)
    if formula.operator == "sqrt" and operands[0].operands[1:] == (number(2),):
        if operands[0].operator == "pow":
            return _without_idle_abs(call("abs", operands[0].operands[0]), X)
    elif formula.operator == "abs":
        values = evaluate(operands[0], X)
        if values.min() >= 0 or values.max() <= 0:
            return call("mul", 1 if values.min() >= 0 else -1, *operands)
    return formula._replace(operands=operands)


def snap(fit: CurveFit) -> Curve:
    """Fix one unnamed constant after another, while the fit stays as good."""
    free, numbers = fit.all, fit.solve(fit.curve.values)
    # A median is 2/pi times as efficient as a mean, which its loss does not show.
    tolerated = _TOLERATED * (np.pi / 2 if fit.yardstick.loss.degree == 1 else 1.0)
    while free.any():
        limit = (
            float(fit.unexplained(numbers)) * np.exp(tolerated / fit.rows.n_observations)
            + _ROUNDING
        )
        for place, value in _simple_values(fit, numbers, free, limit, tolerated):
            trial, others = numbers.copy(), free.copy()
            trial[place], others[place] = value, False
            trial = fit.solve(trial, others)
            if fit.unexplained(trial) <= limit:
                numbers, free = trial, others
                break
        else:
            break
    return fit.curve.at(numbers)


def _simple_values(
    fit: CurveFit, numbers: Doubles, free: Mask, noise: float, tolerated: float
) -> list[tuple[int, float]]:
    """List the snaps that a linear estimate finds plausible, those that save most first."""
    options, is_exponent = [], fit.curve.is_exponent
    n_named = len(fit.curve.names)
    root, is_redundant = fit.uncertainty(numbers, free, fit.rows.weight)
    variance = max(noise, 1e-14) * len(fit.rows.y) / fit.rows.n_observations
    reaches = np.hypot.reduce(root, axis=1, initial=0.0) * np.sqrt(tolerated * variance)
    reaches[is_redundant] = np.inf
    for place, value, reach in zip(np.flatnonzero(free), numbers[free], reaches, strict=True):
        half, sign = np.round(2 * value) / 2, np.sign(value)
        is_exact, is_precise = noise < 1e-12, reach < _PRECISE * abs(value)
        simple = {0.0: 0}
        if is_exponent[place]:
            simple.setdefault(np.round(value), 1)
            if abs(half) == 0.5 or is_exact or reach < _NEAR * abs(value):
                simple.setdefault(half, 1)
        if reach == np.inf:  # Another number can do its work.
            simple[1.0] = 1
        if is_exact or reach == np.inf or abs(sign - value) < _NEAR_ONE * abs(value):
            simple.setdefault(sign, 2)
        if is_exact or is_precise:
            simple = {half: 3, sign * np.pi / 2: 4} | simple
        options += [
            (rank, abs(each - value) / reach, int(place), each)
            for each, rank in simple.items()
            if abs(each - value) <= reach and abs(each) < _LARGEST_SIMPLE and place >= n_named
        ]
    return [(place, value) for *_, place, value in sorted(options)]
