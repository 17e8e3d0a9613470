"""Losses that are any formula of `y` and `prediction`, in the user's units."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from skevo.formulas.algebra import Idiom, simplify
from skevo.formulas.calculus import derivative
from skevo.formulas.evaluation import to_function
from skevo.formulas.formula import Formula, call, variable
from skevo.kernels.arrays import Doubles
from skevo.losses.loss import RESIDUAL, Loss
from skevo.losses.residual import ABSOLUTE_ERROR, SQUARED_ERROR
from skevo.losses.survey import TINY, NoMinimumError, RowLoss, Survey, survey
from skevo.tables.statistics import median_and_spread

# These are rules of thumb.
_SMALL_RESIDUAL = 0.05  # The loss's degree is measured here.
_OUTLYING_RESIDUAL = 1.0  # Its growth among outliers is measured here.
_ROBUST = 1.5  # A loss that grows more slowly than this power resists outliers.


@dataclass(frozen=True, eq=False)
class LossText:
    """A loss as the user gave it, which can be used only once it has been measured on a target."""

    name: str
    expression: Formula

    def for_target(self, y: Doubles, weight: Doubles) -> "ExpressionLoss":
        """Make the loss for a target, or raise a ValueError if they do not suit each other."""
        try:
            found = survey(_as_row_loss(self.expression), y, weight)
        except NoMinimumError as error:
            raise ValueError(f"The loss {self.name!r} {error}.") from None
        power = _power(ExpressionLoss(self.expression, found), y, _SMALL_RESIDUAL)
        degree = float(np.clip(round(2 * power) / 2, 1, 4))
        if degree < _ROBUST and not found.minima.is_positive:
            found = found._replace(spread=median_and_spread(found.minima.at(y), weight)[1] or 1.0)
        return ExpressionLoss(self.expression, found, degree)


@dataclass(frozen=True, eq=False)
class PositiveMeanLoss(LossText):
    """The deviance of a distribution of positive mean, which is fitted on logarithms."""

    allows_zero: bool = False

    def for_target(self, y: Doubles, weight: Doubles) -> "ExpressionLoss":
        if y.min() < 0 or not (y.any() if self.allows_zero else y.all()):
            needs = "no negative value, and not only zeros"
            needs = needs if self.allows_zero else "only positive values"
            raise ValueError(
                f"loss={self.name!r} needs a target with {needs}; y goes down to {y.min():g}."
            )
        return super().for_target(y, weight)


@dataclass(frozen=True, eq=False)
class ExpressionLoss(Loss):
    """An `expression` of the target and the prediction, with what its survey `found`.

    A row's response is the prediction that suits it best, which is usually its target. A loss that
    needs positive predictions is fitted on logarithms.
    """

    expression: Formula
    found: Survey
    degree: float = 2.0

    @property
    def is_logged(self) -> bool:  # type: ignore[override]
        return self.found.minima.is_positive

    def with_spread(self, spread: float) -> Self:
        return replace(self, found=self.found._replace(spread=spread))

    @cached_property
    def formula(self) -> Formula:
        y, optimum = variable(1), variable(1 if self._is_own_optimum else 2)
        shift = call("mul", -self.found.spread, RESIDUAL)
        best = call("mul", self.found.magnitude, optimum)
        operation, step = ("mul", call("exp", shift)) if self.is_logged else ("add", shift)
        prediction = call(operation, best, step)
        loss = self.expression.substitute([call("mul", self.found.magnitude, y), prediction])
        scaled = simplify(call("div", loss, self.found.unit), self._idiom)
        return call("sub", scaled, variable(3)) if self.found.least else scaled

    @cached_property
    def working_formulas(self) -> tuple[Formula, Formula]:
        """The weight and share, of Newton's step where the loss curves more than a square does."""
        slope = simplify(self.slope_formula, self._idiom)
        secant, curvature = call("div", slope, RESIDUAL), derivative(slope, 0)
        weight = call("max", call("max", secant, curvature), 1e-30)
        return weight, call("div", secant, weight)

    @cached_property
    def for_laws(self) -> Loss:
        """A plain loss that treats outliers alike, which is enough for a law's little noise."""
        far = _power(self, np.array([self.found.minima.constant]), _OUTLYING_RESIDUAL)
        return ABSOLUTE_ERROR if min(self.degree, far) < _ROBUST else SQUARED_ERROR

    def response(self, y: Doubles) -> Doubles:
        best = self.found.minima.floored(y)
        return np.log(best) if self.is_logged else best

    def row_values(self, y: Any) -> list[Doubles]:
        found = self.found
        values = [y / found.magnitude]
        if found.least or not self._is_own_optimum:
            values.append(found.minima.floored(y) / found.magnitude)
        if found.least:
            values.append(self._row_loss(y, found.minima.at(y)) / found.unit)
        return values

    def scale_of(self, y: Doubles, weight: Doubles) -> tuple[float, float]:
        constant = self.found.minima.constant
        return math.log(constant) if self.is_logged else constant, self.found.spread

    def in_units(self, unexplained: float, spread: float) -> float:
        excess = self.found.unit * np.float64(unexplained) ** (self.degree / 2)
        return float(self.found.least + excess)

    def of_predictions(self, spread: float) -> Formula:
        y, prediction = variable(0), variable(1)
        domain = call("square", call("sqrt", prediction)) if self.is_logged else prediction
        excess = call("sub", self.expression.substitute([y, domain]), self.found.least)
        return call("div", excess, self.found.unit)

    @property
    def _is_own_optimum(self) -> bool:
        return self.found.minima.optima is None and not self.found.minima.has_zeros

    @property
    def _idiom(self) -> Idiom:
        return Idiom(positive={variable(1), variable(2)} if self.is_logged else ())

    @cached_property
    def _row_loss(self) -> RowLoss:
        return _as_row_loss(self.expression)


@np.errstate(all="ignore")
def _power(loss: ExpressionLoss, y: Doubles, residual: float) -> float:
    """Measure the power of the residual that a loss grows as, there. A flat one has 1."""
    residuals, minima = residual * np.array([[1.0], [-1.0], [2.0], [-2.0]]), loss.found.minima
    y = y[minima.at(y) > TINY] if minima.has_zeros else y  # A stand-in is no minimum.
    near, far = loss.values(residuals, y[:1000]).reshape(2, 2, -1).sum(axis=1)
    powers = np.log2(far / near)
    return float(np.median(np.where(np.isfinite(powers), powers, 1.0)))


def _as_row_loss(expression: Formula) -> RowLoss:
    function, numbers = to_function(expression), expression.numbers
    return np.errstate(all="ignore")(lambda y, prediction: function([y, prediction], numbers))
