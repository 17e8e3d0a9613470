"""Model selection: take formulas, and give their Pareto front with one of them chosen.

The predictive criterion picks the formula that should predict best. The law criterion then decides
among all formulas that show no lack of fit beside that predictor.
"""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import chain

import numpy as np

from skevo.formulas.curve import Curve
from skevo.formulas.formula import Formula
from skevo.formulas.terms import unguarded
from skevo.kernels.arrays import norm
from skevo.kernels.clock import now
from skevo.losses.noise import Noise
from skevo.losses.yardstick import Yardstick
from skevo.symbolic.criteria.bic import ROUNDING_SHARE
from skevo.symbolic.criteria.predictive import predictive_costs
from skevo.symbolic.model.calibrating import Calibrator
from skevo.symbolic.model.constants import list_constants, standard_errors
from skevo.symbolic.model.front import Entry, Front
from skevo.symbolic.model.rounding import supported_digits
from skevo.symbolic.selection.judge import Judge
from skevo.symbolic.selection.lack_of_fit import lack_of_fit
from skevo.symbolic.settings import TreeSettings
from skevo.tables.rows import TrainingRows
from skevo.tables.sampling import extreme_rows, stratified_sample

# The errors of the formulas that are not chosen are estimated on about so many rows.
_ROWS_FOR_ERRORS = 2000


@dataclass(frozen=True)
class Selection:
    """Compares formulas of the features on a `sample` of the rows, to which they were fitted.

    The `given` ones are the user's. The `fallback` is taken if no other is defined on every row.
    """

    rows: TrainingRows
    sample: TrainingRows
    yardstick: Yardstick
    settings: TreeSettings
    given: Collection[Formula]
    fallback: Formula | None
    curve_of: Callable[[Formula], Curve]  # This tells which of a formula's numbers were fitted.

    @cached_property
    def judge(self) -> Judge:
        return Judge(self.rows, self.sample, self.yardstick, self.settings, self.given)

    @cached_property
    def _lack_of_fit(self) -> Callable[[Formula, Formula], float]:
        return cache(partial(lack_of_fit, self.judge))

    def ranked(self, candidates: Iterable[Formula]) -> dict[Formula, float]:
        """Give the formulas of the front with their criteria, the best first."""
        errors = {each: self.judge.error(each) for each in candidates}
        errors = {each: error for each, error in errors.items() if error < math.inf}
        if not errors and self.fallback:
            errors = {self.fallback: self.judge.error(self.fallback)}
        scores = self._scores(errors)
        # Exact formulas may tie, as a power of 1 costs nothing.
        ranked = _undominated(sorted(scores, key=lambda each: (scores[each], each.size)), errors)
        return {formula: scores[formula] for formula in ranked}

    def front(self, candidates: Iterable[Formula], deadline: float) -> Front:
        """Rank on the sample, then measure on all rows: the best first, the rest if time lasts."""
        scores = self.ranked(candidates)
        ranked, errors = list(scores), {each: self.judge.error(each) for each in scores}
        if len(self.rows.y) > len(self.sample.y) or self.rows.effects:
            # Effects are ranked as cross-fitted, but the losses shown are those of `predict`.
            timely = chain(ranked[:1], (each for each in ranked[1:] if now() < deadline))
            rows = self.rows.as_predicted()
            errors = {each: self.yardstick.unexplained(each, rows) for each in timely}
            ranked = _undominated([each for each in errors if errors[each] < math.inf], errors)
            if not ranked and self.fallback and self.fallback not in errors:
                return self.front([self.fallback], deadline)
            ranked = ranked or list(errors)[:1]
        few = stratified_sample(self.sample, _ROWS_FOR_ERRORS, extreme_rows(self.sample))
        calibrator = Calibrator(self.rows, self.sample)
        entries = {
            each: self._entry(
                each, errors[each], scores[each], few if at else self.sample, calibrator
            )
            for at, each in enumerate(ranked)
        }
        by_size = sorted(entries, key=lambda formula: formula.size)
        return Front(tuple(entries[each] for each in by_size), by_size.index(ranked[0]))

    def _entry(
        self,
        formula: Formula,
        error: float,
        criterion: float,
        rows: TrainingRows,
        calibrator: Calibrator,
    ) -> Entry:
        noise, curve = self.judge.noise_and_deviance(formula)[0], self.curve_of(formula)
        if self.judge.is_exact(formula):  # What is left has no shape to speak of.
            residuals = self.sample.y - self.judge.predictions(formula)
            noise = Noise(float(norm(residuals)) / math.sqrt(len(residuals)))
        n_measurements = self.sample.n_measurements
        errors = standard_errors(curve, rows, self.yardstick, noise, n_measurements)
        constants = list_constants(curve, errors, self.settings.units)
        digits = supported_digits(formula, self.sample, noise, curve.values)
        calibration = None
        if not self.settings.loss.is_for_labels:
            is_given = unguarded(formula) in self.given
            calibration = calibrator(formula, noise, len(curve.values), is_given)
        loss = self.yardstick.in_units(error)
        return Entry(formula, loss, digits, criterion, noise, constants, calibration)

    def _scores(self, errors: dict[Formula, float]) -> dict[Formula, float]:
        """Give the law criterion, but put a formula behind the chosen one by any lack of fit."""
        judge = self.judge
        costs = predictive_costs(errors, self.rows, self.settings, self.given)
        predictive = {each: judge.misfit(each) + costs[each] for each in errors}
        if self.settings.loss.is_for_labels:  # Labels are too coarse to show a law.
            return predictive
        predictor = min(predictive, key=predictive.__getitem__)
        scores = {formula: judge.length_score(formula) for formula in errors}
        if not self.settings.parsimony or not np.isfinite(scores[predictor]):
            return predictive
        lacks = {}
        for formula in sorted(scores, key=scores.__getitem__):
            lack = self._lack_of_fit(formula, predictor)
            if formula == predictor or lack <= 0:
                break
            lacks[formula] = lack
        return scores | {each: scores[formula] + lack for each, lack in lacks.items()}


def _undominated(ranked: list[Formula], errors: dict[Formula, float]) -> list[Formula]:
    """Keep each formula whose place in size and loss agrees with those of all the better ones."""
    kept: dict[Formula, tuple[int, float]] = {}
    for formula in ranked:
        size, error = formula.size, errors.get(formula, 0.0) + ROUNDING_SHARE
        if all(
            (error < other * (1 - 1e-9))
            if size > rival
            else size < rival and other < error * (1 - 1e-9)
            for rival, other in kept.values()
        ):
            kept[formula] = size, error
    return list(kept)
