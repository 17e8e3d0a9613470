"""What a finished formula must keep to, and the box of inputs on which that is checked."""

from functools import cache, partial

import numpy as np

from skevo.formulas.curve import Curve
from skevo.formulas.formula import Formula
from skevo.kernels.arrays import Doubles
from skevo.symbolic.knowledge.monotonic import is_monotonic
from skevo.symbolic.limits import ANY_WIDTH, FINITE_WIDTH, Limits, allows
from skevo.symbolic.settings import TreeSettings
from skevo.tables.rows import TrainingRows
from skevo.tables.statistics import mean_and_spread
from skevo.trees.intervals import formula_range

# A formula has no pole this far outside a training range, as a share of its width, unless it
# leaves less than the second share of the variance unexplained. Both are rules of thumb.
MARGIN = 0.25
CONVINCING = 0.02


@np.errstate(over="ignore")
def box_of(rows: TrainingRows) -> Doubles:
    """Give the two ends of each feature's range, widened by the margin.

    A feature of one sign is taken to keep it, so its end moves at most halfway to 0.
    """
    low, high = rows.ranges.T
    margin = MARGIN * high - MARGIN * low
    below = np.where(low >= 0, np.minimum(margin, low / 2), margin)
    above = np.where(high <= 0, np.minimum(margin, -high / 2), margin)
    return np.column_stack([low - below, high + above])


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

    def admit(self, formula: Formula, unexplained: float = 0.0) -> bool:
        """Check a formula. With the share that it leaves `unexplained`, poles are checked too."""
        settings, width = self.settings, 0.0
        if settings.least_squares and unexplained >= CONVINCING:
            width = float(np.ptp(formula_range(formula, self._box) / 2))
        limits = Limits(settings.max_size, settings.max_depth, FINITE_WIDTH)
        is_allowed = allows(limits, formula.size, formula.depth, min(width, FINITE_WIDTH))
        is_allowed = is_allowed and settings.function_set.can_write(formula)
        return is_allowed and bool(self.keeps_trends(formula))

    def has_room_for(self, formula: Formula) -> bool:
        limits = Limits(self.settings.max_size, self.settings.max_depth, ANY_WIDTH)
        return allows(limits, formula.size, formula.depth, 0.0)

    def mended(self, formula: Formula) -> Formula:
        """Give a formula the numbers that its units need, after which any formula is sound."""
        units = self.settings.units
        return units.mended(Curve(formula, np.empty(0))).formula if units else formula

    def _keeps_trends(self, formula: Formula) -> bool | None:
        return self._proof(formula) if self.settings.trends else True


def ranges_of(rows: TrainingRows) -> Doubles:
    """Give the two ends of each feature's training range. A new category's effect is 0."""
    box = rows.ranges.copy()
    for feature, effects in rows.effects.items():
        box[feature] = effects.min(initial=0.0), effects.max(initial=0.0)
    return box
