"""Decide which formulas are polished, how far, and on which rows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from skevo.formulas.algebra import Idiom
from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import Formula
from skevo.kernels.clock import now
from skevo.losses.noise import NoiseInference
from skevo.symbolic.description_length import Prior, description_length, is_simple
from skevo.symbolic.fitting.inputs import Inputs, locate, positive_features
from skevo.symbolic.judge import MOST_NUMBERS
from skevo.symbolic.polishing.completion import complete
from skevo.symbolic.polishing.curve_fit import CurveFit
from skevo.symbolic.polishing.snapping import polish
from skevo.symbolic.selection import Selection
from skevo.symbolic.settings import TreeSettings
from skevo.symbolic.yardstick import Yardstick
from skevo.tables.rows import TrainingRows
from skevo.tables.sampling import stratified_sample
from skevo.tables.scaling import Scaling
from skevo.tables.statistics import mean_and_spread
from skevo.trees.flat import Indices

# A fit in float32 that leaves less than this share unexplained may be exact.
NEARLY_EXACT = 1e-8

# These are rules of thumb.
_ROWS = 2000
# So many shapes of formula are polished, if they score this near the best.
_MOST_POLISHED, _WITHIN_REACH = 10, 45.0
# A formula is refitted under its own noise so many times, or until no weight changes by this share.
_REWEIGHTINGS, _SETTLED = 3, 0.3


@dataclass(frozen=True)
class Polisher:
    rows: TrainingRows
    yardstick: Yardstick
    idiom: Idiom
    infers_noise: bool

    @classmethod
    def of(cls, rows: TrainingRows, yardstick: Yardstick, settings: TreeSettings) -> Self:
        features = list(range(len(rows.X)))
        origins = [locate(rows, feature)[0] for feature in features]
        anchors = Inputs(features, Scaling.of(0.0, 1.0, origin=origins)).anchors()
        idiom = Idiom(anchors, settings.function_set.has("sin", "cos"), positive_features(rows))
        return cls(rows, yardstick, idiom, settings.infers_noise)

    @np.errstate(all="ignore")
    def refit(self, formula: Formula, hard: Indices) -> Formula:
        """Fit a formula's numbers, and leave its form as it is."""
        sample = self._sample(hard)
        for _ in range(_REWEIGHTINGS):
            rows, yardstick = self._weighted(formula, sample)
            fit = CurveFit(formula, rows, yardstick, self.idiom.anchors)
            formula = formula.with_numbers(fit.solve(fit.start, fit.free))
            if rows is sample:
                break
        return formula

    def polish(self, formula: Formula, hard: Indices) -> Formula:
        """Fit, snap and simplify a formula, under the noise that it shows."""
        sample = self._sample(hard)
        is_exact = self.yardstick.unexplained(formula, sample) < NEARLY_EXACT
        length = partial(description_length, prior=Prior.of(self.rows), is_exact=is_exact)
        for _ in range(2):
            rows, yardstick = self._weighted(formula, sample)
            formula = polish(formula, rows, yardstick, self.idiom, length)
            if np.allclose(self._weighted(formula, sample)[0].weight, rows.weight, _SETTLED, 0):
                break
        return formula

    def exact_form(self, formula: Formula, hard: Indices) -> Formula:
        """Polish a nearly exact formula, and complete it if that is what it lacks."""
        sample, formula = self._sample(hard), self.polish(formula, hard)
        if self.yardstick.excess_errors(formula, sample).max() <= 1:
            return formula
        completed = complete(formula, sample, self.yardstick, self.idiom)
        if self.yardstick.excess_errors(completed, sample).max() <= 1:
            return self.polish(completed, hard)
        return formula

    def best_of(
        self, formulas: list[Formula], selection: Selection, hard: Indices, deadline: float
    ) -> list[Formula]:
        """Polish the short formulas that might then be chosen, while time lasts."""
        judge = selection.judge(self._sample(hard))
        short = {
            each: judge.length_score(each) for each in formulas if len(each.numbers) <= MOST_NUMBERS
        }
        polished: list[Formula] = []
        best = min(short.values(), default=np.inf)
        shapes: dict[Formula, Formula] = {}
        for formula in sorted(short, key=short.__getitem__):
            shapes.setdefault(_shape(formula), formula)
        for formula in list(shapes.values())[:_MOST_POLISHED]:
            if now() < deadline and short[formula] < best + _WITHIN_REACH:
                polished.append(self.polish(formula, hard))
                best = min(best, judge.length_score(polished[-1]))
        return polished

    @np.errstate(all="ignore")
    def _weighted(self, formula: Formula, rows: TrainingRows) -> tuple[TrainingRows, Yardstick]:
        """Weight the rows by the noise that a formula shows, if it is not constant and normal."""
        if not self.infers_noise:
            return rows, self.yardstick
        predictions = evaluate(formula, rows.X)
        infer = NoiseInference(rows.y, rows.weight, rows.n_observations, True)
        noise, deviance = infer(predictions)
        if deviance == np.inf or (not noise.relative and noise.degrees_of_freedom == np.inf):
            return rows, self.yardstick
        weight = noise.row_weights(rows.y, predictions, rows.weight)
        spread = mean_and_spread(rows.y, weight)[1] or 1.0
        return replace(rows, weight=weight), replace(self.yardstick, spread=spread)

    def _sample(self, hard: Indices) -> TrainingRows:
        return stratified_sample(self.rows, _ROWS, hard)


def _shape(formula: Formula) -> Formula:
    return formula.with_numbers(
        np.array([each if is_simple(each) else 0.0 for each in formula.numbers])
    )
