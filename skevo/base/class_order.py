"""The order in which a classifier's models each split one class off from those that are left.

Any order gives the multinomial likelihood. Taking the most distinct class first keeps the models
simple: of "low", "medium" and "high", it never sets the middle against both ends.
"""

import numpy as np
from scipy.linalg import solve
from scipy.stats import rankdata

from skevo.kernels.arrays import Doubles
from skevo.tables.rows import TrainingRows
from skevo.tables.statistics import mean_and_spread
from skevo.tables.table import Table

# These are rules of thumb.
_ROWS_CONSULTED = 5000
_FEATURES_CONSULTED = 200


def order_classes(table: Table, rows: TrainingRows, n_classes: int) -> tuple[int, ...]:
    """Order the classes whose codes are the target. Any without a row come first."""
    present = np.unique(rows.y).astype(int).tolist()
    order = [code for code in range(n_classes) if code not in present]
    sample = rows.head(_ROWS_CONSULTED)
    plain = [at for at, feature in enumerate(table.features) if not feature.is_effect]
    while len(present) > 2 and len(left := np.flatnonzero(np.isin(sample.y, present))):
        order.append(present.pop(int(_explained(sample.take(left), plain, present).argmax())))
    return (*order, *present)


def _explained(rows: TrainingRows, features: list[int], codes: list[int]) -> Doubles:
    """Give the share of each class's variance that ridge regression on ranks explains."""
    X = _standardised(list(rankdata(rows.X[features], axis=1)), rows)
    Y = _standardised([rows.y == code for code in codes], rows)
    X = X[np.argsort(-np.square(X @ Y.T).max(axis=1), kind="stable")[:_FEATURES_CONSULTED]]
    products = X @ Y.T
    slopes = solve(X @ X.T + (1 + len(X)) * np.eye(len(X)), products, assume_a="pos")
    # Rounding keeps the order of equally distinct classes from hanging on the last bits.
    return np.round((slopes * products).sum(axis=0) / len(rows.y), 9)


def _standardised(variables: list[Doubles], rows: TrainingRows) -> Doubles:
    """Give a row for each variable, times the root of the weights."""
    scaled = np.empty((len(variables), len(rows.y)))
    for out, values in zip(scaled, variables, strict=True):
        mean, spread = mean_and_spread(values.astype(float), rows.weight)
        out[:] = (values - mean) / (spread or 1.0)
    return scaled * np.sqrt(rows.weight)
