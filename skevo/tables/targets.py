"""Read the target and the weights of `fit`, which have a value for every row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import column_or_1d

from skevo.kernels.arrays import Doubles
from skevo.tables.cells import as_numbers
from skevo.tables.frames import cells_of


def target_cells(y: Any, wrapper: str) -> NDArray[Any]:
    """Give the target as one column. The `wrapper` is scikit-learn's cure for more."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")
    cells: NDArray[Any] = np.asarray(cells_of(y, "y"))
    if cells.ndim == 2 and cells.shape[1] > 1:
        raise ValueError(
            f"y should be a 1d array, but has {cells.shape[1]} columns. To fit a model to each "
            f"target, wrap the estimator in sklearn.multioutput.{wrapper}."
        )
    return cells if cells.ndim == 1 else column_or_1d(cells, warn=True)


def read_target(y: Any, n_rows: int) -> Doubles:
    """Give the target as finite floats."""
    cells = target_cells(y, "MultiOutputRegressor")
    if cells.dtype.kind in "OUS" and (words := _words(cells)):
        raise ValueError(
            f"y holds text such as {words[0]!r}, and a regressor predicts numbers. To predict "
            "classes, use PORTSClassifier, SGPClassifier or NEATClassifier."
        )
    return _read_complete(cells, "y", n_rows)


def _words(cells: NDArray[Any]) -> list[str]:
    """List the first cells, if they are words and not numbers written as text."""
    first = [str(cell) for cell in cells[:100].tolist() if isinstance(cell, str) and cell.strip()]
    is_words = 2 * sum(cell.strip()[0].isalpha() for cell in first) > len(cells[:100])
    return first if is_words else []


def read_weights(sample_weight: Any, n_rows: int) -> Doubles:
    """Give the weights as finite floats, none negative and not all zero."""
    if sample_weight is None:
        return np.ones(n_rows)
    cells: NDArray[Any] = np.asarray(cells_of(sample_weight, "sample_weight"))
    if cells.ndim == 0:
        cells = np.full(n_rows, cells)
    weights = _read_complete(cells, "sample_weight", n_rows)
    if weights.min() < 0:
        raise ValueError(
            f"sample_weight is negative in row {weights.argmin()}. Use 0 to leave a row out."
        )
    if not weights.any():
        raise ValueError("sample_weight is zero in every row; at least one must be positive.")
    return weights


def _read_complete(cells: NDArray[Any], what: str, n_rows: int) -> Doubles:
    check_length(cells, what, n_rows)
    numbers = as_numbers(cells, what)
    check_no_gaps(np.isnan(numbers), what)
    return numbers


def check_length(cells: NDArray[Any], what: str, n_rows: int) -> None:
    if cells.shape != (n_rows,):
        raise ValueError(
            f"Found inconsistent numbers of samples: {what} has the shape {cells.shape}, and "
            f"needs one value for each of the {n_rows} rows of X."
        )


def check_no_gaps(gaps: NDArray[np.bool_], what: str) -> None:
    if gaps.any():
        raise ValueError(
            f"{what} contains NaN: it is missing in {gaps.sum()} row(s), first in row "
            f"{gaps.argmax()}. Drop those rows."
        )
