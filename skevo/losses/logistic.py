"""The logistic loss of the classifiers, under which a model's output is the log-odds.

The target is log-odds too. By Laplace's rule of succession, a row among n of its class is taken to
be of that class with the odds n + 1, as in Platt's scaling. That changes a large table's fit by
next to nothing, and gives separable classes, or a class of one row, a finite best model.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from skevo.formulas.formula import Formula, call, variable
from skevo.formulas.parsing import Parser
from skevo.kernels.arrays import Doubles
from skevo.losses.loss import RESIDUAL, Loss

# These were chosen on the development tables.
# The priors on weights treat so many log-odds as they do a numeric target's standard deviation.
_SPREAD = 2.5
# Newton's step is cut to so many log-odds, or a confident mistake would outweigh all other rows.
_LONGEST_STEP = 8.0

_parse = Parser(["score", "chance", "entropy"]).parse
_CHANCE = "1/(1 + exp(-score))"
_SOFTPLUS = "max(score, 0) + log(1 + exp(-abs(score)))"
_DEVIANCE = _parse(f"2*({_SOFTPLUS} - chance*score - entropy)")
_ERROR = _parse(f"chance - {_CHANCE}")
_VARIANCE = _parse("(1 - tanh(score/2)**2)/4")


def as_log_odds(is_in: NDArray[np.bool_], weight: Doubles, n_observations: float) -> Doubles:
    """Turn whether each row is in a class into the target of this loss."""
    n_out, n_in = n_observations * np.bincount(is_in, weight, 2) / weight.sum()
    return np.where(is_in, math.log1p(n_in), -math.log1p(n_out))


@dataclass(frozen=True)
class LogisticLoss(Loss):
    """The binomial deviance of a row. `for_target` fills in the fields."""

    spread: float = _SPREAD
    null_deviance: float = 0.0
    entropy: float = 0.0  # This is the mean log loss that no model can avoid.

    degree = 2
    has_known_noise = is_for_labels = True

    def for_target(self, y: Doubles, weight: Doubles) -> Self:
        residuals = (y - self.scale_of(y, weight)[0]) / self.spread
        null = np.average(self.values(residuals, y), weights=weight)
        entropy = np.average(self.row_values(y)[-1], weights=weight)
        return replace(self, null_deviance=float(null), entropy=float(entropy))

    def with_spread(self, spread: float) -> Self:
        return replace(self, spread=spread)

    @cached_property
    def formula(self) -> Formula:
        return self._of_residual(_DEVIANCE)

    @cached_property
    def slope_formula(self) -> Formula:
        return call("mul", self.spread, self._of_residual(_ERROR))

    @cached_property
    def working_formulas(self) -> tuple[Formula, Formula]:
        least = call("add", call("mul", 1 / _LONGEST_STEP, call("abs", _ERROR)), 1e-30)
        weight = call("mul", self.spread**2, self._of_residual(call("max", _VARIANCE, least)))
        return weight, call("div", self.slope_formula, call("mul", weight, RESIDUAL))

    def row_values(self, y: Any) -> list[Doubles]:
        odds = np.exp(y)
        chance = odds / (1 + odds)
        return [y, chance, np.log(1 + odds) - chance * y]

    def scale_of(self, y: Doubles, weight: Doubles) -> tuple[float, float]:
        return float(logit(np.average(expit(y), weights=weight))), self.spread

    def unexplained(self, mean_loss: Any) -> Any:
        """Give 1 minus Cox and Snell's R2, of which n times the logarithm is the deviance."""
        with np.errstate(over="ignore"):
            return np.exp(mean_loss - self.null_deviance)

    def in_units(self, unexplained: float, spread: float) -> float:
        return (math.log(unexplained) + self.null_deviance) / 2 + self.entropy

    def of_predictions(self, spread: float) -> Formula:
        y, prediction = variable(0), variable(1)
        chance = _parse(_CHANCE)
        entropy = call("sub", _parse(_SOFTPLUS), call("mul", chance, y))
        return _DEVIANCE.substitute([prediction, chance, entropy])

    def _of_residual(self, formula: Formula) -> Formula:
        score = call("sub", variable(1), call("mul", self.spread, RESIDUAL))
        return formula.substitute([score, variable(2), variable(3)])
