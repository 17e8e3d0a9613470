"""Fit a curve's constants so that it keeps its monotonic trends, by a penalty method."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from skevo.formulas.calculus import directional_derivative
from skevo.formulas.curve import Curve
from skevo.formulas.formula import Formula, call, total, variable
from skevo.losses.yardstick import Yardstick
from skevo.symbolic.constraints.admissibility import ranges_of
from skevo.symbolic.constraints.monotonic import Trends
from skevo.symbolic.polishing.curve_fit import THOROUGH, CurveFit
from skevo.tables.rows import TrainingRows

# These are rules of thumb.
# The slope is tested at so many points for each trend.
_POINTS = 200
# A slope of less than the margin, in the target's ranges, is penalised so steeply.
_STEEPNESS_AND_MARGIN = ((3.0, 0.0), (100.0, 1e-6), (1e4, 1e-6), (1e4, 1e-4), (1e4, 1e-2))


def fit_monotonic(
    curve: Curve,
    rows: TrainingRows,
    yardstick: Yardstick,
    trends: Trends,
    holds: Callable[[Formula], bool | None],
) -> Curve | None:
    """Add rows whose residuals are wrong slopes, and weigh them more until the proof `holds`."""
    n, signs = len(rows.X), {at: sign for at, sign in trends.items() if at in curve.form.variables}
    is_point = variable(n)
    speeds = {feature: variable(n + 1 + at) for at, feature in enumerate(signs)}
    slope = directional_derivative(curve.form.written_out(), speeds)
    level = yardstick.constant
    extended, span = _with_points(rows, signs, level.value), float(np.ptp(rows.y))
    for steepness, margin in _STEEPNESS_AND_MARGIN:
        lack = call("max", call("sub", call("mul", margin * span, is_point), slope), 0)
        flat = call("mul", is_point, call("sub", level, curve.form))
        form = total([curve.form, flat, call("mul", steepness, lack)])
        fit = CurveFit(replace(curve, form=form), extended, yardstick)
        curve = curve.at(fit.solve(curve.values, effort=THOROUGH))
        if holds(curve.formula):
            return curve
    return None


def _with_points(rows: TrainingRows, signs: Trends, level: float) -> TrainingRows:
    """Append points of the box, many on its faces. New features mark them and give speeds."""
    low, high = ranges_of(rows).T
    n, count = len(low), _POINTS * len(signs)
    shares = np.clip(np.random.default_rng(0).uniform(-0.1, 1.1, (count, n)), 1e-9, 1)
    speeds = np.diag([sign * (high - low)[feature] for feature, sign in signs.items()])
    points = np.vstack(
        [(low + shares * (high - low)).T, np.ones(count), np.repeat(speeds, _POINTS, 1)]
    )
    X = np.hstack([np.pad(rows.X, ((0, 1 + len(signs)), (0, 0))), points])
    y, weight = np.append(rows.y, [level] * count), np.append(rows.weight, [1.0] * count)
    return replace(rows, X=X, y=y, weight=weight)
