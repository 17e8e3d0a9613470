"""Samples that take in the rare rows which a model gets badly wrong."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.arrays import Doubles
from skevo.tables.rows import TrainingRows

# All of these numbers are rules of thumb.
# A row is hard if its loss is so many times the mean, as five standard deviations make it.
_HARD_LOSS = 25
# Hard rows matter if together they hold this share of the loss.
_SHARE_THAT_MATTERS = 0.05
MOST_HARD_ROWS = 256


def hard_rows(
    losses: Doubles, limit: int = MOST_HARD_ROWS, share: float = _SHARE_THAT_MATTERS
) -> NDArray[np.intp]:
    """Find the worst rows, the worst first, from each row's weighted loss; none if all is well."""
    losses = np.nan_to_num(losses, nan=1e100, posinf=1e100)
    hard = np.flatnonzero(losses > _HARD_LOSS * losses.mean())
    hard = hard[np.argsort(-losses[hard], kind="stable")[:limit]]
    return hard if losses[hard].sum() >= share * losses.sum() else hard[:0]


def extreme_rows(rows: TrainingRows) -> NDArray[np.intp]:
    """Find the rows at the ends of each feature, where formulas fail and rare values lie."""
    return np.union1d(rows.X.argmin(axis=1), rows.X.argmax(axis=1))


def stratified_sample(rows: TrainingRows, n_rows: int, hard: NDArray[np.intp]) -> TrainingRows:
    """Take a random sample and, after it, all the hard rows.

    A hard row stands only for itself, and any other for many, so the sample's loss is unbiased.
    """
    if n_rows + len(hard) >= len(rows.y):
        return rows
    ordinary = np.setdiff1d(np.arange(n_rows + len(hard)), hard, assume_unique=True)[:n_rows]
    sample = rows.take(np.concatenate([ordinary, hard]))
    weight = sample.weight.copy()
    weight[n_rows:] *= n_rows / (len(rows.y) - len(hard))
    return replace(sample, weight=weight / weight.mean())
