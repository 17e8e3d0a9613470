"""Put the training rows in a canonical form.

Shuffling the user's rows, changing their units, or repeating a row instead of weighting it then
leaves the search the very same rows.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skevo.base.protocols import TrainingRows
from skevo.checks.parameters import check_memory

# Weights count as at most this many observations a row, so that weights the size of a
# population do not switch the penalty on size off.
_MAX_REPEATS = 10
# Whole counts are recognised if the smallest is at most this.
_FEW = 4


def training_rows(
    features: list[NDArray[Any]], y: NDArray[np.float64], weight: NDArray[np.float64]
) -> TrainingRows:
    """Drop rows of weight 0, merge equal rows, and shuffle. Uses up `features`, to save memory."""
    order, starts = sort_rows([y, *features], np.flatnonzero(weight))
    shuffle = np.random.default_rng(0).permutation(len(starts))
    taken = order[starts[shuffle]]
    n_given = _as_counts(weight[order])[1] if len(starts) < len(order) else 0.0
    weight, n_observations = _as_counts(np.add.reduceat(weight[order], starts)[shuffle])
    if n_given > _FEW * len(starts):  # not a few copies of a table, but a table of few values
        n_observations = n_given
    check_memory(8 * len(features) * len(taken), "Use fewer rows or columns of X.")
    X = np.empty((len(features), len(taken)))
    for values in X[::-1]:
        values[:] = features.pop()[taken]
    return TrainingRows(X, y[taken], weight / weight.mean(), n_observations)


def sort_rows(
    keys: Sequence[NDArray[Any]], rows: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Sort `rows` by the first key, then the next, and so on, but only while ties remain.

    Returns the sorted rows, and where each run of equal ones starts.
    """
    order = rows[np.argsort(keys[0][rows])]
    is_start = np.r_[True, _changes(keys[0][order]), True]
    tied = np.flatnonzero(~(is_start[:-1] & is_start[1:]))
    for key in keys[1:]:
        values = key[order[tied]]
        if not (_changes(values) & ~is_start[tied[1:]]).any():
            continue
        # One integer holds both the run that a row is in and its rank by this key.
        ranks = np.unique(values, return_inverse=True)[1] + np.cumsum(is_start[tied]) * len(tied)
        by_rank = np.argsort(ranks)
        order[tied] = order[tied[by_rank]]
        is_start[tied[1:]] = _changes(ranks[by_rank])
        tied = tied[~(is_start[tied] & is_start[tied + 1])]
    return order, np.flatnonzero(is_start[:-1])


def _changes(values: NDArray[Any]) -> NDArray[np.bool_]:
    return values[1:] != values[:-1]


def _as_counts(weight: NDArray[np.float64]) -> tuple[NDArray[np.float64], float]:
    """The weights, and the number of observations that they stand for.

    Weights in the proportions of small whole counts become those counts, whatever their scale.
    """
    weight = weight / weight.max()
    if weight.min() > 1e-9:
        for smallest in range(1, _FEW + 1):
            counts = weight * (smallest / weight.min())
            if np.allclose(counts, counts.round(), rtol=1e-10, atol=0):
                return counts.round(), float(min(counts.round().sum(), _MAX_REPEATS * len(weight)))
    return weight, float(len(weight))
