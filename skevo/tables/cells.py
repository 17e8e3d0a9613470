"""Read one column as numbers, categories or times, and refuse what could be misread.

`what` names the column in errors, as in "Column 'weight'" or "y".
"""

from dataclasses import replace
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from skevo.kernels.arrays import Doubles
from skevo.tables.dates.times import TIME_TYPES, Times, times_as_found
from skevo.tables.encoders import is_gap

Cells: TypeAlias = NDArray[Any] | pd.Categorical | pd.arrays.DatetimeArray
Category = str | int | float

# A few values such as "4wd" or "36 months" are categories; more than this many are measurements.
_MOST_CATEGORIES_WITH_UNIT = 32
# Measurements share their wording, such as "# sq ft"; addresses and hashes vary more than this.
_MOST_WORDINGS = 0.2
# The first distinct values of a text column are enough to tell what it holds.
_VALUES_INSPECTED = 300
_NUMBERS = (Real, Decimal, np.bool_)
_OR_DECLARE = " If it holds categories, give it the dtype 'category'."


class Categories(NamedTuple):
    """A column as indices into its distinct values, where -1 is a gap."""

    codes: NDArray[np.intp]
    values: list[Category]
    order: tuple[Category, ...] = ()  # These are all the declared values, if they are ordered.


Parsed: TypeAlias = Doubles | Categories | Times


def as_found(cells: Cells, what: str) -> Parsed:
    """Read a training column as numbers, categories or times, whichever it holds."""
    is_declared = isinstance(cells, pd.Categorical)
    if (cells.categories if is_declared else cells).dtype.kind in "mM":  # type: ignore[union-attr]
        return times_as_found(cells, what)
    if is_declared:
        return _as_declared(cells, what)
    if cells.dtype != object or _holds_plain_numbers(cells):
        return as_numbers(cells, what)
    codes, found = _factorize(cells, what)
    if _has_times(found):
        return times_as_found(cells, what)
    if all(_is_number(value) or is_gap(value) for value in found):
        return as_numbers(cells, what)
    column = trimmed(Categories(codes, list(map(_as_category, found))))
    _refuse_written_measurements(column, what)
    return column


def as_numbers(cells: Cells, what: str) -> Doubles:
    """Read a column as contiguous floats, with NaN for gaps. It may be a view of the user's."""
    array = np.asarray(cells)
    if array.dtype.kind in "mM":
        raise _dates_error(what)
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported. {what} holds complex numbers.")
    if array.dtype == object and _holds_plain_numbers(array):
        array = np.where(pd.isna(array), np.nan, array)
    elif array.dtype == object:
        codes, values = _factorize(array, what)
        if _has_times(values):
            raise _dates_error(what)
        if texts := [value for value in values if not (_is_number(value) or is_gap(value))]:
            raise _text_error(what, texts[:_VALUES_INSPECTED])
        array = np.array([np.nan if is_gap(v) else v for v in [*values, None]], float)[codes]
    numbers = np.ascontiguousarray(array, np.float64)
    if np.isinf(numbers).any():
        raise ValueError(
            f"{what} contains infinity, first in row {np.isinf(numbers).argmax()}. Replace it "
            "with a finite number, or with NaN to mark a gap."
        )
    return numbers


def as_categories(cells: Cells, what: str) -> Categories:
    """Read a column as its distinct values, numbers or text, and which of them each row holds."""
    codes, values = _factorize(cells, what)
    return Categories(codes, list(map(_as_category, values)))


def trimmed(column: Categories) -> Categories:
    """Strip outer spaces, make blanks gaps, and sort, so that the rows' order does not show."""
    trimmed = [value.strip() if isinstance(value, str) else value for value in column.values]
    values = sorted(set(trimmed) - {""}, key=lambda value: (isinstance(value, str), value))
    places = {value: place for place, value in enumerate(values)}
    return Categories(np.array([*(places.get(v, -1) for v in trimmed), -1])[column.codes], values)


def take(column: Parsed, rows: Any) -> Parsed:
    """Keep some rows of a column, and of the parts that have been read off its dates."""
    if isinstance(column, Times):
        parts = {part: take(values, rows) for part, values in column.parts.items()}
        return replace(column, seconds=column.seconds[rows], parts=parts)
    if isinstance(column, Categories):
        return column._replace(codes=column.codes[rows])
    return column[rows]


