"""A formula's fitted constants, with their standard errors and their units."""

import math
from collections.abc import Collection
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from skevo.formulas.calculus import ONE
from skevo.formulas.curve import Curve, constant
from skevo.formulas.formula import Formula, call
from skevo.formulas.terms import unguarded
from skevo.kernels.arrays import Doubles
from skevo.losses.noise import Noise
from skevo.losses.yardstick import Yardstick
from skevo.symbolic.constraints.units import NO_UNIT, Units
from skevo.symbolic.polishing.curve_fit import CurveFit
from skevo.tables.rows import TrainingRows

# A corner's curvature is averaged over this many typical residuals, times n**(-1/3). For a median
# this triangular kernel is about as wide as the flat one of Hall and Sheather.
_BANDWIDTH = 5.0
_SMALL_STEP = 1e-3


class Constant(NamedTuple):
    name: str
    value: float
    std_error: float  # It is infinite if the data cannot separate the constant from others.
    unit: str  # It is empty if no units were given.


def fitted_curve(formula: Formula, anchors: Collection[Formula] = ()) -> Curve:
    """Free an evolved formula's numbers. A 1 within a term, as in 1/(1 + x), stays fixed."""
    if unguarded(formula) is not formula:
        inner = fitted_curve(formula.operands[0], anchors)
        return replace(inner, form=call(formula.operator, inner.form, formula.operands[1]))
    curve = Curve.of(formula, anchors, lambda value: abs(value) == 1)
    rest, offset = curve.form.operands[:1], curve.form.operands[1:]
    if curve.form.operator in ("add", "sub") and offset == (ONE,):
        form = call(curve.form.operator, *rest, constant(len(curve.values)))
        return Curve(form, np.append(curve.values, 1.0))
    return curve


def list_constants(curve: Curve, errors: Doubles, units: Units | None) -> tuple[Constant, ...]:
    """List the constants in the order of the text, and any fixed numbers that carry a unit."""
    whole = curve.freed() if units else curve
    texts = list(map(units.text, units.of_constants(whole))) if units else [""] * len(whole.values)
    leaves = [int(part.value) for part in whole.form.walk() if part.operator == "variable"]
    spare_names = (name for number in count(1) if (name := f"c{number}") not in curve.names)
    return tuple(
        Constant(
            curve.names[index] if index < len(curve.names) else next(spare_names),
            float(whole.values[index]),
            float(errors[index]) if index < len(errors) else 0.0,
            texts[index],
        )
        for index in dict.fromkeys(~leaf for leaf in leaves if leaf < 0)
        if index < len(errors) or texts[index] != NO_UNIT
    )


@np.errstate(all="ignore")
def standard_errors(
    curve: Curve, rows: TrainingRows, yardstick: Yardstick, noise: Noise, n_measurements: float
) -> Doubles:
    """Give the errors of a fit to so many measurements, of which the rows are a sample."""
    if not len(curve.values) or n_measurements <= len(curve.values):
        return np.full(len(curve.values), math.inf)
    fit = CurveFit(curve, rows, yardstick)
    residuals = fit.residuals(curve.values)
    scatter: Doubles | float
    if yardstick.loss.is_least_squares:
        curvature, scatter = _under_noise(fit, residuals, noise)
    else:
        curvature, scatter = _under_loss(fit, residuals, n_measurements)
    root, is_entangled = fit.uncertainty(curve.values, fit.all, curvature)
    n_spare = n_measurements - root.shape[1]
    if isinstance(scatter, float):
        root = root * math.sqrt(scatter)
    else:  # This is Huber's sandwich.
        filling = fit.triangle(curve.values, fit.all, scatter, residuals)[:-1, :-1]
        root = root @ (filling @ root).T
    errors = np.hypot.reduce(root, axis=1, initial=0.0) * math.sqrt(len(rows.y) / n_spare)
    return np.where(is_entangled, math.inf, errors)


def _under_noise(fit: CurveFit, residuals: Doubles, noise: Noise) -> tuple[Doubles, float]:
    """Give the weights of least squares, and the variance of a row of weight 1."""
    rows, freedom = fit.rows, noise.degrees_of_freedom
    predictions = rows.y - fit.yardstick.spread * residuals
    weight = rows.weight
    if noise.relative:
        normal = replace(noise, degrees_of_freedom=math.inf)
        weight = normal.row_weights(rows.y, predictions, weight)
    squares = weight * residuals**2
    if freedom == math.inf:
        return weight, float(squares.mean())
    # Under heavy tails a row pulls by its residual times its discount, as in any M-estimate.
    discounts = noise.outlier_weights(rows.y, predictions, rows.weight)
    curvatures = discounts * (2 * freedom / (freedom + 1) * discounts - 1)
    # This is Huber's correction for a small sample.
    correction = 1 + len(fit.all) / rows.n_measurements * curvatures.var() / curvatures.mean() ** 2
    return weight, float(np.mean(squares * discounts**2) * (correction / curvatures.mean()) ** 2)


def _under_loss(fit: CurveFit, residuals: Doubles, n: float) -> tuple[Doubles, Doubles]:
    """Give each row's curvature of the loss, and the square of its slope."""
    loss, rows = fit.yardstick.loss, fit.rows
    step = _BANDWIDTH * n ** (-1 / 3) * np.median(np.abs(residuals)) + 1e-14
    step = _SMALL_STEP if loss.has_known_noise else step  # Its residuals are never small.
    above, own, below = (loss.values(residuals + each, rows.y) for each in (step, 0.0, -step))
    curvature = np.nan_to_num((above - 2 * own + below) / (2 * step**2))
    if loss.has_known_noise:
        # The square's expected value also holds where the classes are separable.
        return rows.weight * curvature.clip(0), rows.weight**2 * curvature.clip(0)
    if loss.degree == 1:  # At a cusp, the slope would have no bound.
        residuals = np.copysign(np.maximum(np.abs(residuals), step), residuals)
    # Where a robust loss bends back, all rows share the loss of curvature.
    positive = np.maximum(curvature, 0.0)
    positive *= max(rows.weight @ curvature, 0.0) / (rows.weight @ positive or 1.0)
    slopes = np.nan_to_num(loss.slopes(residuals, rows.y))
    return rows.weight * positive, np.square(rows.weight * slopes)
