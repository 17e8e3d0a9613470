"""Read one column as numbers or as categories, and refuse what could be misread.

`what` names the column in errors, as in "Column 'weight'" or "y".
"""

import datetime
import re
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Cells: TypeAlias = NDArray[Any] | pd.Categorical
Category = str | int | float

_NUMBERS = (Real, Decimal, np.bool_)
_TIMES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, pd.Period)
_NUMBER = r"[-+\u2212$€£¥\s]*[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?"
_NUMBER_AS_TEXT = re.compile(_NUMBER + r"[%$€£¥\s]*")
_NUMBER_WITH_UNIT = re.compile(_NUMBER + r"(\s\S{1,6}|[a-z]{1,3})")
_DATE_AS_TEXT = re.compile(
    r"""\s*(
        \d{1,4} ([-/.\ ]) (\d\d?|[A-Z][a-z]{2,8}) \2 \d{1,4} ([\ T].*)?  # 2020-01-31, 31 Jan 2020
        | [A-Z][a-z]{2,8} \ \d\d?, \ \d{4} .*                            # January 31, 2020
        | \d{4}-(0\d|1[0-2])                                             # 2020-01
        | \d\d?:\d\d (:[\d.]+)? (\ ?[AaPp][Mm])?                         # 23:59
    )\s*""",
    re.VERBOSE,
)
# A few values such as "4wd" or "36 months" are categories; more than this many are measurements.
_MAX_CATEGORIES_WITH_UNIT = 32
# The first distinct values of a text column are enough to tell what it holds.
_VALUES_INSPECTED = 1000
_OR_DECLARE = " If it holds categories, give it the dtype 'category'."


class Categories(NamedTuple):
    """A column as indices into its distinct values; -1 is a gap."""

    codes: NDArray[np.intp]
    values: list[Category]


Parsed: TypeAlias = NDArray[np.float64] | Categories


def cells_of(series: Any) -> Cells:
    """The cells of a pandas or polars series, or of anything that NumPy can make an array of."""
    dtype = getattr(series, "dtype", None)
    if isinstance(dtype, pd.CategoricalDtype):
        return pd.Categorical(series)
    if str(dtype).startswith(("Categorical", "Enum")):  # polars
        return pd.Categorical(np.asarray(series))
    if isinstance(series, np.ma.MaskedArray) and np.ma.is_masked(series):
        raise ValueError("Masked arrays are not supported. Mark gaps with .filled(numpy.nan).")
    array = np.asarray(series)
    # NumPy would turn the numbers of a mixed list into text.
    return np.asarray(series, object) if array.dtype.kind in "SUT" else array


def as_found(cells: Cells, what: str) -> Parsed:
    """A training column as numbers or as categories, whichever it holds."""
    if isinstance(cells, pd.Categorical):
        kind = cells.categories.dtype.kind
        is_measured = kind in "mM" or (kind == "f" and (cells.categories % 1 != 0).any())
        return as_numbers(cells, what) if is_measured else as_categories(cells, what)
    if cells.dtype != object or _holds_only_numbers(cells):
        return as_numbers(cells, what)
    codes, values = _factorize(cells, what)
    inspected = values[:_VALUES_INSPECTED]
    counts = np.bincount(codes + 1)[1 : 1 + len(inspected)]

    def mostly(pattern: re.Pattern[str]) -> bool:
        matches = np.array([bool(pattern.fullmatch(str(value))) for value in inspected])
        return max(matches.mean(), np.average(matches, weights=counts)) >= 0.5

    if _has_times(inspected):
        raise _dates_error(what)
    if mostly(_DATE_AS_TEXT):
        raise _dates_error(what, _OR_DECLARE)
    has_units = len(values) > _MAX_CATEGORIES_WITH_UNIT and mostly(_NUMBER_WITH_UNIT)
    if has_units or mostly(_NUMBER_AS_TEXT):
        raise _text_error(what, inspected, _OR_DECLARE + " If it is an identifier, drop it.")
    return Categories(codes, list(map(_as_category, values)))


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
            if _has_times(values):
                raise _dates_error(what)
            raise _text_error(what, values)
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
    return Categories(codes, list(map(_as_category, values)))


def _as_category(value: Any) -> Category:
    if isinstance(value, str):
        return str(value)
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


def _has_times(values: list[Any]) -> bool:
    return any(isinstance(value, _TIMES) for value in values)


def _dates_error(what: str, otherwise: str = "") -> ValueError:
    return ValueError(
        f"{what} holds dates or times. Turn them into the numbers that matter, such as days "
        f"since a start or the month, or drop them.{otherwise}"
    )


def _text_error(what: str, values: list[Any], otherwise: str = "") -> ValueError:
    texts = [value for value in values if not _is_number(value)]
    # Show the cell that kept the column from being parsed, if there is one.
    example = min(texts, key=lambda text: bool(re.fullmatch(r"[-+\d.eE]+", str(text))))
    return ValueError(
        f"{what} holds text such as {example!r} where numbers are expected. Convert it with "
        f"pandas.to_numeric, or read the file with na_values=, decimal= or thousands=.{otherwise}"
    )
