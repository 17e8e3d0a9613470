"""The loss object that screening, constant fitting, model selection and NEAT share.

Every fit is by weighted least squares. Any other loss is minimised by iteratively reweighted
least squares, with weights that follow from the loss's own formula.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np

from skevo.formulas.calculus import ONE, derivative
from skevo.formulas.evaluation import to_function
from skevo.formulas.formula import Formula, call, variable
from skevo.kernels.arrays import Doubles

# A residual is weighted as if it were at least this share of the typical one, because a loss with
# a corner at 0 would give an exact row infinite weight. The value is a rule of thumb.
SMALLEST_RESIDUAL = 0.02
# Under a loss with a corner, screening sees no residual larger than so many times the median one.
_WINSOR_LIMIT = 3.5

RESIDUAL = variable(0)

_Compiled = list[tuple[Any, Doubles]]  # Each formula is a function, with its numbers.
# These cached properties hold generated functions, which are made again after unpickling.
_NOT_PICKLED = ("_compiled", "_row_loss")


class Loss(ABC):
    """A row's loss, as a formula of its residual. It is 0 at 0, and rises on both sides.

    A model's sum of terms is fitted to the `response`, which is the target or its logarithm. The
    residual is what that sum leaves, in spreads of the response, so units do not matter.
    """

    degree: float  # Near 0 it is this power of the residual: 2 if smooth, and 1 at a corner.
    is_logged: bool = False  # If so, the prediction is the exponential of the sum.
    has_known_noise: bool = False  # If so, it is a deviance, with no variance to be inferred.
    is_for_labels: bool = False  # Labels show no law, and need no floor and no interval.
    null_deviance: float = 0.0  # This is its mean under the best constant.

    @property
    @abstractmethod
    def formula(self) -> Formula:
        """The loss as a formula of the residual, and then of any `row_values`."""

    @abstractmethod
    def scale_of(self, y: Doubles, weight: Doubles) -> tuple[float, float]:
        """Find the constant response with the least loss, and the spread that is the unit."""

    @abstractmethod
    def in_units(self, unexplained: float, spread: float) -> float:
        """Turn the result of `unexplained` into the mean loss in the user's units."""

    @abstractmethod
    def of_predictions(self, spread: float) -> Formula:
        """Write the same loss as a formula of the target and the prediction."""

    def for_target(self, y: Doubles, weight: Doubles) -> "Loss":
        """Adapt the loss to a target, or raise a ValueError if they do not suit each other."""
        return self

    def with_spread(self, spread: float) -> "Loss":
        """Read residuals in this unit, such as that of an earlier fit."""
        return self

    @property
    def for_search(self) -> "Loss":
        """What the tree search minimises in place of this loss."""
        return self

    @property
    def for_laws(self) -> "Loss":
        """What the search for laws minimises, on any function of the target."""
        return self

    @property
    def on_logarithms(self) -> "Loss | None":
        """A loss with a logarithmic link whose best prediction is the same, if one is known."""
        return None

    def response(self, y: Doubles) -> Doubles:
        return y

    def row_values(self, y: Any) -> list[Doubles]:
        """Give whatever else `formula` needs to know of each row."""
        return []

    @cached_property
    def is_least_squares(self) -> bool:
        """Whether the loss is the square, which needs no reweighting."""
        return self.formula == call("square", RESIDUAL)

    @cached_property
    def slope_formula(self) -> Formula:
        """Half the loss's derivative by the residual, which for a square is the residual itself."""
        return call("mul", 0.5, derivative(self.formula, 0))

    @cached_property
    def working_formulas(self) -> tuple[Formula, Formula]:
        """A weight and a share of the residual, whose weighted square has the loss's slope."""
        return call("max", call("div", self.slope_formula, RESIDUAL), 0), ONE

    def residuals(self, y: Doubles, predictions: Doubles, spread: float) -> Doubles:
        return (
            self.response(y) - (np.log(predictions) if self.is_logged else predictions)
        ) / spread

    def prediction(self, fitted: Formula) -> Formula:
        """Turn a fit of the response into one of the target."""
        return call("exp", fitted) if self.is_logged else fitted

    def values(self, residuals: Doubles, y: Doubles) -> Doubles:
        """Give each row's loss."""
        return self._evaluate(self._compiled[:1], residuals, y)[0]

    def slopes(self, residuals: Doubles, y: Doubles) -> Doubles:
        return self._evaluate(self._compiled[1:2], residuals, y)[0]

    def unexplained(self, mean_loss: Any) -> Any:
        """Put a mean loss on the scale of a variance, which makes all losses comparable."""
        return np.maximum(mean_loss, 0.0) ** (2 / self.degree)

    @np.errstate(all="ignore")
    def working(
        self, residuals: Doubles, y: Doubles, smallest: float = SMALLEST_RESIDUAL
    ) -> tuple[Doubles, Doubles]:
        """Give the row weights and the residuals on which a step of least squares lowers this loss.

        No residual counts as less than `smallest` times the median one, unless the noise is known.
        """
        sizes = np.abs(residuals)
        floor = 0 if self.has_known_noise else smallest * np.median(sizes, axis=-1, keepdims=True)
        floored = np.copysign(np.maximum(sizes, floor + 1e-20), residuals)
        weights, shares = map(_finite, self._evaluate(self._compiled[2:], floored, y))
        return weights, residuals * shares

    @np.errstate(all="ignore")
    def for_screening(self, residuals: Doubles, y: Doubles) -> tuple[Doubles, Doubles]:
        """Give weights and residuals like `working`, which also suit models far from this one."""
        if self.degree > 1:
            return self.working(residuals, y)
        weights, steps = self.working(residuals, y, _WINSOR_LIMIT)
        limit = np.full_like(residuals, _WINSOR_LIMIT * np.median(np.abs(residuals)))
        even = np.max([weights, *(self.working(each, y)[0] for each in (limit, -limit))], axis=0)
        return even, _finite(steps * weights / even)

    @np.errstate(all="ignore")
    def _evaluate(self, compiled: _Compiled, residuals: Doubles, y: Doubles) -> list[Doubles]:
        variables = [residuals, *self.row_values(y)]
        return [function(variables, numbers) for function, numbers in compiled]

    @cached_property
    def _compiled(self) -> _Compiled:
        formulas = self.formula, self.slope_formula, *self.working_formulas
        return [(to_function(formula), formula.numbers) for formula in formulas]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _NOT_PICKLED}


def _finite(values: Doubles) -> Doubles:
    return np.where(np.isfinite(values), values, 0.0)
