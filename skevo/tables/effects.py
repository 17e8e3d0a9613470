"""Estimate each category's effect on the target, shrunk by empirical Bayes.

An effect is what a category adds beside a linear model of the other features. A training row
sees effects that were estimated without it (cross-fitting), so its own target cannot leak.

The largest categories are an exception. One row hardly moves their effects, whereas a model could
subtract a category's indicator from its cross-fitted values, and read the left-out targets there.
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
_LARGE_ROWS = 20  # A category of so many rows is large, and is not cross-fitted.
_MOST_LARGE = 32  # At most so many categories count as large.
_LINEAR_ROWS = 20_000  # The linear model is fitted on so many rows.
_FARTHEST = 5.0  # The linear model sees no feature beyond so many standard deviations.
# The effects' variance is at least this share of the noise's, so that none is exactly 0.
_LEAST_VARIANCE = 1e-4
# An exception's squared z-score is so many times the largest that chance would give.
_BEYOND_CHANCE = 1.5


class Estimate(NamedTuple):
    """The effects of one grouping of the rows."""

    by_code: Doubles
    cross_fitted: Doubles  # This is each row's effect, as estimated without that row.
    gain: float  # This is the deviance that the cross-fitted effects explain.
    exceptions: Codes  # These codes lie further from the others than chance allows, furthest first.


class _Summary(NamedTuple):
    """Statistics by code, with a column for all rows and then one without each fold in turn."""

    means: Doubles
    size: Doubles  # This is the effective number of rows.
    own_noise: Doubles  # This is the variance within the category, or `noise` if that is larger.
    prior: float  # This is the variance between categories.
    noise: float  # This is the variance within them.

    @property
    def chance(self) -> float:
        """The squared z-score that the most extreme of so many codes reaches by chance."""
        return 2 * math.log(len(self.means) + 1)

    def shrunk_means(self) -> Doubles:
        means, size = self.means, self.size
        # One category that stands far out, on several rows, is not shrunk for the others' sake.
        standing_out = means**2 - self.chance * self.own_noise / np.maximum(size, 1)
        variance = np.maximum(self.prior, standing_out * np.clip(size - 2, 0, 1))
        return means * size * variance / np.maximum(size * variance + self.noise, 1e-300)

    def exceptions(self) -> Codes:
        means, size = self.means[:, 0], self.size[:, 0]
        variance = self.prior + self.own_noise[:, 0] / np.maximum(size, 1)
        codes = np.flatnonzero((means**2 > _BEYOND_CHANCE * self.chance * variance) & (size > 1.5))
        return codes[np.argsort(-np.abs(means[codes]), kind="stable")]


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
            fitted[index] = _summarise(rows, codes, partial[index]).shrunk_means()[codes, 0]
            residuals = partial[index] - fitted[index]
    estimates, folds = [], 1 + (rows.key % np.uint64(_FOLDS)).astype(np.intp)
    for codes, values in zip(groupings, partial, strict=True):
        summary = _summarise(rows, codes, values, folds)
        table = summary.shrunk_means()
        crossed = table[codes, folds]
        gain = _deviance(rows, values) - _deviance(rows, values - crossed)
        # A model may do anything with a value far from all that it was trained on.
        by_code = table[:, 0].clip(crossed.min(initial=0.0), crossed.max(initial=0.0))
        crossed = np.where(_is_large(codes)[codes], by_code[codes], crossed)
        estimates.append(Estimate(spread * by_code, spread * crossed, gain, summary.exceptions()))
    return estimates


def _is_large(codes: Codes) -> NDArray[np.bool_]:
    n_rows = np.bincount(codes)
    return n_rows > np.sort(n_rows)[:-_MOST_LARGE].max(initial=_LARGE_ROWS - 1)


def _deviance(rows: TrainingRows, residuals: Doubles) -> float:
    return rows.n_observations * math.log(max(float(rows.weight @ residuals**2), 1e-300))


def _summarise(
    rows: TrainingRows, codes: Codes, values: Doubles, folds: Codes | None = None
) -> _Summary:
    """Summarise the values by code. `folds` gives each row's fold, from 1."""
    n_codes, weight = codes.max() + 1, rows.weight

    def sums(each: Doubles) -> Doubles:
        whole = np.bincount(codes, each, n_codes).astype(float)[:, None]
        if folds is None:
            return whole
        # Of a row that stands for several observations, only one is held out.
        places = codes * (_FOLDS + 1) + folds
        held_out = np.bincount(places, each / rows.counts, n_codes * (_FOLDS + 1))
        return whole - held_out.reshape(n_codes, -1)

    total, n_rows = sums(weight), sums(rows.counts)
    is_seen = (n_rows > 0.5) & (total > 0)
    total = np.where(is_seen, total, 1.0)
    means = sums(weight * values) / total
    size = is_seen * total**2 / np.maximum(sums(weight**2 / rows.counts), 1e-300)
    size = np.minimum(size, n_rows)
    scatter = np.maximum(sums(weight * values**2) / total - means**2, 0.0) * size
    prior, noise = _variance_components(means[:, 0], size[:, 0], scatter[:, 0])
    own_noise = np.maximum(noise, scatter / np.maximum(size - 1, 1))
    return _Summary(means, size, own_noise, prior, noise)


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
