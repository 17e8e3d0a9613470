"""Read one column as numbers or as categories, and refuse what could be misread.

`what` names the column in errors, as in "Column 'weight'" or "y".
"""

import datetime
import re
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Cells = NDArray[Any] | pd.Categorical
Category = str | int | float

_NUMBERS = (Real, Decimal, np.bool_)
_TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, pd.Period)
_NUMBER_AS_TEXT = re.compile(r"[-+\u2212$€£¥\s]*[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?[%$€£¥\s]*")
_DATE_AS_TEXT = re.compile(
    r"\s*(\d{1,4}([-/.])(\d\d?|[A-Z][a-z]{2})\2\d{1,4}([ T].*)?|\d\d?:\d\d(:[\d.]+)?)\s*"
)
# The first distinct values of a text column are enough to tell what it holds.
_VALUES_INSPECTED = 1000


class Categories(NamedTuple):
    """A column as indices into its distinct values; -1 is a gap."""

    codes: NDArray[np.intp]
    values: list[Category]


def cells_of(series: Any) -> Cells:
    """The cells of a pandas or polars series, or of anything that NumPy can make an array of."""
    dtype = getattr(series, "dtype", None)
    if isinstance(dtype, pd.CategoricalDtype):
        return pd.Categorical(series)
    if str(dtype).startswith(("Categorical", "Enum")):  # polars
        return pd.Categorical(np.asarray(series))
    if isinstance(series, np.ma.MaskedArray):
        return np.where(series.mask, np.nan if series.dtype.kind in "biuf" else None, series.data)
    array = np.asarray(series)
    # NumPy would turn the numbers of a mixed list into text.
    return np.asarray(series, object) if array.dtype.kind in "SUT" else array


def holds_categories(cells: Cells, what: str) -> bool:
    """Whether a training column holds categories rather than numbers."""
    if isinstance(cells, pd.Categorical):
        values = cells.categories
        return values.dtype.kind != "f" or bool((values % 1 == 0).all())
    if cells.dtype != object or _holds_only_numbers(cells):
        return False
    values = _factorize(cells, what)[1][:_VALUES_INSPECTED]
    if any(isinstance(value, _TIMES) for value in values) or _mostly(_DATE_AS_TEXT, values):
        raise _dates_error(what)
    if _mostly(_NUMBER_AS_TEXT, values):
        raise _text_error(what, values, "If it holds categories, give it the dtype 'category'.")
    return True


def as_numbers(cells: Cells, what: str) -> NDArray[np.float64]:
    """The column as contiguous floats, with NaN for gaps. May be a view of the user's data."""
    array = np.asarray(cells)
    if array.dtype.kind in "mM":
        raise _dates_error(what)
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported. {what} holds complex numbers.")
    if array.dtype.kind not in "biuf":
        if not _holds_only_numbers(array):
            values = _factorize(array, what)[1][:_VALUES_INSPECTED]
            if any(isinstance(value, _TIMES) for value in values):
                raise _dates_error(what)
            raise _text_error(what, values, "It has to hold numbers.")
        array = np.where(pd.isna(array), np.nan, array)
    numbers = np.ascontiguousarray(array, np.float64)
    if np.isinf(numbers).any():
        raise ValueError(
            f"{what} contains infinity, first in row {np.isinf(numbers).argmax()}. Replace it "
            "with a finite number, or with NaN to mark a gap."
        )
    return numbers


def as_categories(cells: Cells, what: str) -> Categories:
    """The column's distinct values, as numbers or text, and which of them each row holds."""
    codes, values = _factorize(cells, what)
    return Categories(codes, [v if type(v) is str else _as_category(v) for v in values])


def _as_category(value: Any) -> Category:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, float | np.floating) and np.isfinite(value):
        return int(value) if value.is_integer() else float(value)
    return str(value)


def _factorize(cells: Cells, what: str) -> tuple[NDArray[np.intp], list[Any]]:
    try:
        codes, values = pd.factorize(cells)
    except TypeError as error:
        raise TypeError(
            f"{what} holds an {error}. Each cell of the argument must be a string or a number."
        ) from None
    return codes, list(values)


def _holds_only_numbers(cells: NDArray[Any]) -> bool:
    kind = pd.api.types.infer_dtype(cells, skipna=True)
    if kind in ("floating", "integer", "mixed-integer-float", "boolean", "decimal", "empty"):
        return True
    return all(_is_number(cell) or pd.isna(cell) is True for cell in cells)


def _is_number(value: Any) -> bool:
    return isinstance(value, _NUMBERS) and not isinstance(value, np.timedelta64)


def _mostly(pattern: re.Pattern[str], values: list[Any]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(str(value))) for value in values) >= len(values)


def _dates_error(what: str) -> ValueError:
    return ValueError(
        f"{what} holds dates or times. Turn them into the numbers that matter, such as days "
        "since a start or the month, or drop them."
    )


def _text_error(what: str, values: list[Any], otherwise: str) -> ValueError:
    texts = [value for value in values if not _is_number(value)]
    # Show the cell that kept the column from being parsed, if there is one.
    example = min(texts, key=lambda text: bool(re.fullmatch(r"[-+\d.eE]+", str(text))))
    return ValueError(
        f"{what} holds text such as {example!r} where numbers are expected. Convert it with "
        "pandas.to_numeric, or read the file with na_values=, decimal= or thousands=. " + otherwise
    )
