"""The `X` of `fit` and `predict`, in one form whatever container it came in."""

from collections.abc import Iterator, Mapping, Sized
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse

from skevo.tables.cells import Cells

# Up to this many rows, copying a numeric frame whole is quicker than taking its columns.
_ROWS_COPIED_WHOLE = 10_000
# So many rows of a C-order array are transposed at a time, which keeps them in the cache.
_ROWS_TRANSPOSED = 1000


class Frame:
    """A user's `X`, read column by column on demand and never modified.

    Attributes
    ----------
    labels : list or None
        A data frame's column labels, of any type.
    """

    def __init__(self, X: Any) -> None:
        self._source = _as_source(X)
        _check_shape(self._source.shape)
        self.n_rows, self.n_columns = self._source.shape
        self.labels = None if isinstance(self._source, np.ndarray) else list(self._source.columns)

    def __getitem__(self, position: int) -> Cells:
        is_pandas = isinstance(self._source, pd.DataFrame)
        column = (self._source.iloc if is_pandas else self._source)[:, position]
        return cells_of(column, self.describe(position))

    def __iter__(self) -> Iterator[Cells]:
        source = self._source
        if self.labels or source.dtype.kind not in "biuf" or source.flags.f_contiguous:
            return (self[position] for position in range(self.n_columns))
        transposed = np.empty(source.T.shape, source.dtype)
        for start in range(0, self.n_rows, _ROWS_TRANSPOSED):
            rows = slice(start, start + _ROWS_TRANSPOSED)
            transposed[:, rows] = source[rows].T
        return iter(transposed)

    def numbers(self) -> NDArray[Any] | None:
        """Give all cells as one numeric array, if that is at hand or cheap to make."""
        source = self._source
        if isinstance(source, np.ndarray):
            return source if source.dtype.kind in "biuf" else None
        if isinstance(source, pd.DataFrame) and len(source) <= _ROWS_COPIED_WHOLE:
            dtypes = set(source.dtypes)
            if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
                return source.to_numpy(np.float64)
        return None

    @property
    def names(self) -> list[str]:
        """What formulas call the columns: the label if it is text, else x0, x1 and so on."""
        labels = self.labels or [None] * self.n_columns
        return [str(label) if isinstance(label, str) else f"x{i}" for i, label in enumerate(labels)]

    def describe(self, position: int) -> str:
        """Name a column as an error does."""
        return f"Column {self.labels[position] if self.labels else position!r} of X"


def cells_of(column: Any, what: str) -> Cells:
    """Give the cells of any library's series, or of anything that NumPy can make an array of."""
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, pd.CategoricalDtype):
        return pd.Categorical(column)
    if isinstance(dtype, pd.DatetimeTZDtype):
        return pd.array(column)
    if not isinstance(dtype, np.dtype):
        series = nw.from_native(column, allow_series=True, pass_through=True)
        if isinstance(series, nw.Series):
            return _series_cells(series, what)
    if isinstance(column, np.ma.MaskedArray) and np.ma.is_masked(column):
        raise ValueError("Masked arrays are not supported. Mark gaps with .filled(numpy.nan).")
    array = np.asarray(column)
    # NumPy would turn the numbers of a mixed list into text.
    return np.asarray(column, object) if array.dtype.kind in "SUT" else array


def _series_cells(series: nw.Series[Any], what: str) -> Cells:
    dtype = series.dtype
    if dtype.is_nested():
        raise TypeError(f"{what} is nested. Split it into plain columns.")
    if dtype.is_float() or (dtype.is_integer() and not series.null_count()):
        return series.to_numpy()
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        in_utc = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None).to_numpy()
        return pd.array(in_utc).tz_localize("UTC").tz_convert(dtype.time_zone)
    if dtype in (nw.Datetime, nw.Duration):
        return series.to_numpy()
    if dtype == nw.Date:
        return series.cast(nw.Datetime("ms")).to_numpy()
    # An array of floats could hold neither a large integer beside a gap nor a category's gap.
    cells = np.fromiter(series.to_list(), object, len(series))
    if dtype not in (nw.Categorical, nw.Enum):
        return cells
    order = _declared_order(series)
    return pd.Categorical(cells, order, ordered=order is not None)


def _declared_order(series: nw.Series[Any]) -> list[Any] | None:
    """List the categories of a polars Enum or of an ordered Arrow dictionary."""
    if isinstance(series.dtype, nw.Enum):
        return list(series.dtype.categories)
    if series.implementation.is_polars():
        return None
    dictionary = series.alias("cells").to_frame().to_arrow()["cells"].combine_chunks()
    return dictionary.dictionary.drop_null().to_pylist() if dictionary.type.ordered else None


def _as_source(X: Any) -> Any:
    """Give an array, a pandas frame (whose labels may repeat) or any other through narwhals."""
    if type(X) is np.ndarray or isinstance(X, pd.DataFrame):
        return X
    if issparse(X):
        raise TypeError("Sparse input is not supported. Make it dense with X.toarray().")
    if isinstance(X, Mapping):
        raise TypeError("X is a dict. Make a table of its columns with pandas.DataFrame(X).")
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame. Load it first, with X.collect() or X.compute().")
    if isinstance(frame, nw.DataFrame):
        return frame
    if isinstance(X, list) and len({len(row) for row in X if isinstance(row, Sized)}) > 1:
        raise ValueError("X must be a table whose rows all have the same length.")
    return np.asarray(cells_of(X, "X"))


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
