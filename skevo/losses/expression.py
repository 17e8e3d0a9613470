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
from skevo.losses.survey import TINY, NoMinimumError, Survey, survey
from skevo.tables.statistics import mean_and_spread, median_and_spread

# These are rules of thumb.
# Under the logarithm, a target of 0 is fitted as this share of the best constant.
_STAND_IN_FOR_ZERO = 1e-4
# The loss's power is measured at these residuals: near 0, and among outliers.
_NEAR, _FAR = 0.05, 1.0
# A loss that grows more slowly than this power resists outliers.
_ROBUST = 1.5
# A row's least loss is 0 if it is within this share of the constant's mean loss.
_ROUNDING = 1e-10


@dataclass(frozen=True, eq=False)
class ExpressionLoss(Loss):
    """An `expression` of the target and the prediction. `for_target` fills in the other fields.

    A row's response is the prediction that suits it best, which is usually its target. A loss that
    needs positive predictions is fitted on logarithms.
    """

    name: str
    expression: Formula
    found: Survey = Survey(is_positive=False, constant=0.0, optima=None)  # noqa: RUF009
    degree: float = 2.0
    magnitude: float = 1.0  # The kernels see targets in this unit, which float32 can hold.
    spread: float = 1.0
    has_zeros: bool = False  # If so, some response stands in for the logarithm of 0.
    least: float = 0.0  # This is the mean loss if every row has its best prediction,
    unit: float = 1.0  # and this is what the best constant adds to it.

    @property
    def is_logged(self) -> bool:  # type: ignore[override]
        return self.found.is_positive

    @np.errstate(all="ignore")
    def for_target(self, y: Doubles, weight: Doubles) -> Self:
        magnitude = float(np.abs(y).mean()) or 1.0
        try:
            found = survey(self._row_loss, y, weight, mean_and_spread(y, weight)[1] or magnitude)
        except NoMinimumError as error:
            raise ValueError(f"The loss {self.name!r} {error}.") from None
        loss = replace(self, found=found, magnitude=magnitude)
        optima, share = loss._optima(y), weight / weight.sum()
        least = self._row_loss(y, optima)
        if not np.isfinite(least).all():
            where = y[~np.isfinite(least)][0]
            raise ValueError(f"The loss {self.name!r} is undefined where y is {where:.6g}.")
        unit = float(share @ (self._row_loss(y, np.float64(found.constant)) - least))
        mean, spread = mean_and_spread(optima, weight)
        loss = replace(
            loss,
            spread=(math.sqrt(math.log1p((spread / mean) ** 2)) if loss.is_logged else spread) or 1,
            has_zeros=loss.is_logged and optima.min() <= TINY,
            least=float(share @ least) * bool(np.abs(least).max() > _ROUNDING * unit),
            unit=unit if 0 < unit < math.inf else 1.0,
        )
        degree = float(np.clip(round(2 * loss._power(y, _NEAR)) / 2, 1, 4))
        if degree < _ROBUST and not loss.is_logged:
            loss = replace(loss, spread=median_and_spread(optima, weight)[1] or 1.0)
        return replace(loss, degree=degree)

    def with_spread(self, spread: float) -> Self:
        return replace(self, spread=spread)

    @cached_property
    def formula(self) -> Formula:
        y, optimum = variable(1), variable(1 if self._is_own_optimum else 2)
        shift = call("mul", -self.spread, RESIDUAL)
        best = call("mul", self.magnitude, optimum)
        prediction = (
            call("mul", best, call("exp", shift)) if self.is_logged else call("add", best, shift)
        )
        loss = self.expression.substitute([call("mul", self.magnitude, y), prediction])
        scaled = simplify(call("div", loss, self.unit), self._idiom)
        return call("sub", scaled, variable(3)) if self.least else scaled

    @cached_property
    def working_formulas(self) -> tuple[Formula, Formula]:
        """Where the loss curves more than the square through its minimum, take Newton's step."""
        slope = simplify(self.slope_formula, self._idiom)
        secant, curvature = call("div", slope, RESIDUAL), derivative(slope, 0)
        weight = call("max", call("max", secant, curvature), 1e-30)
        return weight, call("div", secant, weight)

    @cached_property
    def for_laws(self) -> Loss:
        """A law leaves little noise, so any loss that treats outliers alike will find it."""
        y = np.array([self.found.constant])
        is_robust = min(self.degree, self._power(y, _FAR)) < _ROBUST
        return ABSOLUTE_ERROR if is_robust else SQUARED_ERROR

    def response(self, y: Doubles) -> Doubles:
        return np.log(self._floored(y)) if self.is_logged else self._optima(y)

    def row_values(self, y: Any) -> list[Doubles]:
        values = [y / self.magnitude]
        if self.least or not self._is_own_optimum:
            values.append(self._floored(y) / self.magnitude)
        if self.least:
            values.append(self._row_loss(y, self._optima(y)) / self.unit)
        return values

    def scale_of(self, y: Doubles, weight: Doubles) -> tuple[float, float]:
        return math.log(self.found.constant) if self.is_logged else self.found.constant, self.spread

    def in_units(self, unexplained: float, spread: float) -> float:
        return float(self.least + self.unit * np.float64(unexplained) ** (self.degree / 2))

    def of_predictions(self, spread: float) -> Formula:
        y, prediction = variable(0), variable(1)
        domain = call("square", call("sqrt", prediction)) if self.is_logged else prediction
        excess = call("sub", self.expression.substitute([y, domain]), self.least)
        return call("div", excess, self.unit)

    @property
    def _is_own_optimum(self) -> bool:
        return self.found.optima is None and not self.has_zeros

    @property
    def _idiom(self) -> Idiom:
        return Idiom(positive={variable(1), variable(2)} if self.is_logged else ())

    def _optima(self, y: Doubles) -> Doubles:
        best = y if self.found.optima is None else np.interp(y, *self.found.optima)
        return np.maximum(best, TINY) if self.is_logged else best

    def _floored(self, y: Doubles) -> Doubles:
        optima, floor = self._optima(y), _STAND_IN_FOR_ZERO * self.found.constant
        return np.where(optima <= TINY, floor, optima) if self.has_zeros else optima

    @np.errstate(all="ignore")
    def _power(self, y: Doubles, residual: float) -> float:
        """Measure the power of the residual that the loss grows as, there. A flat one has 1."""
        residuals = residual * np.array([[1.0], [-1.0], [2.0], [-2.0]])
        y = y[self._optima(y) > TINY] if self.has_zeros else y  # A stand-in is no minimum.
        near, far = self.values(residuals, y[:1000]).reshape(2, 2, -1).sum(axis=1)
        powers = np.log2(far / near)
        return float(np.median(np.where(np.isfinite(powers), powers, 1.0)))

    @np.errstate(all="ignore")
    def _row_loss(self, y: Any, prediction: Any) -> Doubles:
        function, numbers = self._compiled_expression
        return function([y, prediction], numbers)

    @cached_property
    def _compiled_expression(self) -> tuple[Any, Doubles]:
        return to_function(self.expression), self.expression.numbers


@dataclass(frozen=True, eq=False)
class Deviance(ExpressionLoss):
    """The deviance of a distribution of positive mean, which is fitted on logarithms."""

    allows_zero: bool = False

    def for_target(self, y: Doubles, weight: Doubles) -> Self:
        if y.min() < 0 or not (y.any() if self.allows_zero else y.all()):
            needs = (
                "no negative value, and not only zeros"
                if self.allows_zero
                else "only positive values"
            )
            raise ValueError(
                f"loss={self.name!r} needs a target with {needs}; y goes down to {y.min():g}."
            )
        return super().for_target(y, weight)
