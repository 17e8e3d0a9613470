"""The box of inputs on which a formula is checked: a range for each feature."""

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.tables.rows import TrainingRows

# Poles are sought this far outside a training range, as a share of its width.
# The value is a rule of thumb.
MARGIN = 0.25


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


def ranges_of(rows: TrainingRows) -> Doubles:
    """Give the two ends of each feature's training range. A new category's effect is 0."""
    box = rows.ranges.copy()
    for feature, effects in rows.effects.items():
        box[feature] = effects.min(initial=0.0), effects.max(initial=0.0)
    return box
