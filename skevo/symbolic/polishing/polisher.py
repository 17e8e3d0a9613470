"""Decide which formulas are polished, how far, and on which rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skevo.formulas.algebra import Idiom
from skevo.formulas.formula import Formula
from skevo.symbolic.fitting.inputs import Inputs, locate
from skevo.symbolic.polishing.completion import complete
from skevo.symbolic.polishing.curve_fit import CurveFit
from skevo.symbolic.polishing.snapping import polish
from skevo.symbolic.residuals import Yardstick
from skevo.symbolic.selection import Selection
from skevo.symbolic.settings import TreeSettings
from skevo.tables.rows import TrainingRows
from skevo.tables.sampling import stratified_sample
from skevo.tables.scaling import Scaling
from skevo.trees.flat import Indices

# A fit in float32 that leaves less than this share unexplained may be exact.
NEARLY_EXACT = 1e-8

# These are rules of thumb.
_ROWS = 2000
# A formula with up to so many numbers is polished if it leaves less than this share unexplained.
_MOST_NUMBERS, _LAWLIKE = 12, 0.05
# One with up to so many is polished in any case, since its numbers will be read as measurements.
_FEW_NUMBERS = 4


@dataclass(frozen=True)
class Polisher:
    rows: TrainingRows
    yardstick: Yardstick
    idiom: Idiom

    @classmethod
    def of(cls, rows: TrainingRows, yardstick: Yardstick, settings: TreeSettings) -> Self:
        features = list(range(len(rows.X)))
        origins = [locate(rows, feature)[0] for feature in features]
        anchors = Inputs(features, Scaling.of(0.0, 1.0, origin=origins)).anchors()
        return cls(rows, yardstick, Idiom(anchors, settings.function_set.has("sin", "cos")))

    @np.errstate(all="ignore")
    def refit(self, formula: Formula, hard: Indices) -> Formula:
        """Fit a formula's numbers, and leave its form as it is."""
        fit = CurveFit(formula, self._sample(hard), self.yardstick, self.idiom.anchors)
        return formula.with_numbers(fit.solve(fit.start, fit.free))

    def exact_form(self, formula: Formula, hard: Indices) -> Formula:
        """Polish a nearly exact formula, and complete it if that is what it lacks."""
        sample = self._sample(hard)
        formula = polish(formula, sample, self.yardstick, self.idiom)
        if self.yardstick.excess_errors(formula, sample).max() <= 1:
            return formula
        completed = complete(formula, sample, self.yardstick, self.idiom)
        if self.yardstick.excess_errors(completed, sample).max() <= 1:
            return polish(completed, sample, self.yardstick, self.idiom)
        return formula

    def best_of(
        self, formulas: list[Formula], selection: Selection, hard: Indices
    ) -> list[Formula]:
        """Polish the best of the short formulas, if it is worth that."""
        sample = self._sample(hard)
        short = [each for each in formulas if len(each.numbers) <= _MOST_NUMBERS]
        errors = {formula: self.yardstick.unexplained(formula, sample) for formula in short}
        return [
            polish(best, sample, self.yardstick, self.idiom)
            for best in (selection.rank(errors, sample)[:1] if errors else [])
            if errors[best] < (np.inf if len(best.numbers) <= _FEW_NUMBERS else _LAWLIKE)
        ]

    def _sample(self, hard: Indices) -> TrainingRows:
        return stratified_sample(self.rows, _ROWS, hard)
