"""Estimate each category's effect on the target, shrunk by empirical Bayes.

An effect is what a category adds beside a linear model of the other features. A training row
sees effects that were estimated without it (cross-fitting), so its own target cannot leak.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from skevo.kernels.arrays import Doubles
from skevo.tables.rows import TrainingRows
from skevo.tables.statistics import mean_and_spread

Codes = NDArray[np.intp]

# All of these numbers are rules of thumb.
_FOLDS = 10
_BACKFITTING_ROUNDS = 6
# The linear model is fitted on so many rows, and sees no feature beyond so many deviations.
_LINEAR_ROWS, _FARTHEST = 20_000, 5.0
# The effects' variance is at least this share of the noise's, so that none is exactly 0.
_LEAST_VARIANCE = 1e-4


class Estimate(NamedTuple):
    """The effects of one grouping of the rows."""

    by_code: Doubles
    cross_fitted: Doubles  # This is each row's effect, as estimated without that row.
    gain: float  # This is the deviance that the cross-fitted effects explain.


def estimate_effects(
    rows: TrainingRows, covariates: Sequence[int], groupings: Sequence[Codes]
) -> list[Estimate]:
    """Estimate the effects of all groupings together, by backfitting."""
    centre, spread = mean_and_spread(rows.y, rows.weight)
    y = (rows.y - centre) / (spread or 1.0)
    linear = _LinearModel(rows, covariates)
    fitted = np.zeros((len(groupings), len(y)))
    partial = fitted.copy()
    for _ in range(_BACKFITTING_ROUNDS):
        residuals = linear.residuals(y - fitted.sum(axis=0))
        for index, codes in enumerate(groupings):
            partial[index] = residuals + fitted[index]
            fitted[index] = _shrunk_means(rows, codes, partial[index], n_folds=0)[codes, 0]
            residuals = partial[index] - fitted[index]
    estimates = []
    for codes, values in zip(groupings, partial, strict=True):
        table = _shrunk_means(rows, codes, values, _FOLDS)
        cross_fitted = table[codes, _folds(rows)]
        gain = _deviance(rows, values) - _deviance(rows, values - cross_fitted)
        estimates.append(Estimate(spread * table[:, 0], spread * cross_fitted, gain))
    return estimates


def _deviance(rows: TrainingRows, residuals: Doubles) -> float:
    return rows.n_observations * math.log(max(float(rows.weight @ residuals**2), 1e-300))


def _folds(rows: TrainingRows) -> Codes:
    return 1 + (rows.key % np.uint64(_FOLDS)).astype(np.intp)


def _shrunk_means(rows: TrainingRows, codes: Codes, values: Doubles, n_folds: int) -> Doubles:
    """Give a row for each code: its shrunk mean, and then that without each fold in turn."""
    n_codes, weight = codes.max() + 1, rows.weight

    def sums(each: Doubles) -> Doubles:
        # Of a row that stands for several observations, only one is held out.
        places = codes * (n_folds + 1) + _folds(rows) * bool(n_folds)
        held_out = np.bincount(places, each / rows.counts * bool(n_folds), n_codes * (n_folds + 1))
        whole = np.bincount(codes, each, n_codes).astype(float)
        return whole[:, None] - held_out.reshape(n_codes, -1)

    total, n_rows = sums(weight), sums(rows.counts)
    is_seen = (n_rows > 0.5) & (total > 0)
    total = np.where(is_seen, total, 1.0)
    means = sums(weight * values) / total
    size = is_seen * total**2 / np.maximum(sums(weight**2 / rows.counts), 1e-300)
    size = np.minimum(size, n_rows)
    scatter = np.maximum(sums(weight * values**2) / total - means**2, 0.0) * size
    prior, noise = _variance_components(means[:, 0], size[:, 0], scatter[:, 0])
    # One category that stands far out, on several rows, is not shrunk for the others' sake.
    own_noise = np.maximum(noise, scatter / np.maximum(size - 1, 1))
    standing_out = means**2 - 2 * math.log(n_codes + 1) * own_noise / np.maximum(size, 1)
    variance = np.maximum(prior, standing_out * np.clip(size - 2, 0, 1))
    return means * size * variance / np.maximum(size * variance + noise, 1e-300)


def _variance_components(means: Doubles, size: Doubles, scatter: Doubles) -> tuple[float, float]:
    """Estimate the variance between categories, and within them, by the method of moments."""
    noise = scatter.sum() / max(np.maximum(size - 1, 0).sum(), 1e-12)
    prior = (size @ means**2 - noise * np.count_nonzero(size)) / size.sum()
    return max(prior, _LEAST_VARIANCE * noise), noise


class _LinearModel:
    """Ridge regression on some features, for any target."""

    def __init__(self, rows: TrainingRows, covariates: Sequence[int]) -> None:
        self._weight = rows.weight[:_LINEAR_ROWS]
        self._design = np.ones((len(covariates) + 1, len(rows.y)), np.float32)
        for scaled, feature in zip(self._design[1:], covariates, strict=True):
            mean, spread = mean_and_spread(rows.X[feature], rows.weight)
            scaled[:] = ((rows.X[feature] - mean) / (spread or 1.0)).clip(-_FARTHEST, _FARTHEST)
        self._head = self._design[:, :_LINEAR_ROWS].astype(float)
        self._products = (self._head * self._weight) @ self._head.T
        self._unexplained = 1.0

    def residuals(self, y: Doubles) -> Doubles:
        # The penalty follows the noise that the last call left, as a Gaussian prior's does.
        penalty = len(self._products) * self._unexplained + 1e-6
        factor = cho_factor(self._products + penalty * np.eye(len(self._products)))
        slopes = cho_solve(factor, self._head @ (self._weight * y[:_LINEAR_ROWS]))
        residuals = y - slopes.astype(np.float32) @ self._design
        self._unexplained = np.average(residuals[:_LINEAR_ROWS] ** 2, weights=self._weight)
        return residuals
