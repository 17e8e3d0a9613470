"""Choose a table's features from its training rows."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skevo.tables.cells import Categories, as_found
from skevo.tables.frames import Columns
from skevo.tables.rows import sort_rows
from skevo.tables.statistics import weighted_median
from skevo.tables.table import Feature, Table

_FEW_CATEGORIES = 6  # too few to call a column an identifier, however small the table
MAX_INDICATORS = 32
# In a column with more categories than that, one needs this share of the weight to get one.
MIN_SHARE = 0.005


def learn_table(
    columns: Columns, y: NDArray[np.float64], weight: NDArray[np.float64]
) -> tuple[Table, list[NDArray[Any]]]:
    """The table's features, and their values on every row. Rows of weight 0 have no say."""
    parsed = [as_found(cells, columns.describe(i)) for i, cells in enumerate(columns)]
    used = slice(None) if weight.all() else weight > 0

    @cache
    def count_distinct_rows() -> int:
        keys = [column.codes if isinstance(column, Categories) else column for column in parsed]
        return len(sort_rows([y, *keys], np.flatnonzero(weight))[1])

    def candidates() -> Iterator[tuple[Feature, NDArray[Any]]]:
        for position, (name, column) in enumerate(zip(columns.names, parsed, strict=True)):
            if isinstance(column, Categories):
                seen = Categories(column.codes[used], column.values)
                for code in _indicated(seen, weight[used], count_distinct_rows):
                    yield Feature(name, position, column.values[code]), column.codes == code
            elif feature := _numeric_feature(name, position, column[used], weight[used]):
                yield feature, feature.encode(column)

    kept = dict(_informative(candidates(), used))
    _check_names(list(kept), columns.names)
    labels = columns.labels and [str(label) for label in columns.labels]
    named = all(isinstance(label, str) for label in columns.labels or [None])
    return Table(list(kept), columns.n_columns, labels, named), list(kept.values())


def _numeric_feature(
    name: str, position: int, values: NDArray[np.float64], weight: NDArray[np.float64]
) -> Feature | None:
    gaps = np.isnan(values)
    if gaps.all():
        return None
    if had_gaps := bool(gaps.any()):
        values, weight = values[~gaps], weight[~gaps]
    return Feature(name, position, fill=weighted_median(values, weight), had_gaps=had_gaps)


def _indicated(
    column: Categories, weight: NDArray[np.float64], count_distinct_rows: Callable[[], int]
) -> list[int]:
    """The codes of the categories that get an indicator, in the order of their values."""
    totals = np.bincount(column.codes + 1, weight, len(column.values) + 1)
    share = (totals[1:] / totals.sum()).round(12)
    codes = np.flatnonzero(totals[1:])
    is_many = len(codes) > MAX_INDICATORS
    n_rows = count_distinct_rows() if is_many else len(weight)
    if len(codes) > max(_FEW_CATEGORIES, n_rows / 2):
        return []  # an identifier
    if is_many:
        codes = codes[share[codes] >= MIN_SHARE]

    def by_value(code: int) -> tuple[bool, Any]:
        return isinstance(column.values[code], str), column.values[code]

    commonest = sorted(codes.tolist(), key=lambda code: (-share[code], by_value(code)))
    if len(codes) == 2 and not is_many and not totals[0]:
        return commonest[1:]
    return sorted(commonest[:MAX_INDICATORS], key=by_value)


def _informative(
    candidates: Iterator[tuple[Feature, NDArray[Any]]], used: slice | NDArray[np.bool_]
) -> Iterator[tuple[Feature, NDArray[Any]]]:
    """Leave out the features that are constant, or equal to an earlier one, on the used rows."""
    alike: defaultdict[tuple[Any, ...], list[NDArray[Any]]] = defaultdict(list)
    for feature, values in candidates:
        seen = values[used]
        lowest, highest = seen.argmin(), seen.argmax()
        # Features are compared in full only if these few traits agree.
        earlier = alike[lowest, highest, float(seen[lowest]), float(seen[highest])]
        if lowest != highest and not any(np.array_equal(seen, other[used]) for other in earlier):
            earlier.append(values)
            yield feature, values


def _check_names(features: list[Feature], names: list[str]) -> None:
    first = {name: position for position, name in reversed(list(enumerate(names)))}
    for feature in features:
        if first[feature.name] != feature.column:
            raise ValueError(
                f"X has different columns that are both named {feature.name!r}. Rename one."
            )
