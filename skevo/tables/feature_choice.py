"""Choose a table's features from its training rows."""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.arrays import Doubles
from skevo.tables.cells import Categories, Parsed
from skevo.tables.encoders import aliases
from skevo.tables.features import Feature
from skevo.tables.frames import Frame
from skevo.tables.sorting import sort_rows
from skevo.tables.statistics import weighted_median
from skevo.tables.table import Column, Table

# All of these numbers are rules of thumb.
# Up to so many categories, indicators alone are short enough, and no column is an identifier.
_FEW_CATEGORIES = 6
MOST_INDICATORS = 32
# In a column with more categories than that, one needs this share of the weight for an indicator.
_LEAST_SHARE = 0.005
# A column in which any value has so many distinct rows is no identifier.
_COMMON_ROWS = 10
# A cell is wild if the gap before it is so many times as wide as the range of the other cells,
# and if at most this share of the weight lies out there.
_WILD_GAP, _WILD_SHARE = 10, 0.25


def learn_table(frame: Frame, parsed: list[Parsed], y: Doubles, weight: Doubles) -> Table:
    """Learn the features of the `parsed` columns. Effects are left empty, to be estimated."""

    @cache
    def distinct_rows() -> NDArray[np.intp]:
        keys = [each.codes if isinstance(each, Categories) else each for each in parsed]
        order, starts = sort_rows([y, *keys])
        # With no other column to tell rows apart, those that repeat are taken for no copies.
        return order[starts] if len(parsed) > 1 else order

    features: list[Feature] = []
    columns: list[Column] = []
    is_new = _novelty_test()
    for name, column in zip(frame.names, parsed, strict=True):
        if isinstance(column, Categories):
            offered = _category_features(name, column, weight, distinct_rows)
        else:
            offered = _number_features(name, column, weight)
        kept = [feature for feature in offered if is_new(feature, column)]
        if kept and name in (earlier.name for earlier in columns):
            raise ValueError(f"X has different columns that are both named {name!r}. Rename one.")
        features += kept
        columns.append(_describe(name, column) if kept else Column(name, "nothing"))
    _warn_of_text(columns, parsed, features)
    labels = frame.labels and [str(label) for label in frame.labels]
    named = all(isinstance(label, str) for label in frame.labels or [None])
    return Table(columns, _describe("y", y), features, labels, named)


def _describe(name: str, column: Parsed) -> Column:
    if isinstance(column, Categories):
        return Column(name, "categories")
    return Column(name, "numbers", float(np.nanmin(column)), float(np.nanmax(column)))


def _number_features(name: str, values: Doubles, weight: Doubles) -> Iterator[Feature]:
    gaps = np.isnan(values)
    if gaps.all():
        return
    if has_gaps := bool(gaps.any()):
        values, weight = values[~gaps], weight[~gaps]
    fill = weighted_median(values, weight)
    yield Feature("fill_gaps" if has_gaps else "number", name, (fill,))
    if has_gaps:
        yield Feature("missing", name)
    distinct = np.unique(values)
    low, high = -_last_tame(-distinct[::-1]), _last_tame(distinct)
    is_wild = (values < low) | (values > high)
    if is_wild.any() and weight[is_wild].sum() <= _WILD_SHARE * weight.sum():
        # The column itself stays, since a law may hold out there too.
        digits = 1 - math.floor(math.log10(max(high / 2 - low / 2, 1e-300)))
        margin = 0.5 * 10.0**-digits
        yield Feature(
            "clip", name, (round(low - margin, digits), round(high + margin, digits), fill)
        )
        for code in {distinct[0], distinct[-1]} - {low, high}:
            if np.count_nonzero(values == code) > 1:  # It is a code, such as -999 for a gap.
                yield Feature("indicator", name, (float(code),))


def _last_tame(distinct: Doubles) -> float:
    """Find the last of some rising values before the first wide gap in their upper half."""
    start, middle = (len(distinct) - 1) // 4, max(len(distinct) // 2, 1)
    upper = distinct[middle:] / 2
    is_wide = np.diff(upper) / _WILD_GAP > upper[:-1] - distinct[start] / 2
    return float(distinct[middle + is_wide.argmax()] if is_wide.any() else distinct[-1])


