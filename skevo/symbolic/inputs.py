"""The features as a search sees them: scaled in float64, so that float32 is enough after that."""

import math
from dataclasses import dataclass

import numpy as np

from skevo.kernels.least_squares import Doubles
from skevo.symbolic.formula import Formula, call, variable

# The search rejects poles this far outside the training range too, as a share of its width.
MARGIN = 0.1
# A feature that lies this many spreads from 0 is written as its distance from a round number.
_FAR_FROM_ZERO = 1e3
# A feature this skewed is offered as its logarithm too.
_SKEWED = 1.0


@dataclass(frozen=True)
class Input:
    """(g(feature - origin) - centre)/scale, where g is the logarithm or nothing."""

    feature: int
    origin: float = 0.0
    is_log: bool = False
    centre: float = 0.0
    scale: float = 1.0

    @property
    def core(self) -> Formula:
        """The part that stays whole in a formula."""
        moved = variable(self.feature)
        if self.origin:
            moved = call("sub" if self.origin > 0 else "add", moved, abs(self.origin))
        return call("log", moved) if self.is_log else moved

    @property
    def formula(self) -> Formula:
        return call("div", call("sub", self.core, self.centre), self.scale)

    @property
    def inverse(self) -> Formula:
        """The feature, where the variable of the same number stands for this input."""
        return call(
            "add", call("mul", variable(self.feature), self.scale), self.centre + self.origin
        )

    def values(self, X: Doubles) -> Doubles:
        moved = X[self.feature] - self.origin
        return ((np.log(moved) if self.is_log else moved) - self.centre) / self.scale


def mean_and_spread(values: Doubles, weight: Doubles) -> tuple[float, float]:
    """The weighted mean and standard deviation, free of overflow at any magnitude."""
    middle = values.min() / 2 + values.max() / 2
    radius = float(values.max() - middle) or 1.0
    unit, share = (values - middle) / radius, weight / weight.sum()
    mean = np.sum(unit * share)
    return float(middle + radius * mean), radius * math.sqrt(np.sum((unit - mean) ** 2 * share))


def _round_to(value: float, step: float) -> float:
    """Round down to a multiple of the power of ten under `step`."""
    digits = -math.floor(math.log10(step))
    return round(math.floor(value * 10.0**digits) / 10.0**digits, digits)


def _origin(values: Doubles, spread: float) -> float:
    is_far = abs(values[0]) > _FAR_FROM_ZERO * spread
    return _round_to(values.min() - spread, spread) if is_far else 0.0


def table_inputs(X: Doubles, weight: Doubles, with_logs: bool) -> list[Input]:
    """Each feature standardised, and then the logarithms of the skewed ones."""
    plain, logs = [], []
    for feature, values in enumerate(X):
        mean, spread = mean_and_spread(values, weight)
        spread = spread or abs(mean) or 1.0
        origin = _origin(values, spread)
        plain.append(Input(feature, origin, False, mean - origin, spread))
        if with_logs and np.mean(((values - mean) / spread) ** 3 * weight) > _SKEWED:
            low = values.min()
            typical = float(np.median(values[values > low]) - low)
            if np.unique(values[:1000]).size > 3:
                origin = (
                    0.0 if 0 < low < 2 * typical else _round_to(low - typical / 10, typical / 10)
                )
                logs.append(
                    Input(feature, origin, True, *mean_and_spread(np.log(values - origin), weight))
                )
    return plain + logs


def law_inputs(X: Doubles, weight: Doubles) -> list[Input]:
    """Unshifted, and scaled only by powers of 1000, so that like units still add up."""
    inputs = []
    for feature, values in enumerate(X):
        mean, spread = mean_and_spread(values, weight)
        origin = _origin(values, spread) if spread else 0.0
        magnitude = math.hypot(mean - origin, spread) or 1.0
        inputs.append(Input(feature, origin, scale=1000.0 ** round(math.log10(magnitude) / 3)))
    return inputs
