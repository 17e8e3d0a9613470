"""Losses that depend on nothing but the residual, such as its square."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from statistics import NormalDist
from typing import Self

import numpy as np

from skevo.formulas.formula import Formula, call, variable
from skevo.formulas.parsing import Parser
from skevo.kernels.arrays import Doubles
from skevo.losses.loss import Loss
from skevo.tables.statistics import mean_and_spread, median_and_spread

_CONSTANT_ITERATIONS = 20


@dataclass(frozen=True)
class ResidualLoss(Loss):
    """A loss that is a formula of `residual`: the target minus the prediction, in spreads.

    Attributes
    ----------
    text : str
        The formula, in the language of `formula_`.
    degree : int
        As in `Loss`. The loss is reported in this power of the target's unit.
    centre_and_spread : callable
        Gives a typical value of the target, and its spread, from the values and their weights.
    search_text : str, optional
        What the tree search minimises in place of `text`. A loss that is to resist outliers should
        level off here, or beside one huge residual no other gain will seem worth a node.
    factor : float, optional
        The loss that is reported is this multiple of `text`.
    is_quantile : bool, optional
        Whether its best prediction is a quantile, which a logarithm does not move.
    is_logged : bool, optional
        As in `Loss`.
    """

    text: str
    degree: float
    centre_and_spread: Callable[[Doubles, Doubles], tuple[float, float]]
    search_text: str = ""
    factor: float = 1.0
    is_quantile: bool = False
    is_logged: bool = False

    @cached_property
    def formula(self) -> Formula:
        return Parser(["residual"]).parse(self.text)

    @cached_property
    def for_search(self) -> Self:
        return replace(self, text=self.search_text, search_text="") if self.search_text else self

    @property
    def on_logarithms(self) -> Self | None:
        return replace(self, is_logged=True) if self.is_quantile else None

    def response(self, y: Doubles) -> Doubles:
        return np.log(y) if self.is_logged else y

    @np.errstate(over="ignore")
    def in_units(self, unexplained: float, spread: float) -> float:
        return self.factor * float((np.sqrt(unexplained) * spread) ** self.degree)

    def of_predictions(self, spread: float) -> Formula:
        difference = call("sub", variable(0), variable(1))
        return self.formula.substitute([call("mul", difference, 1 / spread)])

    def scale_of(self, y: Doubles, weight: Doubles) -> tuple[float, float]:
        y = self.response(y)
        centre, spread = self.centre_and_spread(y, weight)
        spread = spread or 1.0
        for _ in range(0 if self.is_least_squares else _CONSTANT_ITERATIONS):
            residuals = (y - centre) / spread
            working = weight * self.working(residuals, y)[0]
            step = working @ residuals / (working.sum() or 1.0)
            if not weight @ self.values(residuals - step, y) < weight @ self.values(residuals, y):
                break
            centre += float(step * spread)
        return centre, spread


SQUARED_ERROR = ResidualLoss("residual**2", degree=2, centre_and_spread=mean_and_spread)
ABSOLUTE_ERROR = ResidualLoss(
    "abs(residual)",
    degree=1,
    centre_and_spread=median_and_spread,
    # It levels off past three spreads, or a few wild rows would dwarf every gain on the rest.
    search_text="min(abs(residual), 3) + (3 - 9/max(abs(residual), 3))",
    is_quantile=True,
)


def pinball(quantile: float) -> ResidualLoss:
    """Make the loss of a quantile, scaled to match the absolute error on normal noise."""
    factor = math.exp(-(NormalDist().inv_cdf(quantile) ** 2) / 2) / 2
    text = f"max({quantile / factor!r}*residual, {(quantile - 1) / factor!r}*residual)"
    centre_and_spread = partial(_quantile_and_spread, quantile)
    return ResidualLoss(text, 1, centre_and_spread, factor=factor, is_quantile=True)


def _quantile_and_spread(quantile: float, y: Doubles, weight: Doubles) -> tuple[float, float]:
    centre = np.quantile(y, quantile, weights=weight, method="inverted_cdf")
    return float(centre), mean_and_spread(y, weight)[1]
