"""The checks that a finished formula must pass, whatever it scores."""

from functools import cache, partial

import numpy as np

from skevo.formulas.curve import Curve
from skevo.formulas.formula import Formula
from skevo.symbolic.constraints.box import box_of, ranges_of
from skevo.symbolic.constraints.laws import CONVINCING
from skevo.symbolic.constraints.limits import ANY_WIDTH, Limits, allows
from skevo.symbolic.constraints.monotonic import is_monotonic
from skevo.symbolic.settings import TreeSettings
from skevo.tables.rows import TrainingRows
from skevo.tables.statistics import mean_and_spread
from skevo.trees.intervals import formula_range


class Constraints:
    """What a finished formula of the features must keep to."""

    def __init__(self, settings: TreeSettings, rows: TrainingRows, most_boxes: int = 1000) -> None:
        self.settings, self._box = settings, box_of(rows)
        spread = mean_and_spread(rows.y, rows.weight)[1] if settings.trends else 0.0
        self._proof = partial(
            is_monotonic,
            trends=settings.trends,
            box=ranges_of(rows),
            spread=spread or 1.0,
            most_boxes=most_boxes,
        )
        self.keeps_trends = cache(self._keeps_trends)

    def fault(self, formula: Formula) -> str | None:
        """Name a parameter that the formula breaks, if there is one."""
        if not self.has_room_for(formula):
            return "max_size" if formula.size > self.settings.max_size else "max_depth"
        if not self.settings.function_set.can_write(formula):
            return "function_set"
        return None if self.keeps_trends(formula) else "monotonic_cst"

    def admit(self, formula: Formula, unexplained: float) -> bool:
        """Tell whether it has no fault, and no pole that its fit is too poor to vouch for."""
        is_doubted = self.settings.least_squares and unexplained >= CONVINCING
        return not (is_doubted and self.has_pole(formula)) and self.fault(formula) is None

    def has_pole(self, formula: Formula) -> bool:
        """Tell whether it may be undefined somewhere near the training rows."""
        return bool(np.isnan(formula_range(formula, self._box)).any())

    def has_room_for(self, formula: Formula) -> bool:
        limits = Limits(self.settings.max_size, self.settings.max_depth, ANY_WIDTH)
        return allows(limits, formula.size, formula.depth, 0.0)

    def mended(self, formula: Formula) -> Formula:
        """Give a formula the numbers that its units need, after which any formula is sound."""
        if not (units := self.settings.units) or not np.isfinite(formula.numbers).all():
            return formula
        return units.mended(Curve(formula, np.empty(0))).formula

    def _keeps_trends(self, formula: Formula) -> bool | None:
        return self._proof(formula) if self.settings.trends else True
