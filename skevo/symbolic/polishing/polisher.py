"""Decide which formulas are polished, how far, and on which rows."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from skevo.formulas.algebra import Idiom
from skevo.formulas.curve import Curve
from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import Formula
from skevo.formulas.signs import with_tidy_signs
from skevo.losses.noise import NoiseInference
from skevo.losses.residual import SQUARED_ERROR
from skevo.losses.yardstick import Yardstick, excess_errors
from skevo.symbolic.criteria.description_length import Prior, description_length
from skevo.symbolic.fitting.inputs import Inputs, locate, positive_features
from skevo.symbolic.polishing.completion import complete
from skevo.symbolic.polishing.curve_fit import QUICK, CurveFit, Effort
from skevo.symbolic.polishing.snapping import is_snapped, snap_and_simplify
from skevo.symbolic.settings import TreeSettings
from skevo.tables.rows import TrainingRows
from skevo.tables.sampling import stratified_sample
from skevo.tables.scaling import Scaling
from skevo.tables.statistics import mean_and_spread
from skevo.trees.flat import Indices

# A fit in float32 that leaves less than this share unexplained may be exact.
NEARLY_EXACT = 1e-8

# These are rules of thumb.
_ROWS = 2000
# A formula is refitted under its own noise so many times, or until no weight changes by this share.
_REWEIGHTINGS, _SETTLED_FOR_GOOD = 4, 0.02
# Snapping is done again if the weights then change by this share.
_SETTLED = 0.3


@dataclass(frozen=True)
class Polisher:
    rows: TrainingRows
    yardstick: Yardstick
    idiom: Idiom
    infers_noise: bool
    knows_units: bool

    @classmethod
    def of(cls, rows: TrainingRows, yardstick: Yardstick, settings: TreeSettings) -> Self:
        features = list(range(len(rows.X)))
        origins = [locate(rows, feature)[0] for feature in features]
        anchors = Inputs(features, Scaling.of(0.0, 1.0, origin=origins)).anchors()
        idiom = Idiom(anchors, settings.function_set.has("sin", "cos"), positive_features(rows))
        return cls(rows, yardstick, idiom, settings.infers_noise, bool(settings.units))

    def refit(self, curve: Curve, sample: TrainingRows, effort: Effort = QUICK) -> Curve:
        """Fit a curve's constants under the noise that it shows, and leave its form as it is."""
        weight = None
        for _ in range(_REWEIGHTINGS):
            rows, yardstick = self.weighted(curve.formula, sample)
            if weight is not None and np.allclose(rows.weight, weight, _SETTLED_FOR_GOOD, 0):
                break
            fit, weight = CurveFit(curve, rows, yardstick, effort.projects), rows.weight
            curve = curve.at(fit.solve(curve.values, effort=effort))
        return curve

    def settle(self, formula: Formula, sample: TrainingRows) -> Formula:
        """Refit the numbers that were not snapped, unless the formula is exact."""
        curve = Curve.of(formula, self.idiom.anchors, is_snapped)
        if not len(curve.values) or excess_errors(formula, sample).max() <= 1:
            return formula
        return with_tidy_signs(self.refit(curve, sample).formula)

    def polish(self, formula: Formula, hard: Indices) -> Formula:
        """Fit, snap and simplify a formula, under the noise that it shows."""
        sample = self.sample(hard)
        is_exact = self.yardstick.unexplained(formula, sample) < NEARLY_EXACT
        length = partial(
            description_length, prior=Prior.of(self.rows), is_exact=is_exact or self.knows_units
        )
        for _ in range(2):
            rows, yardstick = self.weighted(formula, sample)
            formula = snap_and_simplify(formula, rows, yardstick, self.idiom, length)
            if np.allclose(self.weighted(formula, sample)[0].weight, rows.weight, _SETTLED, 0):
                break
        return formula

    def exact_form(self, formula: Formula, hard: Indices) -> Formula:
        """Polish a nearly exact formula, and complete it if that is what it lacks."""
        sample, formula = self.sample(hard), self.polish(formula, hard)
        if excess_errors(formula, sample).max() <= 1:
            return formula
        completed = complete(formula, sample, Yardstick.of(sample, SQUARED_ERROR), self.idiom)
        if excess_errors(completed, sample).max() <= 1:
            return self.polish(completed, hard)
        return formula

    @np.errstate(all="ignore")
    def weighted(self, formula: Formula, rows: TrainingRows) -> tuple[TrainingRows, Yardstick]:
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

    def sample(self, hard: Indices) -> TrainingRows:
        return stratified_sample(self.rows, _ROWS, hard)
