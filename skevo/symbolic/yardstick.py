"""Measure how well a formula of the features fits some rows, in float64."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from skevo.formulas.evaluation import to_function
from skevo.formulas.formula import Formula
from skevo.kernels.arrays import Doubles
from skevo.losses import Loss
from skevo.losses.noise import rounding_errors
from skevo.tables.rows import TrainingRows
from skevo.tables.table import BLOCK_ROWS


@dataclass(frozen=True)
class Yardstick:
    """A loss, with the constant that minimises it and the spread that residuals are measured in."""

    loss: Loss
    centre: float
    spread: float

    @classmethod
    def of(cls, rows: TrainingRows, loss: Loss) -> Self:
        return cls(loss, *loss.scale_of(rows.y, rows.weight))

    @np.errstate(all="ignore")
    def residuals(self, formula: Formula, rows: TrainingRows) -> Doubles:
        function, numbers, residuals = to_function(formula), formula.numbers, rows.y.copy()
        for start in range(0, len(residuals), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            residuals[block] -= function(rows.X[:, block], numbers)
        return residuals / self.spread

    @np.errstate(all="ignore")
    def row_losses(self, formula: Formula, rows: TrainingRows) -> Doubles:
        return rows.weight * self.loss.values(self.residuals(formula, rows))

    def unexplained(self, formula: Formula, rows: TrainingRows) -> float:
        """Give the share of the variation that is left, or infinity if any row is undefined."""
        with np.errstate(all="ignore"):
            share = self.loss.unexplained(self.row_losses(formula, rows).mean())
        return share if np.isfinite([share, *formula.numbers]).all() else math.inf

    def in_units(self, unexplained: float) -> float:
        return self.loss.in_units(unexplained, self.spread)

    @np.errstate(all="ignore")
    def excess_errors(self, formula: Formula, rows: TrainingRows) -> Doubles:
        """Give each residual as a multiple of its rounding error, so an exact fit is within 1."""
        excess = np.abs(self.residuals(formula, rows)) * (self.spread / rounding_errors(rows.y))
        return np.nan_to_num(excess, nan=np.inf)
