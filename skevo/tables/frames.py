"""The arguments of `fit` and `predict`, in one form whatever container they came in."""

from collections.abc import Iterator, Sized
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils.validation import column_or_1d

from skevo.tables.cells import Cells, as_numbers, cells_of

# Up to this many rows, copying a numeric frame whole is quicker than taking its columns.
_ROWS_COPIED_WHOLE = 10_000
_ROWS_TRANSPOSED = 1000


class Columns:
    """A user's `X`, read column by column on demand and never modified.

    Attributes
    ----------
    labels : list or None
        A frame's column labels, of any type.
    matrix : ndarray or None
        All cells, where they are at hand as one numeric array.
    """

    def __init__(self, X: Any) -> None:
        if issparse(X):
            raise TypeError("Sparse input is not supported. Make it dense with X.toarray().")
        is_frame = hasattr(X, "shape") and hasattr(X, "columns")
        self.labels: list[Any] | None = list(X.columns) if is_frame else None
        self._source = X if is_frame else _as_array(X)
        _check_shape(self._source.shape)
        self.n_rows, self.n_columns = self._source.shape
        self.matrix = _numeric_matrix(self._source)

    def __getitem__(self, position: int) -> Cells:
        if self.matrix is not None:
            return self.matrix[:, position]
        if isinstance(self._source, pd.DataFrame):
            return cells_of(self._source.iloc[:, position])
        cells = cells_of(self._source[:, position])
        if cells.ndim > 1:
            raise TypeError(f"{self.describe(position)} is nested. Split it into plain columns.")
        return cells

    def __iter__(self) -> Iterator[Cells]:
        if self.matrix is None or self.matrix.flags.f_contiguous:
            return (self[position] for position in range(self.n_columns))
        # Transposing block by block reads the matrix once, rather than once for each column.
        transposed = np.empty(self.matrix.T.shape)
        for start in range(0, self.n_rows, _ROWS_TRANSPOSED):
            rows = slice(start, start + _ROWS_TRANSPOSED)
            transposed[:, rows] = self.matrix[rows].T
        return iter(transposed)

    @property
    def names(self) -> list[str]:
        """What formulas call the columns: the label if it is text, else x0, x1 and so on."""
        labels = self.labels or [None] * self.n_columns
        return [str(label) if isinstance(label, str) else f"x{i}" for i, label in enumerate(labels)]

    def describe(self, position: int) -> str:
        """How an error names a column."""
        return f"Column {self.labels[position] if self.labels else position!r} of X"


def read_target(y: Any, n_rows: int) -> NDArray[np.float64]:
    """The target as finite floats."""
    if y is None:
        raise ValueError("fit requires y to be passed, but the target y is None.")
    cells: NDArray[Any] = np.asarray(cells_of(y))
    if cells.ndim != 1:
        cells = column_or_1d(cells, warn=True)
    return _read_complete(cells, "y", n_rows)


def read_weights(sample_weight: Any, n_rows: int) -> NDArray[np.float64]:
    """The weights as finite floats, none negative and not all zero."""
    cells: NDArray[Any] = np.asarray(cells_of(1.0 if sample_weight is None else sample_weight))
    if cells.ndim == 0:
        cells = np.full(n_rows, cells)
    weights = _read_complete(cells, "sample_weight", n_rows)
    if weights.min() < 0:
        raise ValueError(
            f"sample_weight is negative in row {weights.argmin()}. Use 0 to leave a row out."
        )
    if not weights.any():
        raise ValueError("sample_weight is zero in every row; at least one must be positive.")
    # Scaling by a power of two loses no digit, and keeps sums of weights from overflowing.
    return np.ldexp(weights, -np.frexp(weights.max())[1])


def _read_complete(cells: NDArray[Any], what: str, n_rows: int) -> NDArray[np.float64]:
    if cells.shape != (n_rows,):
        raise ValueError(
            f"Found inconsistent numbers of samples: {what} has the shape {cells.shape}, and "
            f"needs one value for each of the {n_rows} rows of X."
        )
    numbers = as_numbers(cells, what)
    if (gaps := np.isnan(numbers)).any():
        raise ValueError(
            f"{what} contains NaN: it is missing in {gaps.sum()} row(s), first in row "
            f"{gaps.argmax()}. Drop those rows."
        )
    return numbers


def _as_array(X: Any) -> NDArray[Any]:
    if isinstance(X, list) and len({len(row) for row in X if isinstance(row, Sized)}) > 1:
        raise ValueError("X must be a table whose rows all have the same length.")
    return np.asarray(X if type(X) is np.ndarray else cells_of(X))


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"Expected a 2D array or a data frame for X, got {len(shape)} dimension(s). Reshape "
            "your data with X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if one row."
        )
    if 0 in shape:
        lacking = "sample" if shape[0] == 0 else "feature"
        raise ValueError(
            f"Found X with 0 {lacking}(s) (shape={shape}) while a minimum of 1 is required."
        )


def _numeric_matrix(source: Any) -> NDArray[Any] | None:
    if isinstance(source, np.ndarray):
        return source if source.dtype.kind in "biuf" else None
    if isinstance(source, pd.DataFrame) and len(source) <= _ROWS_COPIED_WHOLE:
        dtypes = set(source.dtypes)
        if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
            return source.to_numpy(np.float64)
    return None
