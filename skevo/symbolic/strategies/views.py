"""Other forms of the problem in which a law may be shorter, each with its own populations."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from skevo.formulas.calculus import derivative
from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import Formula, call, variable
from skevo.kernels.arrays import Doubles
from skevo.symbolic.constraints.groups import find_groups
from skevo.symbolic.settings import TreeSettings
from skevo.tables.rows import TrainingRows

# In a view's formulas this is what is transformed, and the other variables are the features.
_TARGET = variable(-1)
# Noise may take an angle this far beyond the range of an arcsine.
_OVERSHOOT = 0.1
# The views have these shares of the laws' generations, beside 1 for the best that there is.
_BESIDE_GROUPS, _ANGLES = 0.3, 0.3


@dataclass(frozen=True)
class View:
    """Laws are fitted to `forward` of the target, and `backward` of a law is the prediction."""

    name: str = ""
    forward: Formula = _TARGET
    backward: Formula = _TARGET
    groups: tuple[Formula, ...] = ()  # If there are any, they are the inputs.
    priority: float = 1.0
    is_for_products: bool = False  # If so, only the product law takes it.

    def target(self, rows: TrainingRows) -> Doubles:
        return _apply(self.forward, rows.X, rows.y)

    def slopes(self, rows: TrainingRows) -> Doubles:
        """Give the factor by which the target's errors become those of this view's."""
        return _apply(self._slope, rows.X, rows.y)

    def predictions(self, fitted: Doubles, rows: TrainingRows) -> Doubles:
        return _apply(self.backward, rows.X, fitted)

    def prediction(self, law: Formula) -> Formula:
        return self.backward.replace_leaves(lambda leaf: law if leaf == _TARGET else leaf)

    @cached_property
    def _slope(self) -> Formula:
        return derivative(self.forward, -1)


PLAIN_VIEW = View()


def _apply(formula: Formula, X: Doubles, target: Doubles) -> Doubles:
    return target if formula == _TARGET else evaluate(formula, np.vstack([X, target]))


def views_of(rows: TrainingRows, settings: TreeSettings) -> list[View]:
    """List the plain view, that of groups if the units are known, and that of an angle."""
    units, views = settings.units, [PLAIN_VIEW]
    groups: tuple[Formula, ...] = ()
    has_products = settings.function_set.has("mul", "div")
    if units and has_products and (found := find_groups(rows, units)):
        scale, groups = found[0], tuple(found[1])
        scaled = View(
            " of groups", call("div", _TARGET, scale), call("mul", scale, _TARGET), groups
        )
        views = [View(priority=_BESIDE_GROUPS), scaled]
    has_unit = units and units.of_target is not None and (units.of_target @ units.meanings).any()
    low, high = rows.y.min() + _OVERSHOOT, rows.y.max() - _OVERSHOOT
    if settings.function_set.has("asin") and not has_unit and high > low:
        sine = call("asin", _TARGET)
        if max(-low, high) < math.pi / 2:
            views.append(View(" of a sine", call("sin", _TARGET), sine, groups, _ANGLES, True))
        elif low > 0 and high < math.pi:
            cosine = call("cos", _TARGET), call("sub", math.pi / 2, sine)
            views.append(View(" of a cosine", *cosine, groups, _ANGLES, True))
    return views
