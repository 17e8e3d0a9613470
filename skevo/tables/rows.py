"""The training rows, as every search sees them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.arrays import Doubles


@dataclass(frozen=True)
class TrainingRows:
    """The training table as finite float64 arrays, in the user's units.

    The rows are distinct, and sorted by `key`, so any prefix is a random sample. There may be no
    feature at all, a constant one, a single row, or a constant target.

    Attributes
    ----------
    X : ndarray of shape (n_features, n_rows)
        In C order. A category's effect is cross-fitted here.
    y, weight : ndarray of shape (n_rows,)
        The weights are positive, with a mean of 1.
    n_observations : float
        The effective number of observations: the n of a criterion such as BIC.
    counts : ndarray of shape (n_rows,)
        The observations that each row stands for. That is 1, unless rows repeat by chance.
    key : ndarray of uint64
        A hash of the row's own cells, which neither units nor a warm start change.
    effects : dict
        By feature, the values that `predict` uses in place of the cross-fitted ones.
    replication : float
        The measurements that a row stands for, on average.
    wider_ranges : ndarray of shape (n_features, 2), optional
        The `ranges`, if the model will also be asked about other rows of the table.
    """

    X: Doubles
    y: Doubles
    weight: Doubles
    n_observations: float
    counts: Doubles
    key: NDArray[np.uint64]
    effects: dict[int, Doubles] = field(default_factory=dict)
    replication: float = 1.0
    wider_ranges: Doubles | None = None

    @cached_property
    def ranges(self) -> Doubles:
        """The least and the greatest value of each feature. Copy the array to change it."""
        if self.wider_ranges is not None:
            return self.wider_ranges
        return np.column_stack([self.X.min(axis=1), self.X.max(axis=1)])

    @property
    def n_measurements(self) -> float:
        """The n of a standard error, which no weight discounts."""
        return self.replication * len(self.y)

    def take(self, rows: slice | NDArray[np.intp]) -> Self:
        """Keep only some rows."""
        weight, counts = self.weight[rows], self.counts[rows]
        return type(self)(
            np.ascontiguousarray(self.X[:, rows]),
            self.y[rows],
            weight / weight.mean(),
            self.n_observations * counts.sum() / self.counts.sum(),
            counts,
            self.key[rows],
            {feature: values[rows] for feature, values in self.effects.items()},
            self.replication,
            self.wider_ranges,
        )

    def among(self, all_rows: "TrainingRows") -> Self:
        """Take on the ranges of the table that these rows are part of. Effects are their own."""
        ranges, effects = all_rows.ranges.copy(), list(self.effects)
        ranges[effects] = self.ranges[effects]
        return replace(self, wider_ranges=ranges)

    def head(self, n_rows: int) -> Self:
        """Take a random sample of at most so many rows."""
        return self if n_rows >= len(self.y) else self.take(slice(n_rows))

    def as_predicted(self) -> Self:
        """Give the rows as `predict` would encode them, with no cross-fitting."""
        if not self.effects:
            return self
        X = self.X.copy()
        X[list(self.effects)] = list(self.effects.values())
        return replace(self, X=X, effects={})