def comparable(column: Parsed) -> NDArray[Any]:
    """Give values that are equal where the cells are, as gaps in numbers would not be."""
    if isinstance(column, Categories):
        return column.codes
    numbers = column.seconds if isinstance(column, Times) else column
    return np.where(np.isnan(numbers), np.inf, numbers) if np.isnan(numbers).any() else numbers


def _as_declared(cells: pd.Categorical, what: str) -> Doubles | Categories:
    """Read a column of the dtype `category`. Fractions there are measurements all the same."""
    values = np.asarray(cells.categories)
    if values.dtype.kind == "f" and (values % 1 != 0).any():
        return as_numbers(cells, what)
    column = trimmed(as_categories(cells, what))
    if not cells.ordered:
        return column
    declared = trimmed(as_categories(values, what))
    order = dict.fromkeys(declared.values[code] for code in declared.codes if code >= 0)
    return column._replace(order=tuple(order))


def _refuse_written_measurements(column: Categories, what: str) -> None:
    """Refuse text that is mostly dates, numbers, or numbers in a shared wording."""
    counts = np.bincount(column.codes + 1)[1:]
    step = -(-len(counts) // _VALUES_INSPECTED)
    inspected = np.union1d(np.arange(0, len(counts), step), counts.argmax())
    texts = pd.Series([str(column.values[code]) for code in inspected], dtype=object)

    def mostly(matches: pd.Series) -> bool:
        return max(matches.mean(), np.average(matches, weights=counts[inspected])) >= 0.5

    # pandas also reads "t1" and "5-9" as days of the year 1.
    dated = texts.where(texts.str.contains(r"\d[^\d.]+\d\d|\d\.\d+\.\d\d"))
    if mostly(dated.notna()):
        dates = pd.to_datetime(dated, format="mixed", errors="coerce", utc=True)
        if mostly(dates.dt.year > 1):
            raise ValueError(
                f"{what} holds dates or times as text, which can be read in several ways. Convert "
                f"it with pandas.to_datetime or pandas.to_timedelta.{_OR_DECLARE}"
            )
    # Currency signs and separators go; a range's dash or a bound's sign keeps "5-9" a category.
    bare = texts.str.replace("\N{MINUS SIGN}", "-").str.replace(r"[^\w<>()\[\]/+-]", "", regex=True)
    is_written = pd.to_numeric(bare, errors="coerce").notna() & texts.str.contains(r"\d")
    wordings = texts.str.replace(r"[-+]?\d[\d.,]*", "#", regex=True)
    if len(counts) > _MOST_CATEGORIES_WITH_UNIT and wordings.nunique() < _MOST_WORDINGS * len(
        texts
    ):
        # A whole number after a word, as in "Store 12" or "N14228", is a label.
        is_written |= texts.str.contains(r"^\W*\d|\W\d+[.,]\d")
    if mostly(is_written):
        raise _text_error(what, list(texts), _OR_DECLARE + " If it is an identifier, drop it.")


def _as_category(value: Any) -> Category:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral) and not isinstance(value, np.timedelta64):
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


def _holds_plain_numbers(cells: NDArray[Any]) -> bool:
    kind = pd.api.types.infer_dtype(cells, skipna=True)
    return kind in ("floating", "integer", "mixed-integer-float", "boolean", "decimal", "empty")


def _is_number(value: Any) -> bool:
    return isinstance(value, _NUMBERS) and not isinstance(value, np.timedelta64)


def _has_times(values: list[Any]) -> bool:
    return any(isinstance(value, TIME_TYPES) for value in values[:_VALUES_INSPECTED])


def _dates_error(what: str) -> ValueError:
    return ValueError(
        f"{what} holds dates or durations where numbers are expected. Turn them into numbers, "
        "as by dividing a duration by pandas.Timedelta(days=1)."
    )


def _text_error(what: str, texts: list[Any], otherwise: str = "") -> ValueError:
    # The example is the cell that kept the column from being parsed, if there is one.
    is_numeral = pd.to_numeric(pd.Series(map(str, texts)), errors="coerce").notna()
    return ValueError(
        f"{what} holds text such as {texts[is_numeral.argmin()]!r} where numbers are expected. "
        "Convert it with pandas.to_numeric, after removing any unit, or read the file with "
        f"na_values=, decimal= or thousands=.{otherwise}"
    )
