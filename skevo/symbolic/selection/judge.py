"""The two criteria by which finished formulas are compared: for prediction, and for a law.

The predictive criterion charges little for a node, and picks the formula that should predict best.
The law criterion is the deviance under the inferred noise plus the description length. It decides
among all formulas that show no lack of fit beside the best predictor.
"""

import math
from collections.abc import Collection
from dataclasses import replace
from functools import cache, partial

import numpy as np

from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import Formula
from skevo.formulas.terms import unguarded
from skevo.kernels.arrays import Doubles, norm
from skevo.losses.noise import Noise, NoiseInference, rounding_errors
from skevo.losses.yardstick import Yardstick
from skevo.symbolic.constraints.laws import FEW_COLUMNS, MOST_NUMBERS, MOST_UNEXPLAINED
from skevo.symbolic.criteria.bic import Criterion, bic_node_cost, misfit, size_cost
from skevo.symbolic.criteria.description_length import (
    Prior,
    description_length,
    number_cost,
    unit_cost,
)
from skevo.symbolic.criteria.node_costs import node_costs
from skevo.symbolic.settings import TreeSettings
from skevo.tables.rows import TrainingRows

# These were chosen on the development halves of the tables and of the law suites.
# The search tries so many formulas that the first few nodes explain some of any noise. They are
# charged this much deviance times the logarithm of the size.
_SEARCH_COST = 9.0
# A formula may lack this much deviance for each further node of the best predictor, which may be
# luck.
_ALLOWED_LACK_PER_NODE = 1.2
# With at most so many further nodes, it may lack all that they add to the description length.
_FEW_NODES = 8
# So many nodes are few, if they may only have caught an outlier or two.
_NODES_FOR_OUTLIERS = 25
# It may lack this much more, for the luck of the search as a whole.
_SLACK = 16.0
# So that a tiny gain buys no term, the law criterion counts no more observations than this.
_MOST_OBSERVATIONS = 1000
# A negative value, for a target that has none, costs this on a row, and this beyond the rows.
_NEGATIVE_COST, _NEGATIVE_BEYOND = 20.0, 3.0
# So much description length uses up one observation.
_LENGTH_PER_PARAMETER = 13.0

# Below this share of the target's variance, what is left is float64's rounding error.
ROUNDING_SHARE = 1e-22


