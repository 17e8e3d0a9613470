"""Snap a formula's numbers to simple values, as far as their standard errors allow."""

from collections.abc import Callable

import numpy as np

from skevo.formulas.algebra import Idiom, bracketed, simplify
from skevo.formulas.evaluation import evaluate
from skevo.formulas.factoring import shorten
from skevo.formulas.formula import Formula, call, number
from skevo.kernels.arrays import Doubles
from skevo.symbolic.polishing.curve_fit import CurveFit, Mask
from skevo.symbolic.yardstick import Yardstick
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
def polish(
    formula: Formula,
    rows: TrainingRows,
    yardstick: Yardstick,
    idiom: Idiom,
    length: Callable[[Formula], float],
) -> Formula:
    """Fit, snap and simplify, again and again while that shortens the formula."""
    formula = simplify(_without_idle_abs(formula, rows.X), idiom)
    while True:
        scaled = bracketed(formula, idiom)  # Equal coefficients then snap to 1.
        numbers = _snapped(CurveFit(scaled, rows, yardstick, idiom.anchors))
        snapped = shorten(scaled.with_numbers(numbers), idiom, length)
        rounded = [float(f"{value:.{_SHARED_DIGITS}g}") for value in snapped.numbers]
        merged = snapped if idiom.anchors else simplify(snapped.with_numbers(rounded), idiom)
        if min(length(snapped), length(merged)) >= length(formula):
            return snapped
        formula = min(snapped, merged, key=length)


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


def _snapped(fit: CurveFit) -> Doubles:
    """Fix one number after another, while the fit stays as good."""
    free = fit.free
    numbers = fit.solve(fit.start, free)
    while free.any():
        limit = fit.unexplained(numbers) * np.exp(_TOLERATED / fit.rows.n_observations) + _ROUNDING
        for place, value in _simple_values(fit, numbers, free, limit):
            trial, others = numbers.copy(), free.copy()
            trial[place], others[place] = value, False
            trial = fit.solve(trial, others)
            if fit.unexplained(trial) <= limit:
                numbers, free = trial, others
                break
        else:
            break
    return numbers


def _simple_values(
    fit: CurveFit, numbers: Doubles, free: Mask, noise: float
) -> list[tuple[int, float]]:
    """List the snaps that a linear estimate finds plausible, those that save most first."""
    options = []
    reaches = np.sqrt(_TOLERATED) * _standard_errors(fit, numbers, free, max(noise, 1e-14))
    for place, value, reach in zip(np.flatnonzero(free), numbers[free], reaches, strict=True):
        half, sign = np.round(2 * value) / 2, np.sign(value)
        is_exact, is_precise = noise < 1e-12, reach < _PRECISE * abs(value)
        simple = {0.0: 0}
        if fit.is_exponent[place]:
            simple.setdefault(np.round(value), 1)
            if abs(half) == 0.5 or is_exact or reach < _NEAR * abs(value):
                simple.setdefault(half, 1)
        if is_exact or abs(sign - value) < _NEAR_ONE * abs(value):
            simple.setdefault(sign, 2)
        if is_exact or is_precise:
            simple = {half: 3, sign * np.pi / 2: 4} | simple
        options += [
            (rank, abs(each - value) / reach, int(place), each)
            for each, rank in simple.items()
            if abs(each - value) <= reach and abs(each) < _LARGEST_SIMPLE
        ]
    return [(place, value) for *_, place, value in sorted(options)]


def _standard_errors(fit: CurveFit, numbers: Doubles, free: Mask, noise: float) -> Doubles:
    unit = np.abs(np.where(numbers, numbers, 1.0))[free]
    slopes = fit.jacobian(numbers, free) * unit[:, None] * np.sqrt(fit.rows.weight)
    norms = np.linalg.norm(slopes, axis=1) + 1e-300
    products = (slopes / norms[:, None]) @ (slopes / norms[:, None]).T
    variances = np.abs(np.diag(np.linalg.inv(products + 1e-13 * np.eye(len(norms)))))
    return np.sqrt(variances * noise * len(fit.rows.y) / fit.rows.n_observations) * unit / norms