def _category_features(
    name: str, column: Categories, weight: Doubles, distinct_rows: Callable[[], NDArray[np.intp]]
) -> Iterator[Feature]:
    totals = np.bincount(column.codes + 1, weight, len(column.values) + 1)
    share, has_gaps = (totals[1:] / totals.sum()).round(12), bool(totals[0])
    codes = np.flatnonzero(totals[1:])
    if len(codes) > _FEW_CATEGORIES:
        rows = distinct_rows() if len(codes) > MOST_INDICATORS else slice(None)
        if _is_identifier(np.bincount(column.codes[rows] + 1)[1:]):
            yield Feature("missing", name)
            return
        yield Feature("effect", name, ({},))
    commonest = codes[np.argsort(-share[codes], kind="stable")]
    if len(codes) > MOST_INDICATORS:
        commonest = commonest[share[commonest] >= _LEAST_SHARE][:MOST_INDICATORS]
    elif len(codes) == 2 and not has_gaps:
        commonest = commonest[1:]
    by_alias = _by_alias(column, codes)
    for code in np.sort(commonest):
        category = column.values[code]
        rivals = {rival for alias in aliases(category) for rival in by_alias[alias]} - {code}
        yield Feature("indicator", name, (category, *(column.values[r] for r in sorted(rivals))))
    if len(codes) > 1:
        yield Feature("missing", name)


def _is_identifier(counts: NDArray[np.intp]) -> bool:
    """Tell, from each value's number of rows, whether most rows have a value of their own."""
    return bool(2 * np.sum(counts == 1) > counts.sum() and counts.max() < _COMMON_ROWS)


def _by_alias(column: Categories, codes: NDArray[np.intp]) -> dict[Any, list[int]]:
    groups = defaultdict(list)
    for code in codes.tolist():
        for alias in aliases(column.values[code]):
            groups[alias].append(code)
    return groups


def _novelty_test() -> Callable[[Feature, Parsed], bool]:
    """Make a test that fails for a constant feature, or one equal to any that has passed it."""
    alike: defaultdict[tuple[Any, ...], list[NDArray[Any]]] = defaultdict(list)

    def is_new(feature: Feature, column: Parsed) -> bool:
        is_effect = feature.kind == "effect" and isinstance(column, Categories)
        values = column.codes if is_effect else feature.encode(column)  # type: ignore[union-attr]
        lowest, highest = values.argmin(), values.argmax()
        # Features are compared in full only if these few traits agree.
        earlier = alike[is_effect, lowest, highest, float(values[lowest]), float(values[highest])]
        if lowest == highest or any(np.array_equal(values, other) for other in earlier):
            return False
        earlier.append(values)
        return True

    return is_new


def _warn_of_text(columns: list[Column], parsed: list[Parsed], features: list[Feature]) -> None:
    """Warn once of all text that is left out, and once of categories that may be misspelt."""
    used = {feature.column for feature in features if feature.kind != "missing"}
    left_out, variants = [], []
    for column, cells in zip(columns, parsed, strict=True):
        if isinstance(cells, Categories) and column.name not in used:
            left_out.append(column.name)
        elif isinstance(cells, Categories):
            groups = _by_alias(cells, np.unique(cells.codes[cells.codes >= 0])).values()
            if group := next((codes for codes in groups if len(codes) > 1), None):
                variants.append(f"{[cells.values[code] for code in group]} in {column.name!r}")
    if left_out:
        message = f"The text in {left_out} is left out, as it identifies rows, is constant, or "
        warnings.warn(f"{message}repeats another column. See ignored_columns_.", stacklevel=5)
    if variants:
        message = f"Categories that differ only in spelling are kept apart: {'; '.join(variants)}."
        warnings.warn(f"{message} If they mean the same, spell them alike.", stacklevel=5)
