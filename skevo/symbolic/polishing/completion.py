"""Add the terms that are too small for a search in float32 to see, by forward selection."""

from itertools import combinations

import numpy as np

from skevo.formulas.algebra import Idiom, simplify
from skevo.formulas.curve import Curve
from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import Formula, call, number, variable
from skevo.losses.yardstick import Yardstick, excess_errors
from skevo.symbolic.polishing.curve_fit import CurveFit
from skevo.tables.rows import TrainingRows

# These are rules of thumb.
# At most so many terms are added, and each must leave at most this share of what was left.
_MOST_TERMS, _LARGEST_SHARE_LEFT = 4, 0.5
# The terms are these powers of a feature and, if there are at most so many, products of two.
_POWERS, _MOST_PAIRED = (1, 2, 3, 4, -1, -2), 12


@np.errstate(all="ignore")
def complete(formula: Formula, rows: TrainingRows, yardstick: Yardstick, idiom: Idiom) -> Formula:
    """Extend a nearly exact formula by the simple terms that explain its residuals."""
    features = [variable(index) for index in range(len(rows.X))]
    powers = _POWERS if len(features) <= _MOST_PAIRED else _POWERS[:1]
    terms = [number(1), *(call("pow", each, power) for power in powers for each in features)]
    terms += [call("mul", *pair) for pair in combinations(features[:_MOST_PAIRED], 2)]
    columns = np.array([evaluate(term, rows.X) for term in terms])
    columns[~np.isfinite(columns).all(axis=1)] = 0.0
    peaks = np.abs(columns).max(axis=1, keepdims=True) + 1e-300
    columns /= peaks
    for _ in range(_MOST_TERMS):
        fit = CurveFit(Curve.of(formula, idiom.anchors), rows, yardstick)
        values = fit.solve(fit.curve.values)
        formula, residuals = fit.curve.at(values).formula, fit.residuals(values)
        # What the formula's own numbers can explain is taken out of each term first.
        basis = np.linalg.qr(fit.jacobian(values, np.ones_like(rows.y)).T)[0]
        rest = columns - columns @ basis @ basis.T
        squares = np.sum(rest**2, axis=1) + 1e-14 * np.sum(columns**2, axis=1) + 1e-300
        gains = np.nan_to_num((rest @ residuals) ** 2 / squares)
        best = gains.argmax()
        is_exact = excess_errors(formula, rows).max() <= 1
        if is_exact or gains[best] <= (1 - _LARGEST_SHARE_LEFT) * (residuals @ residuals):
            break
        weight = rest[best] @ residuals / squares[best] / peaks[best, 0] * yardstick.spread
        formula = simplify(call("add", formula, call("mul", weight, terms[best])), idiom)
    return formula