class Judge:
    """Scores formulas on a sample of the `rows`. Lower scores are better.

    The `given` formulas are the user's, so their forms were not found by luck. These functions of a
    formula remember their results: its `predictions`; its `error`, which is the unexplained share
    under the user's loss; its `noise_and_deviance`; its `length_score`, the law criterion; and its
    `lack_of_fit`.
    """

    def __init__(
        self,
        rows: TrainingRows,
        sample: TrainingRows,
        yardstick: Yardstick,
        settings: TreeSettings,
        given: Collection[Formula],
    ) -> None:
        self._rows, self._sample, self._settings, self._given = rows, sample, settings, given
        self._yardstick = replace(yardstick, loss=yardstick.loss.for_search)
        self._prior = Prior.for_formulas(rows, bool(settings.units))
        self._rounding = rounding_errors(sample.y)
        self._n = min(rows.n_observations, _MOST_OBSERVATIONS)
        self._infer = NoiseInference(sample.y, sample.weight, self._n, settings.infers_noise)
        with np.errstate(over="ignore"):
            self._beyond = np.column_stack(
                [1e-3 * np.median(sample.X, axis=1), 10 * sample.X.max(axis=1)]
            )
        self.predictions = cache(partial(evaluate, X=sample.X))
        self.error = cache(partial(self._error, yardstick))
        self._search_error = cache(partial(self._error, self._yardstick))
        self.noise_and_deviance = cache(self._noise_and_deviance)
        self._length = cache(self._measure_length)
        self.length_score = cache(self._length_score)
        self.lack_of_fit = cache(self._lack_of_fit)

    def predictive_costs(self, errors: dict[Formula, float]) -> dict[Formula, float]:
        """Charge each formula for its size."""
        n_rows, parsimony = self._rows.n_observations, self._settings.parsimony
        criterion = Criterion(n_rows, parsimony * bic_node_cost(self._rows), ROUNDING_SHARE)
        sizes = {formula: formula.size for formula in errors}
        least = np.ones(max(sizes.values()) + 1)
        np.minimum.at(least, list(sizes.values()), list(errors.values()))
        left = np.append(1.0, np.minimum.accumulate(least)[:-1]) + ROUNDING_SHARE
        prices = node_costs(self._rows, self._settings.loss)
        reading = n_rows * np.cumsum(prices.reading(left))
        costs = {}
        for formula, size in sizes.items():
            nodes, read, search = size_cost(criterion, size), reading[size], 0.0
            if unguarded(formula) not in self._given:
                search = _SEARCH_COST * math.log(size)
                nodes, read, search = prices.adjusted(formula, nodes, read, search)
            costs[formula] = nodes + parsimony * (read + search)
        return costs

    def unexplained(self, formula: Formula) -> float:
        """Give the share of the variance that is left, with the rows weighted by its noise."""
        if self._settings.loss.has_known_noise:
            return self.error(formula)
        noise, sample = self.noise_and_deviance(formula)[0], self._sample
        return noise.unexplained(sample.y, self.predictions(formula), sample.weight)

    def is_exact(self, formula: Formula) -> bool:
        errors = np.abs(self._sample.y - self.predictions(formula))
        return bool((errors <= self._rounding).all())

    def misfit(self, formula: Formula) -> float:
        unexplained = (self._search_error if self._settings.parsimony else self.error)(formula)
        return misfit(Criterion(self._rows.n_observations, 0.0, ROUNDING_SHARE), unexplained)

    def _lack_of_fit(self, formula: Formula, predictor: Formula) -> float:
        """Give the deviance that the predictor shows to be missing, beyond what chance allows."""
        deviance, lower = (self.noise_and_deviance(each)[1] for each in (formula, predictor))
        gain = (deviance - lower) * self._rows.n_observations / self._n
        if self._settings.loss.is_least_squares and not self.is_exact(formula):
            gain = max(gain, self._gain_toward(formula, predictor))
        allowed = self._lawlikeness(formula) * self._luck(formula, predictor)
        return gain * max(self._spare_share(predictor), 0.0) - allowed

    def _luck(self, formula: Formula, predictor: Formula) -> float:
        """Give the deviance that the predictor might gain by luck, if the formula were the law."""
        size, rival = formula.size, predictor.size
        extra_nodes = max(rival - size, 0)
        luck = _ALLOWED_LACK_PER_NODE * extra_nodes + _SLACK * min(1.0, 2 * size / rival)
        has_outliers = self.noise_and_deviance(formula)[0].degrees_of_freedom < math.inf
        if extra_nodes <= (_NODES_FOR_OUTLIERS if has_outliers else _FEW_NODES):
            return max(luck, self._length(predictor) - self._length(formula))
        return luck

    def _lawlikeness(self, formula: Formula) -> float:
        """Rate from 0 to 1 how far a formula may be a law, and not just a fit to a noisy table."""
        if len(formula.numbers) > MOST_NUMBERS:
            return 0.0
        is_curve = len(self._sample.X) <= FEW_COLUMNS
        return 1.0 if is_curve else max(1 - self.unexplained(formula) / MOST_UNEXPLAINED, 0.0)

    @np.errstate(all="ignore")
    def _gain_toward(self, formula: Formula, predictor: Formula) -> float:
        """Give the deviance gained by the best step from the formula toward the predictor.

        A formula may pass off its misfit as proportional noise, and so have the lower deviance.
        This score test, under the formula's own noise, finds it out.
        """
        sample, own, other = self._sample, self.predictions(formula), self.predictions(predictor)
        noise, other_noise = (self.noise_and_deviance(each)[0] for each in (formula, predictor))
        root = np.sqrt(noise.row_weights(sample.y, own, sample.weight))
        # The predictor tells nothing about rows on which its own noise is far the larger.
        trust = 1 / (1 + (other_noise.deviations(other) / noise.deviations(own)) ** 2)
        residuals, step = root * (sample.y - own), root * trust * (other - own)
        cosine = float((residuals / norm(residuals)) @ (step / norm(step)))
        explained = min(cosine, 0.999999) ** 2 if cosine > 0 else 0.0
        return -self._rows.n_observations * math.log(1 - explained)

    def _error(self, yardstick: Yardstick, formula: Formula) -> float:
        is_finite = np.isfinite(formula.numbers).all()
        return yardstick.left_by(self.predictions(formula), self._sample) if is_finite else math.inf

    def _noise_and_deviance(self, formula: Formula) -> tuple[Noise, float]:
        noise, deviance = self._infer(self.predictions(formula))
        if not self._settings.loss.is_least_squares:
            deviance = self._n * math.log(self._search_error(formula) + ROUNDING_SHARE)
        return noise, deviance

    @np.errstate(over="ignore")
    def _length_score(self, formula: Formula) -> float:
        """Give the law criterion, which soars as the formula uses up the observations."""
        if (spare := self._spare_share(formula)) <= 0:
            return math.inf
        length = self._length(formula) / spare
        length += self._sign_cost(unguarded(formula))
        return self.noise_and_deviance(formula)[1] + self._settings.parsimony * length

    def _spare_share(self, formula: Formula) -> float:
        """Give the share of the observations that fitting the formula has not used up."""
        return 1 - self._length(formula) / _LENGTH_PER_PARAMETER / self._rows.n_observations

    def _measure_length(self, formula: Formula) -> float:
        if (formula := unguarded(formula)) in self._given:
            return sum(number_cost(self._prior, value) for value in formula.numbers)
        X, is_exact = self._sample.X[:, :_MOST_OBSERVATIONS], self.is_exact(formula)
        if not (units := self._settings.units):
            return description_length(formula, self._prior, X, is_exact)
        carried = sum(unit_cost(self._prior, value) for value in units.carriers(formula))
        return description_length(formula, self._prior, X, is_exact=True) + carried

    def _sign_cost(self, formula: Formula) -> float:
        on_rows = _NEGATIVE_COST * self._is_negative(self.predictions(formula))
        return on_rows + _NEGATIVE_BEYOND * self._is_negative(evaluate(formula, self._beyond))

    def _is_negative(self, predictions: Doubles) -> bool:
        """Tell whether a target that is never negative is predicted to be."""
        return bool(self._sample.y.min() >= 0 > predictions.min() + 1e-9 * np.ptp(self._sample.y))
