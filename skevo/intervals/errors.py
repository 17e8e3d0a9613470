"""The errors that an engine hands over for calibration."""

from typing import NamedTuple

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.tables.rows import TrainingRows

_MOST_ROWS = 8192  # More rows would change an interval by about a percent.
_MOST_CELLS = 2**21  # To save time, a wide table has fewer rows.
_FEWEST_ROWS = 512


def rows_to_calibrate(n_features: int) -> int:
    return int(np.clip(_MOST_CELLS // (1 + n_features), _FEWEST_ROWS, _MOST_ROWS))


class Errors(NamedTuple):
    """A model's predictions of some rows, from which its errors on new rows are estimated."""

    rows: TrainingRows
    predictions: Doubles
    inflation: float = 1.0  # Errors on new rows are so many times as large as these.
    extra_deviation: float = 0.0  # This is the size of any further error that the rows cannot show.

    @property
    def residuals(self) -> Doubles:
        return self.rows.y - self.predictions


def effective_size(weight: Doubles, rows: TrainingRows) -> float:
    """Count the observations that the rows amount to under these weights, as Kish does."""
    return float(weight.sum() ** 2 / np.sum(weight**2 / rows.counts))
