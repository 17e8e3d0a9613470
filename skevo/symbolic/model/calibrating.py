"""Estimate a formula's errors on new rows from its residuals, for prediction intervals."""

import numpy as np

from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import Formula
from skevo.intervals import Calibration, Errors, calibrate, rows_to_calibrate
from skevo.losses.noise import Noise, rounding_errors
from skevo.tables.rows import TrainingRows
from skevo.tables.statistics import mean_and_spread

# The search's luck uses up this many observations for each node, beside one for each constant.
# With this value, 90% intervals cover 90% of the development tables' test rows.
_OBSERVATIONS_PER_NODE = 0.15
# Errors on new rows are taken to be at most so many times the residuals.
_MOST_INFLATION = 3.0
# The formulas that are not chosen are calibrated on so many rows.
_FEW_ROWS = 1024


class Calibrator:
    """Calibrates the formulas of a front, the chosen one first, on the `sample` of their fit.

    Only the chosen one seeks among all features, and the others try those that it found.
    """

    def __init__(self, rows: TrainingRows, sample: TrainingRows) -> None:
        self._sample = sample.head(rows_to_calibrate(len(sample.X)))
        self._n_observations, self._n_measurements = sample.n_observations, sample.n_measurements
        self._is_non_negative = bool(rows.y.min() >= 0)
        self._rounding = float(np.median(rounding_errors(sample.y)))
        self._spread = mean_and_spread(sample.y, sample.weight)[1]
        self._features: list[int] | None = None

    def __call__(
        self, formula: Formula, noise: Noise, n_constants: int, is_given: bool
    ) -> Calibration:
        """Inflate the residuals by the mean leverage, as generalised cross-validation does."""
        sample = self._sample
        luck = 0.0 if is_given else _OBSERVATIONS_PER_NODE * (formula.size - 1)
        n_used = max(n_constants + luck, 1.0)  # Even a formula with no constant was chosen.
        inflation = 1 / max(1 - n_used / self._n_observations, 1 / _MOST_INFLATION)
        # With hardly a row to spare, a close fit says nothing.
        doubt = self._spread if n_used + 1 >= self._n_measurements else self._rounding
        errors = Errors(sample, evaluate(formula, sample.X), inflation, doubt)
        calibration = calibrate(errors, self._is_non_negative, noise, self._features)
        if self._features is None:
            self._sample, self._features = sample.head(_FEW_ROWS), calibration.features
        return calibration
