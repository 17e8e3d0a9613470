"""The features as a search sees them: scaled in float64, so that float32 is enough after that."""

import math
from dataclasses import dataclass

import numpy as np

from skevo.formulas.formula import Formula, call, variable
from skevo.kernels.arrays import Doubles
from skevo.tables.statistics import mean_and_spread, weighted_median

# A feature that lies this many spreads from 0 is written as its distance from a round number.
_FAR_FROM_ZERO = 1e3
# A feature this skewed is offered as its logarithm too.
_SKEWED = 1.0
_SAMPLE_ROWS = 32_768


@dataclass(frozen=True)
class Input:
    """(g(feature - origin) - centre)/scale, where g is the logarithm or nothing."""

    feature: int
    origin: float = 0.0
    is_log: bool = False
    centre: float = 0.0
    scale: float = 1.0

    @property
    def code(self) -> int:
        """Names it in a stored tree."""
        return 2 * self.feature + self.is_log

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


def centre_and_scale(target: Doubles, weight: Doubles, is_robust: bool) -> tuple[float, float]:
    """The best constant under the loss, and the unit in which errors are measured."""
    centre, spread = mean_and_spread(target, weight)
    if is_robust:
        centre = weighted_median(target, weight)
        spread = 1.5 * weighted_median(np.abs(target - centre), weight) or spread
    return centre, spread or 1.0


def _round_to(value: float, step: float) -> float:
    """Round down to a multiple of the power of ten under `step`."""
    digits = -math.floor(math.log10(step))
    return round(math.floor(value * 10.0**digits) / 10.0**digits, digits)


def _origin(values: Doubles, spread: float) -> float:
    is_far = abs(values[0]) > _FAR_FROM_ZERO * spread
    return _round_to(values.min() - spread, spread) if is_far else 0.0


def _log_origin(lowest: float, sample: Doubles) -> float:
    """0 if the values start near it, and otherwise a round number a little below them."""
    typical = float(np.median(sample[sample > lowest]) - lowest)
    gap = max(typical / 10, abs(lowest) * 1e-12)
    return 0.0 if 0 < lowest < 2 * typical else _round_to(lowest - gap, gap)


def table_inputs(X: Doubles, weight: Doubles, with_logs: bool) -> list[Input]:
    """Each feature standardised, and then the logarithms of the skewed ones."""
    plain, logs = [], []
    for feature, values in enumerate(X):
        sample, weight = values[:_SAMPLE_ROWS], weight[:_SAMPLE_ROWS]
        mean, spread = mean_and_spread(sample, weight)
        spread = spread or abs(mean) or 1.0
        origin = _origin(values, spread)
        plain.append(Input(feature, origin, False, mean - origin, spread))
        skew = np.mean(((sample - mean) / spread) ** 3 * weight)
        if with_logs and skew > _SKEWED and np.unique(sample[:1000]).size > 3:
            origin = _log_origin(values.min(), sample)
            logs.append(
                Input(feature, origin, True, *mean_and_spread(np.log(sample - origin), weight))
            )
    return plain + logs


def law_inputs(X: Doubles, weight: Doubles) -> list[Input]:
    """Unshifted, and scaled only by powers of 1000, so that like units still add up."""
    inputs = []
    for feature, values in enumerate(X):
        mean, spread = mean_and_spread(values[:_SAMPLE_ROWS], weight[:_SAMPLE_ROWS])
        origin = _origin(values, spread) if spread else 0.0
        thousands = round(math.log10(math.hypot(mean - origin, spread) or 1.0) / 3)
        inputs.append(Input(feature, origin, scale=float(f"1e{3 * min(thousands, 102)}")))
    return inputs
