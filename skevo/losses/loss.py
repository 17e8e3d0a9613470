"""The loss object that screening, constant fitting, model selection and NEAT share.

Every fit is by weighted least squares. Any other loss is minimised by iteratively reweighted
least squares, with weights that follow from the loss's own text.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from skevo.formulas.evaluation import to_function
from skevo.formulas.formula import Formula, call, variable
from skevo.formulas.parsing import Parser
from skevo.kernels.arrays import Doubles

# A residual is weighted as if it were at least this share of the typical one, because a loss with
# a corner at 0 would give an exact row infinite weight. The value is a rule of thumb.
SMALLEST_RESIDUAL = 0.02
# The loss's slope is a central difference over this share of the residual, which float32 resolves.
_STEP = 1 / 32
_CONSTANT_ITERATIONS = 20


@dataclass(frozen=True)
class Loss:
    """A row's loss, as a formula of its `residual`: the target minus the prediction.

    Residuals are always measured in spreads of the target, so units do not matter.

    Attributes
    ----------
    text : str
        The formula, in the language of `formula_`. It is 0 at 0, and rises on both sides.
    degree : int
        The power of the target's unit in which the loss is reported: 2 if it is a square near 0,
        and 1 if it has a corner there.
    centre_and_spread : callable
        Gives a typical value of the target, and its spread, from the values and their weights.
    search_text : str, optional
        What the tree search minimises in place of `text`. A loss that is to resist outliers should
        level off here, or beside one huge residual no other gain will seem worth a node.
    """

    text: str
    degree: int
    centre_and_spread: Callable[[Doubles, Doubles], tuple[float, float]]
    search_text: str = ""

    @cached_property
    def formula(self) -> Formula:
        return Parser(["residual"]).parse(self.text)

    @cached_property
    def weight_formula(self) -> Formula:
        """The weight under which a squared residual has this loss's slope."""
        residual = variable(0)
        far, near = (
            self.formula.substitute([call("mul", 1 + step, residual)]) for step in (_STEP, -_STEP)
        )
        slope = call("div", call("sub", far, near), call("mul", 4 * _STEP, residual))
        return call("max", call("div", slope, residual), 0)

    @cached_property
    def is_least_squares(self) -> bool:
        """Whether no reweighting is needed, so that it can be skipped."""
        return self.formula == call("square", variable(0))

    @cached_property
    def for_search(self) -> Self:
        return replace(self, text=self.search_text, search_text="") if self.search_text else self

    def values(self, residuals: Doubles) -> Doubles:
        """Give each row's loss."""
        return self._compiled[0]([residuals], self.formula.numbers)

    def unexplained(self, mean_loss: float) -> float:
        """Put a mean loss on the scale of a variance, which makes all losses comparable."""
        return float(np.float64(mean_loss) ** (2 / self.degree))

    @np.errstate(over="ignore")
    def in_units(self, unexplained: float, spread: float) -> float:
        """Turn the result of `unexplained` into the mean loss in the user's units."""
        return float((np.sqrt(unexplained) * spread) ** self.degree)

    @np.errstate(all="ignore")
    def working_weights(self, residuals: Doubles, smallest: float = SMALLEST_RESIDUAL) -> Doubles:
        """Give the row weights under which a step of least squares lowers this loss.

        No residual counts as less than `smallest` times the median one.
        """
        sizes = np.abs(residuals)
        floored = np.copysign(np.maximum(sizes, smallest * np.median(sizes) + 1e-20), residuals)
        return np.nan_to_num(self._compiled[1]([floored], self.weight_formula.numbers), posinf=0.0)

    def scale_of(self, y: Doubles, weight: Doubles) -> tuple[float, float]:
        """Find the constant with the least loss, and the positive spread that is the unit."""
        centre, spread = self.centre_and_spread(y, weight)
        spread = spread or 1.0
        for _ in range(0 if self.is_least_squares else _CONSTANT_ITERATIONS):
            residuals = (y - centre) / spread
            working = weight * self.working_weights(residuals)
            step = working @ residuals / (working.sum() or 1.0)
            if not weight @ self.values(residuals - step) < weight @ self.values(residuals):
                break
            centre += float(step * spread)
        return centre, spread

    @cached_property
    def _compiled(self) -> tuple[Any, Any]:
        return to_function(self.formula), to_function(self.weight_formula)

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}
