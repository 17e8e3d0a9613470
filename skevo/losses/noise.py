"""Infer the noise around a fit by maximum likelihood: its size, its growth and its tails."""

import math
from dataclasses import dataclass

import numpy as np

from skevo.kernels.arrays import Doubles, norm

# These costs, in deviance, are rules of thumb: about what BIC charges for a choice or a parameter.
_PROPORTIONAL_COST = 3.0
_MIXED_COST = 8.0
_HEAVY_TAIL_COST = 14.0
# These are the first two shapes of noise, and the mixed ones follow.
_CONSTANT, _PROPORTIONAL = 0, 1
# Mixed noise turns from constant to proportional at one of these quantiles of the predictions.
_KNEES = (0.05, 0.2, 0.5, 0.8)
_OUTLYING = 6.0  # Student's t is tried if a residual is so many times the median one.
_DEGREES_OF_FREEDOM = (4.0, 1.5)
_SCALE_ITERATIONS = 6
# Heavy tails need a mean within so many standard errors of 0, so that `predict` is still the mean.
_LARGEST_BIAS = 3.0
_LARGEST_CORE = 0.15  # They also need the other rows' noise to be under this share of their signal.

# Rounding may leave this share of a row's variation, which allows for cancellation in a formula.
_ROUNDING_OF_VARIATION = 1e-10
_ROUNDING_OF_VALUE = 1e-14  # It may also leave this share of the target itself.


@dataclass(frozen=True)
class Noise:
    """The scatter of the target around the prediction, on a row of average weight.

    Its standard deviation, or for heavy tails its scale, is the root of the sum of the squares of
    `absolute` and of `relative` times the prediction.

    Attributes
    ----------
    absolute : float
        In the target's units.
    relative : float
        A share of the prediction.
    degrees_of_freedom : float
        Those of Student's t distribution, or infinity for a normal one.
    """

    absolute: float
    relative: float = 0.0
    degrees_of_freedom: float = math.inf
    least: float = 0.0  # Proportional noise is never smaller than this, even where y is 0.

    @property
    def kind(self) -> str:
        """One of "constant", "proportional" and "mixed", or "unknown" in a model of format 1."""
        if self.relative:
            return "mixed" if self.absolute else "proportional"
        return "unknown" if math.isnan(self.absolute) else "constant"

    @property
    def floor(self) -> float:
        """The noise's size at a prediction of 0."""
        return self.absolute or self.least

    def deviations(self, predictions: Doubles) -> Doubles:
        """Give the noise's size at each prediction."""
        return np.hypot(self.floor, self.relative * predictions)

    @np.errstate(all="ignore")
    def outlier_weights(self, y: Doubles, predictions: Doubles, weight: Doubles) -> Doubles:
        """Give the factors by which heavy tails discount far rows; all are 1 for normal noise."""
        if self.degrees_of_freedom == math.inf:
            return np.ones_like(y)
        squares = weight * ((y - predictions) / self.deviations(predictions)) ** 2
        return np.nan_to_num((self.degrees_of_freedom + 1) / (self.degrees_of_freedom + squares))

    @np.errstate(all="ignore")
    def row_weights(self, y: Doubles, predictions: Doubles, weight: Doubles) -> Doubles:
        """Give the weights of least squares under this noise, with a mean of 1."""
        deviations = self.deviations(predictions)
        outliers = self.outlier_weights(y, predictions, weight)
        weight = weight * outliers * (deviations.min() / deviations) ** 2
        return weight / weight.mean()

    @np.errstate(all="ignore")
    def unexplained(self, y: Doubles, predictions: Doubles, weight: Doubles) -> float:
        """Give the share of the variance that is left, with the rows weighted by this noise."""
        weight = self.row_weights(y, predictions, weight)
        root = np.sqrt(weight)
        left, whole = norm(root * (y - predictions)), norm(root * (y - np.mean(weight * y)))
        return float((left / whole) ** 2) if whole else 0.0

    def __str__(self) -> str:
        if self.kind == "unknown":
            return "unknown noise"
        parts = [f"{self.absolute:.2g}"] * (self.kind != "proportional")
        parts += [f"{100 * self.relative:.2g}% of the prediction"] * bool(self.relative)
        text = f"{self.kind} noise of {' and '.join(parts)}"
        if self.degrees_of_freedom == math.inf:
            return text
        return f"{text}, with heavy tails (t, {self.degrees_of_freedom:g} degrees of freedom)"

    __repr__ = __str__


