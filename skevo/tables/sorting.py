"""Sort rows by many columns, and find the equal ones."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray


def sort_rows(keys: Iterable[NDArray[Any]]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Sort by the first key, then the next, and so on, but only while ties remain.

    Returns the order of the rows, and where in it each group of equal ones starts.
    """
    keys = iter(keys)
    order = np.argsort(first := next(keys))
    is_start = np.r_[True, _changes(first[order]), True]
    tied = np.flatnonzero(~(is_start[:-1] & is_start[1:]))
    while len(tied) and (key := next(keys, None)) is not None:
        values = key[order[tied]]
        if not (_changes(values) & ~is_start[tied[1:]]).any():
            continue
        # One integer holds both the group that a row is in and its rank by this key.
        ranks = np.unique(values, return_inverse=True)[1] + np.cumsum(is_start[tied]) * len(tied)
        by_rank = np.argsort(ranks)
        order[tied] = order[tied[by_rank]]
        is_start[tied[1:]] = _changes(ranks[by_rank])
        tied = tied[~(is_start[tied] & is_start[tied + 1])]
    return order, np.flatnonzero(is_start[:-1])


def _changes(values: NDArray[Any]) -> NDArray[np.bool_]:
    return values[1:] != values[:-1]
