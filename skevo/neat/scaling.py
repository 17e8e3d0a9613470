"""From the user's units to numbers near 1, in float64. The fitted network shows all of it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skevo.base.protocols import State, TrainingRows
from skevo.base.state import read_array, require
from skevo.kernels.least_squares import Doubles

# A feature with heavier tails than this is squashed. A normal one has a kurtosis of 3.
_HEAVY_TAILS = 4.0
# A prefix of this many rows tells a feature's shape well enough.
_SHAPE_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Scaling:
    """Each variable becomes (x - centre) / scale, and then its asinh if it is `squashed`."""

    centre: Doubles
    scale: Doubles
    squashed: NDArray[np.bool_]

    def __getitem__(self, variables: slice | NDArray[np.intp]) -> "Scaling":
        return Scaling(self.centre[variables], self.scale[variables], self.squashed[variables])

    def apply(self, variables: Doubles) -> Doubles:
        """Scale an array of shape (n_variables, n_rows)."""
        scaled = (variables - self.centre[:, None]) / self.scale[:, None]
        return np.arcsinh(scaled, out=scaled, where=self.squashed[:, None])

    def to_state(self) -> State:
        return {"centre": self.centre, "scale": self.scale, "squashed": self.squashed}

    @classmethod
    def from_state(cls, state: State, n_variables: int) -> Self:
        centre, scale = (
            read_array(state, key, float, [n_variables]) for key in ("centre", "scale")
        )
        require(np.isfinite([centre, scale]).all() and (scale > 0).all(), "the scaling is unusable")
        return cls(centre, scale, read_array(state, "squashed", bool, [n_variables]))


def learn_scaling(rows: TrainingRows, guided: bool) -> Scaling:
    """The scaling of the features and, last, the target. The paper's maps each to [0, 1]."""
    if guided:
        parts = [*map(_robust, rows.X), (*_standard(rows.y, rows.weight), False)]
    else:
        parts = [(values.min(), np.ptp(values), False) for values in (*rows.X, rows.y)]
    centre, scale, squashed = map(np.array, zip(*parts, strict=True))
    return Scaling(centre, np.where(scale > 0, scale, 1.0), squashed)


def _standard(values: Doubles, weight: Doubles | None = None) -> tuple[float, float]:
    """The mean and the standard deviation, without overflow."""
    low, span = values.min(), np.ptp(values)
    unit = (values - low) / (span or 1.0)
    mean = np.average(unit, weights=weight)
    return low + span * mean, span * np.sqrt(np.average((unit - mean) ** 2, weights=weight))


def _robust(values: Doubles) -> tuple[float, float, bool]:
    """Standardise a feature, or squash it if a few far values would flatten the rest."""
    if np.ptp(values[:_SHAPE_ROWS]) > 0:
        values = values[:_SHAPE_ROWS]
    mean, deviation = _standard(values)
    if deviation == 0 or np.mean(((values - mean) / deviation) ** 4) <= _HEAVY_TAILS:
        return mean, deviation, False
    low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
    if high == low:  # mostly one value, as the indicator of a rare category is
        return median, np.median(np.abs(values[values != median] - median)) / 2, True
    return median, high - low, True