def rounding_errors(y: Doubles) -> Doubles:
    """Give the residual that rounding alone may leave on each row."""
    variation = np.abs(y - np.median(y))
    variation += np.median(variation[variation > 0]) if variation.any() else 0.0
    return _ROUNDING_OF_VARIATION * variation + _ROUNDING_OF_VALUE * np.abs(y) + 1e-320


class NoiseInference:
    """Finds the likeliest noise for any predictions of one target.

    A deviance is -2 times the log-likelihood, plus the cost of the noise's own parameters, and is
    comparable between predictions. Unless the noise `varies`, it is constant and normal.
    """

    def __init__(self, y: Doubles, weight: Doubles, n_observations: float, varies: bool) -> None:
        self._y, self._root_weight = y, np.sqrt(weight)
        self._n, self._varies = n_observations, varies
        self._signal = np.abs(y - np.median(y))
        magnitudes = np.abs(y[y != 0]) if y.any() else np.ones(1)
        own_rounding = _ROUNDING_OF_VARIATION * np.maximum(abs(y), magnitudes.min())
        self._rounding = np.minimum(rounding_errors(y), own_rounding)
        self._knees = np.array([magnitudes.min() / 4, *np.quantile(magnitudes, _KNEES)])[:, None]
        self._costs = np.array([0.0, _PROPORTIONAL_COST, *[_MIXED_COST] * len(_KNEES)])

    @np.errstate(all="ignore")
    def __call__(self, predictions: Doubles) -> tuple[Noise, float]:
        residuals = self._y - predictions
        if not np.isfinite(residuals).all():
            return Noise(math.inf), math.inf
        # Each row of `shapes` is one way in which the noise may grow with the prediction.
        shapes = np.full((1, len(residuals)), np.abs(residuals).max() + self._rounding.max())
        if self._varies:
            shapes = np.vstack([shapes, np.hypot(self._knees, predictions)])
        sizes = np.maximum(np.abs(residuals), self._rounding) * self._root_weight / shapes
        squares = sizes**2
        base = 2 * self._n * np.log(shapes).mean(axis=1) + self._costs[: len(sizes)]
        variances = squares.mean(axis=1)
        deviances = base + self._n * (np.log(2 * np.pi * variances) + 1)
        best = _lowest(deviances)
        options = [(deviances[best], best, variances[best], math.inf)]
        if self._varies and sizes[best].max() > _OUTLYING * _medians(sizes[best]):
            options += self._heavy_tailed(squares, base, np.sign(residuals) * sizes, shapes)
        deviance, best, variance, freedom = min(options)
        scale = math.sqrt(variance)
        if best == _CONSTANT:
            return Noise(scale * shapes[_CONSTANT, 0], 0.0, freedom), float(deviance)
        floor = float(scale * self._knees[best - _PROPORTIONAL, 0])
        absolute = 0.0 if best == _PROPORTIONAL else floor
        return Noise(absolute, scale, freedom, floor), float(deviance)

    def _heavy_tailed(
        self, squares: Doubles, base: Doubles, signed: Doubles, shapes: Doubles
    ) -> list[tuple[float, int, float, float]]:
        """Fit Student's t under each shape, by expectation-maximisation."""
        options, core = [], _medians(squares)[:, None]
        bias = np.abs(signed.mean(axis=1)) / signed.std(axis=1) * math.sqrt(self._n)
        signal = _medians(self._signal / shapes)
        signal[1:] = np.minimum(signal[1:], 1.0)
        is_allowed = (bias < _LARGEST_BIAS) & (np.sqrt(core[:, 0]) < _LARGEST_CORE * signal)
        for freedom in _DEGREES_OF_FREEDOM if is_allowed.any() else ():
            variances = core
            for _ in range(_SCALE_ITERATIONS):
                weighted = (freedom + 1) * squares / (freedom + squares / variances)
                variances = weighted.mean(axis=1, keepdims=True)
            constant = math.lgamma(freedom / 2) - math.lgamma((freedom + 1) / 2)
            each = (freedom + 1) * np.log1p(squares / (freedom * variances)).mean(axis=1)
            each += np.log(np.pi * freedom * variances[:, 0]) + 2 * constant
            deviances = np.where(is_allowed, base + self._n * each + _HEAVY_TAIL_COST, np.inf)
            best = _lowest(deviances)
            options.append((deviances[best], best, variances[best, 0], freedom))
        return options


def _lowest(deviances: Doubles) -> int:
    return int(np.fmin(deviances, np.inf).argmin())


def _medians(values: Doubles) -> Doubles:
    """Give the medians along the last axis. NumPy sorts several times faster than it finds them."""
    ordered, n = np.sort(values), values.shape[-1]
    return (ordered[..., (n - 1) // 2] + ordered[..., n // 2]) / 2
