"""The inputs of a strategy's trees: features scaled in float64, so that float32 is enough after."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import Formula, call, variable
from skevo.formulas.printing import to_text
from skevo.kernels.arrays import Doubles
from skevo.symbolic.constraints.monotonic import BANNED, Trends
from skevo.tables.rows import TrainingRows
from skevo.tables.scaling import Scaling
from skevo.tables.statistics import mean_and_spread
from skevo.trees.attributes import ATTRIBUTES

# A feature that lies this many spreads from 0 is written as its distance from a round number,
# which keeps its digits in float32.
_FAR_FROM_ZERO = 1e3
# So many rows are enough to scale by.
SCALING_ROWS = 32_768


@dataclass(frozen=True)
class Inputs:
    """The feature that each input is made from, and its scaling. Input i is of feature i."""

    features: list[int]
    scaling: Scaling

    def __len__(self) -> int:
        return len(self.features)

    def values(self, X: Doubles) -> Doubles:
        return self.scaling.apply(X[self.features])

    def formula(self, index: int) -> Formula:
        return self.scaling.formula(index, variable(self.features[index]))

    def inverse(self, feature: int) -> Formula:
        """Write a feature as a formula of its input."""
        own = self.scaling[feature]
        stretched = call("mul", variable(feature), float(own.scale))
        return call("add", stretched, float(own.centre + own.origin))

    def anchors(self) -> set[Formula]:
        """List the differences from an origin, which must stay whole in a formula."""
        return {self._core(index) for index in np.flatnonzero(self.scaling.origin).tolist()}

    def texts(self, feature_texts: list[str]) -> list[str]:
        """Name the inputs as a stored population does."""
        kinds = np.where(self.scaling.logged, "scaled_log", "scaled")
        return [
            f"{kind}({feature_texts[at]})" for kind, at in zip(kinds, self.features, strict=True)
        ]

    @np.errstate(over="ignore")
    def attributes(self, box: Doubles, trends: Trends) -> NDArray[Any]:
        """Describe each column of a design, given the box of the features' ranges."""
        attributes = np.zeros(len(self) + 2, ATTRIBUTES)
        own, cores = attributes[: len(self)], list(map(self._core, range(len(self))))
        own["low"], own["high"] = self.values(box).T
        own["size"], own["depth"] = [core.size for core in cores], [core.depth for core in cores]
        own["has_factor"], own["has_offset"] = self.scaling.scale != 1, self.scaling.centre != 0
        signs = np.array([trends.get(feature, np.nan) for feature in self.features])
        own["may_rise"], own["may_fall"] = signs >= BANNED, signs <= BANNED
        return attributes

    def _core(self, index: int) -> Formula:
        return self.scaling.core(index, variable(self.features[index]))


@dataclass(frozen=True)
class GroupInputs(Inputs):
    """Inputs that are formulas of the features, which `features` numbers."""

    groups: Sequence[Formula]

    def values(self, X: Doubles) -> Doubles:
        return super().values(np.array([evaluate(group, X) for group in self.groups]))

    def formula(self, index: int) -> Formula:
        return super().formula(index).substitute(self.groups)

    def texts(self, feature_texts: list[str]) -> list[str]:
        return super().texts([repr(to_text(group, feature_texts)) for group in self.groups])


def locate(rows: TrainingRows, feature: int) -> tuple[float, float, float]:
    """Give a feature's origin, its mean as measured from there, and its spread."""
    values = rows.X[feature]
    mean, spread = mean_and_spread(values[:SCALING_ROWS], rows.weight[:SCALING_ROWS])
    if not spread:  # It varies only on rare rows, if at all.
        mean, spread = mean_and_spread(values, rows.weight)
    is_far = spread and abs(mean) > _FAR_FROM_ZERO * spread
    origin = _roundest(values.min() - spread, values.max()) if is_far else 0.0
    return origin, mean - origin, spread


def _roundest(low: float, high: float) -> float:
    """Find the number with the fewest digits in a range, which is the likeliest natural zero."""
    steps = 10.0 ** np.arange(math.log10(max(-low, high)), math.log10(high - low) - 2, -1)
    return next(each for step in steps.tolist() if (each := round_down(high, step)) >= low)


def positive_features(rows: TrainingRows) -> set[Formula]:
    """List the features that are never negative, whose powers may therefore be merged."""
    return {variable(index) for index in np.flatnonzero(rows.ranges[:, 0] >= 0).tolist()}


def round_down(value: float, step: float) -> float:
    """Round down to a multiple of the power of ten under `step`."""
    digits = -math.floor(math.log10(step))
    return round(math.floor(value * 10.0**digits) / 10.0**digits, digits)
