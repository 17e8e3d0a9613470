"""What a model keeps of its errors, to give an interval around any prediction."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from skevo.intervals.errors import Errors
from skevo.intervals.quantiles import Quantiles, fit_quantiles
from skevo.intervals.scale import ErrorScale, fit_scale
from skevo.kernels.arrays import Doubles
from skevo.losses.noise import Noise, NoiseInference
from skevo.storage.state import State, read, read_real, read_state


@dataclass(frozen=True, eq=False)
class Calibration:
    """The scale and the standardised quantiles of a model's errors."""

    scale: ErrorScale
    quantiles: Quantiles
    extra_deviation: float  # This is as in `Errors`.
    is_non_negative: bool

    @property
    def features(self) -> list[int]:
        """The features that `interval` reads, in the order of its inputs."""
        return self.scale.features

    @np.errstate(all="ignore")
    def interval(self, predictions: Doubles, inputs: Doubles, confidence: float) -> Doubles:
        """Give finite bounds, by (row, side), that the target passes equally often."""
        log_odds, scale = 2 * math.atanh(confidence), self.scale(predictions, inputs)
        lower, median, upper = (self.quantiles(side * log_odds, predictions) for side in (-1, 0, 1))
        reaches = scale * np.array([median - lower, upper - median])
        below, above = np.hypot(reaches, self.extra_deviation * ndtri((1 - confidence) / 2))
        centre = predictions + scale * median
        bounds = np.nan_to_num(np.column_stack([centre - below, centre + above]))
        return np.maximum(bounds, 0.0) if self.is_non_negative else bounds

    def to_state(self, texts: Sequence[str]) -> State:
        return {
            "scale": self.scale.to_state(texts),
            "quantiles": self.quantiles.to_state(),
            "doubt": self.extra_deviation,
            "is_non_negative": self.is_non_negative,
        }


def read_calibration(model: State, texts: Sequence[str]) -> Calibration | None:
    """Read the calibration of a stored model. Those of earlier formats have none."""
    if (state := read(model, "calibration", dict, type(None))) is None:
        return None
    return Calibration(
        ErrorScale.from_state(read_state(state, "scale"), texts),
        Quantiles.from_state(read_state(state, "quantiles")),
        read_real(state, "doubt", 0),
        read(state, "is_non_negative", bool),
    )


@np.errstate(all="ignore")
def calibrate(
    errors: Errors,
    is_non_negative: bool,
    noise: Noise | None = None,
    features: Sequence[int] | None = None,
) -> Calibration:
    """Fit a calibration. By default the noise is inferred, and any feature may widen it."""
    errors = errors._replace(predictions=np.nan_to_num(errors.predictions))
    rows, predictions = errors.rows, errors.predictions
    noise = noise or NoiseInference(rows.y, rows.weight, rows.n_observations, True)(predictions)[0]
    scale = fit_scale(errors, noise, range(len(rows.X)) if features is None else features)
    standardised = np.nan_to_num(errors.residuals / scale(predictions, rows.X[scale.features]))
    extra = float(np.nan_to_num(errors.extra_deviation))
    return Calibration(scale, fit_quantiles(errors, standardised), extra, is_non_negative)
