"""Measure how well a formula of the features fits some rows, in float64."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import Formula, number
from skevo.kernels.arrays import Doubles
from skevo.losses import Loss
from skevo.losses.noise import rounding_errors
from skevo.tables.rows import TrainingRows


@dataclass(frozen=True)
class Yardstick:
    """A loss, with the constant that minimises it and the spread that residuals are measured in."""

    loss: Loss
    centre: float
    spread: float

    @classmethod
    def of(cls, rows: TrainingRows, loss: Loss) -> Self:
        return cls(loss, *loss.scale_of(rows.y, rows.weight))

    @property
    def constant(self) -> Formula:
        """The best single prediction."""
        return number(math.exp(self.centre) if self.loss.is_logged else self.centre)

    @np.errstate(all="ignore")
    def row_losses(self, predictions: Doubles, rows: TrainingRows) -> Doubles:
        residuals = self.loss.residuals(rows.y, predictions, self.spread)
        return rows.weight * self.loss.values(residuals, rows.y)

    def unexplained(self, formula: Formula, rows: TrainingRows) -> float:
        """Give the share of the variation that is left, or infinity if any row is undefined."""
        is_finite = np.isfinite(formula.numbers).all()
        return self.left_by(evaluate(formula, rows.X), rows) if is_finite else math.inf

    @np.errstate(all="ignore")
    def left_by(self, predictions: Doubles, rows: TrainingRows) -> float:
        mean = self.row_losses(predictions, rows).mean()
        is_defined = np.isfinite(mean) and np.isfinite(predictions).all()
        return float(self.loss.unexplained(mean)) if is_defined else math.inf

    @np.errstate(all="ignore")
    def as_least_squares(self, formula: Formula, rows: TrainingRows) -> TrainingRows:
        """Give a target and weights whose squared error pulls on a formula as the loss does."""
        if self.loss.is_least_squares:
            return rows
        predictions = evaluate(formula, rows.X)
        residuals = self.loss.residuals(rows.y, predictions, self.spread)
        weight, steps = self.loss.for_screening(np.nan_to_num(residuals), rows.y)
        units = predictions / predictions.max() if self.loss.is_logged else np.ones(1)
        weight = np.nan_to_num(rows.weight * weight / units**2, posinf=0.0) + 1e-300
        y = predictions + self.spread * steps * (predictions if self.loss.is_logged else 1.0)
        return replace(rows, y=y, weight=weight / weight.mean())

    def in_units(self, unexplained: float) -> float:
        return self.loss.in_units(unexplained, self.spread)


@np.errstate(all="ignore")
def excess_errors(formula: Formula, rows: TrainingRows) -> Doubles:
    """Give each residual as a multiple of its rounding error, so an exact fit is within 1."""
    excess = np.abs(rows.y - evaluate(formula, rows.X)) / rounding_errors(rows.y)
    return np.nan_to_num(excess, nan=np.inf)
