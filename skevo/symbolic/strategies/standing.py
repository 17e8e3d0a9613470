"""Compare the strategies' best trees on common rows, each under the noise that suits it best."""

import math
from dataclasses import dataclass, field

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.losses.noise import Noise, NoiseInference
from skevo.symbolic.settings import TreeSettings
from skevo.tables.rows import TrainingRows

# These are rules of thumb: the rows that are compared on, and the deviance that a node costs.
_ROWS, _NODE_COST = 600, 2.0


@dataclass(frozen=True, order=True)
class Standing:
    """How good a strategy's best tree has been. A lower score is better."""

    score: float = math.inf
    noise: Noise = field(default=Noise(math.inf), compare=False)
    # These cover the first rows.
    outlier_weights: Doubles = field(default_factory=lambda: np.ones(0), compare=False)
    unexplained: float = field(default=1.0, compare=False)  # It is weighted by the noise.


class Assessor:
    def __init__(self, rows: TrainingRows, settings: TreeSettings) -> None:
        self.rows = rows = rows.head(_ROWS)
        # Under any other loss, weights would not mean what they do for the noise.
        varies = settings.loss.for_laws.is_least_squares
        self._infer = NoiseInference(rows.y, rows.weight, rows.n_observations, varies)

    def __call__(self, predictions: Doubles, n_nodes: float) -> Standing:
        rows, (noise, deviance) = self.rows, self._infer(predictions)
        if not np.isfinite(deviance):
            return Standing()
        outliers = noise.outlier_weights(rows.y, predictions, rows.weight)
        unexplained = noise.unexplained(rows.y, predictions, rows.weight)
        return Standing(deviance + _NODE_COST * n_nodes, noise, outliers, unexplained)
