"""Measure finished formulas: their error, their noise, and the law criterion.

The law criterion is the deviance under the inferred noise plus the description length.
"""

import math
from collections.abc import Collection
from dataclasses import replace
from functools import cache, partial

import numpy as np

from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import Formula
from skevo.formulas.terms import unguarded
from skevo.kernels.arrays import Doubles
from skevo.losses.noise import Noise, NoiseInference, rounding_errors
from skevo.losses.yardstick import Yardstick
from skevo.symbolic.criteria.bic import ROUNDING_SHARE, Criterion, misfit
from skevo.symbolic.criteria.description_length import (
    Prior,
    description_length,
    number_cost,
    unit_cost,
)
from skevo.symbolic.settings import TreeSettings
from skevo.tables.rows import TrainingRows

# These were chosen on the development halves of the tables and of the law suites.
# So that a tiny gain buys no term, the law criterion counts no more observations than this.
_MOST_OBSERVATIONS = 1000
# A negative value, for a target that has none, costs this on a row, and this beyond the rows.
_NEGATIVE_COST, _NEGATIVE_BEYOND = 20.0, 3.0
# So much description length uses up one observation.
_LENGTH_PER_PARAMETER = 13.0


class Judge:
    """Scores formulas on a sample of the `rows`. Lower scores are better.

    The `given` formulas are the user's, so their forms were not found by luck. These functions of a
    formula remember their results: its `predictions`; its `error`, which is the unexplained share
    under the user's loss; its `noise_and_deviance`; its description `length`; and its
    `length_score`, the law criterion.
    """

    def __init__(
        self,
        rows: TrainingRows,
        sample: TrainingRows,
        yardstick: Yardstick,
        settings: TreeSettings,
        given: Collection[Formula],
    ) -> None:
        self.rows, self.sample, self.settings, self._given = rows, sample, settings, given
        self._yardstick = replace(yardstick, loss=yardstick.loss.for_search)
        self._prior = Prior.for_formulas(rows, bool(settings.units))
        self._rounding = rounding_errors(sample.y)
        self.n_counted = min(rows.n_observations, _MOST_OBSERVATIONS)
        self._infer = NoiseInference(sample.y, sample.weight, self.n_counted, settings.infers_noise)
        with np.errstate(over="ignore"):
            self._beyond = np.column_stack(
                [1e-3 * np.median(sample.X, axis=1), 10 * sample.X.max(axis=1)]
            )
        self.predictions = cache(partial(evaluate, X=sample.X))
        self.error = cache(partial(self._error, yardstick))
        self._search_error = cache(partial(self._error, self._yardstick))
        self.noise_and_deviance = cache(self._noise_and_deviance)
        self.length = cache(self._measure_length)
        self.length_score = cache(self._length_score)

    def unexplained(self, formula: Formula) -> float:
        """Give the share of the variance that is left, with the rows weighted by its noise."""
        if self.settings.loss.has_known_noise:
            return self.error(formula)
        noise, sample = self.noise_and_deviance(formula)[0], self.sample
        return noise.unexplained(sample.y, self.predictions(formula), sample.weight)

    def is_exact(self, formula: Formula) -> bool:
        errors = np.abs(self.sample.y - self.predictions(formula))
        return bool((errors <= self._rounding).all())

    def misfit(self, formula: Formula) -> float:
        unexplained = (self._search_error if self.settings.parsimony else self.error)(formula)
        return misfit(Criterion(self.rows.n_observations, 0.0, ROUNDING_SHARE), unexplained)

    def spare_share(self, formula: Formula) -> float:
        """Give the share of the observations that fitting the formula has not used up."""
        return 1 - self.length(formula) / _LENGTH_PER_PARAMETER / self.rows.n_observations

    def _error(self, yardstick: Yardstick, formula: Formula) -> float:
        is_finite = np.isfinite(formula.numbers).all()
        return yardstick.left_by(self.predictions(formula), self.sample) if is_finite else math.inf

    def _noise_and_deviance(self, formula: Formula) -> tuple[Noise, float]:
        noise, deviance = self._infer(self.predictions(formula))
        if not self.settings.loss.is_least_squares:
            deviance = self.n_counted * math.log(self._search_error(formula) + ROUNDING_SHARE)
        return noise, deviance

    @np.errstate(over="ignore")
    def _length_score(self, formula: Formula) -> float:
        """Give the law criterion, which soars as the formula uses up the observations."""
        if (spare := self.spare_share(formula)) <= 0:
            return math.inf
        length = self.length(formula) / spare
        length += self._sign_cost(unguarded(formula))
        return self.noise_and_deviance(formula)[1] + self.settings.parsimony * length

    def _measure_length(self, formula: Formula) -> float:
        if (formula := unguarded(formula)) in self._given:
            return sum(number_cost(self._prior, value) for value in formula.numbers)
        X, is_exact = self.sample.X[:, :_MOST_OBSERVATIONS], self.is_exact(formula)
        if not (units := self.settings.units):
            return description_length(formula, self._prior, X, is_exact)
        carried = sum(unit_cost(self._prior, value) for value in units.carriers(formula))
        return description_length(formula, self._prior, X, is_exact=True) + carried

    def _sign_cost(self, formula: Formula) -> float:
        on_rows = _NEGATIVE_COST * self._is_negative(self.predictions(formula))
        return on_rows + _NEGATIVE_BEYOND * self._is_negative(evaluate(formula, self._beyond))

    def _is_negative(self, predictions: Doubles) -> bool:
        """Tell whether a target that is never negative is predicted to be."""
        return bool(self.sample.y.min() >= 0 > predictions.min() + 1e-9 * np.ptp(self.sample.y))
