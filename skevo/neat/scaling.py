"""From the user's units to numbers near 1, in float64. The fitted network shows all of it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from skevo.base.protocols import State, TrainingRows
from skevo.kernels.arrays import Doubles
from skevo.storage.state import read_array, require
from skevo.tables.statistics import mean_and_spread

# A feature with heavier tails than this is squashed. A normal one has a kurtosis of 3.
_HEAVY_TAILS = 4.0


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


def min_max_scaling(rows: TrainingRows) -> Scaling:
    """The paper's: the features and, last, the target, each mapped to [0, 1]."""
    return _plain([(values.min(), np.ptp(values)) for values in (*rows.X, rows.y)])


def standard_scaling(rows: TrainingRows) -> Scaling:
    """The features and, last, the target, each with a mean of 0 and a deviation of 1."""
    return _plain([mean_and_spread(values, rows.weight) for values in (*rows.X, rows.y)])


def squashing_scaling(rows: TrainingRows, standard: Scaling) -> Scaling:
    """Like `standard`, but squash each feature in which a few far values flatten the rest."""
    centre, scale = standard.centre.copy(), standard.scale.copy()
    squashed = np.zeros(len(scale), bool)
    for feature, values in enumerate(rows.X):
        squares = np.minimum(np.abs(values - centre[feature]) / scale[feature], 1e6) ** 2
        if np.average(squares * squares, weights=rows.weight) > _HEAVY_TAILS:
            low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
            # A feature may be mostly one value, as the indicator of a rare category is.
            spread = high - low or np.median(np.abs(values[values != median] - median))
            centre[feature], scale[feature], squashed[feature] = median, spread, True
    return Scaling(centre, scale, squashed)


def _plain(centres_and_scales: list[tuple[float, float]]) -> Scaling:
    centre, scale = np.array(centres_and_scales).T.copy()
    return Scaling(centre, np.where(scale > 0, scale, 1.0), np.zeros(len(scale), bool))
