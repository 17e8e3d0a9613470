"""The one check of what a tree may be. The kernels and the final selection both call `allows`."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from skevo.formulas.formula import Formula
from skevo.kernels.arrays import Doubles
from skevo.kernels.jit import helper
from skevo.symbolic.settings import TreeSettings
from skevo.tables.rows import TrainingRows
from skevo.trees.intervals import formula_range

# A formula has no pole this far outside a training range, as a share of its width, unless it
# leaves less than the second share of the variance unexplained. Both are rules of thumb.
MARGIN = 0.25
CONVINCING = 0.02

ANY_WIDTH, FINITE_WIDTH = math.inf, 1e300


class Limits(NamedTuple):
    max_size: int
    max_depth: int
    max_width: float  # It limits the range over the box. Only `ANY_WIDTH` allows a pole.


@helper
def allows(limits: Limits, size: int, depth: int, width: float) -> bool:
    """Check a tree or a term by its attributes. The width of its range is NaN if it has a pole."""
    is_small = size <= limits.max_size and depth <= limits.max_depth
    return is_small and (width <= limits.max_width or limits.max_width == ANY_WIDTH)


@np.errstate(over="ignore")
def box_of(rows: TrainingRows) -> Doubles:
    """Give the two ends of each feature's range, widened by the margin.

    A feature of one sign is taken to keep it, so its end moves at most halfway to 0.
    """
    low, high = rows.X.min(axis=1), rows.X.max(axis=1)
    margin = MARGIN * high - MARGIN * low
    below = np.where(low >= 0, np.minimum(margin, low / 2), margin)
    above = np.where(high <= 0, np.minimum(margin, -high / 2), margin)
    return np.column_stack([low - below, high + above])


@dataclass(frozen=True)
class Constraints:
    """What a finished formula of the features must keep to."""

    settings: TreeSettings
    box: Doubles

    def admit(self, formula: Formula, unexplained: float = 0.0) -> bool:
        """Check a formula. With the share that it leaves `unexplained`, poles are checked too."""
        settings, width = self.settings, 0.0
        if settings.least_squares and unexplained >= CONVINCING:
            width = float(np.ptp(np.divide(formula_range(formula, self.box), 2)))
        limits = Limits(settings.max_size, settings.max_depth, FINITE_WIDTH)
        is_allowed = allows(limits, formula.size, formula.depth, min(width, FINITE_WIDTH))
        return is_allowed and settings.function_set.can_write(formula)
