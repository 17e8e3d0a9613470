"""Choose a table's features from its training rows."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skevo.checks.warning import warn
from skevo.formulas.parsing import key_of
from skevo.kernels.arrays import Doubles
from skevo.tables.cells import Categories, Parsed, comparable
from skevo.tables.dates.part_choice import choose_parts
from skevo.tables.dates.times import Times
from skevo.tables.encoders import aliases
from skevo.tables.features import Feature
from skevo.tables.frames import Frame
from skevo.tables.sorting import sort_rows
from skevo.tables.statistics import tame_range, weighted_median
from skevo.tables.table import Column, Table

# All of these numbers are rules of thumb.
# Up to so many categories, indicators alone are short enough, and no column is an identifier.
_FEW_CATEGORIES = 6
MOST_INDICATORS = 32
# In a column with more categories than that, one needs this share of the weight for an indicator.
_INDICATOR_SHARE = 0.005
# A column in which any value has so many distinct rows is no identifier.
_COMMON_ROWS = 10
# Cells far from the others are wild only if at most this share of the weight lies out there.
_WILD_SHARE = 0.25


def learn_table(
    frame: Frame, parsed: list[Parsed], y: Doubles, weight: Doubles, wanted: Collection[Hashable]
) -> Table:
    """Learn the features of the `parsed` columns. Effects are left empty, to be estimated.

    A feature whose text has a `wanted` key is kept, even if it is constant or repeats another.
    """

    def is_wanted(feature: Feature) -> bool:
        return bool(wanted) and key_of(feature.text) in wanted

    @cache
    def without_copies() -> NDArray[np.intp]:
        order, starts = sort_rows([y, *map(comparable, parsed)])
        # With only a category to tell rows apart, those that repeat are taken for no copies.
        return order if len(parsed) == 1 and isinstance(parsed[0], Categories) else order[starts]

    features: list[Feature] = []
    columns: list[Column] = []
    is_new = _novelty_test()
    for name, column in zip(frame.names, parsed, strict=True):
        if isinstance(column, Categories):
            offered = _category_features(
                name, column, weight, without_copies, is_wanted if wanted else None
            )
        elif isinstance(column, Times):
            offered = _time_features(name, column, weight, len(without_copies()))
        else:
            offered = _number_features(name, column, weight)
        kept = [feature for feature in offered if is_new(feature, column) or is_wanted(feature)]
        if kept and name in (earlier.name for earlier in columns):
            raise ValueError(f"X has different columns that are both named {name!r}. Rename one.")
        features += kept
        ignored = Column(name, "nothing", held_text=isinstance(column, Categories))
        columns.append(_describe(name, column) if kept else ignored)
    labels = frame.labels and [str(label) for label in frame.labels]
    named = all(isinstance(label, str) for label in frame.labels or [None])
    table = Table(columns, _describe("y", y), features, labels, named)
    _warn_of_text(table, parsed)
    return table


def _describe(name: str, column: Parsed) -> Column:
    if isinstance(column, Categories):
        return Column(name, "categories")
    if isinstance(column, Times):
        return replace(_describe(name, column.seconds), holds=column.holds, zone=column.zone)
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
    low, high = tame_range(distinct)
    is_wild = (values < low) | (values > high)
    if is_wild.any() and weight[is_wild].sum() <= _WILD_SHARE * weight.sum():
        # The column itself stays, since a law may hold out there too.
        digits = 1 - math.floor(math.log10(max(high / 2 - low / 2, 1e-300)))
        margin = 0.5 * 10.0**-digits
        # Adding 0 keeps an end from being shown as -0.
        ends = round(low - margin, digits) + 0, round(high + margin, digits) + 0
        yield Feature("clip", name, (*ends, fill))
        for code in {distinct[0], distinct[-1]} - {low, high}:
            if np.count_nonzero(values == code) > 1:  # It is a code, such as -999 for a gap.
                yield Feature("indicator", name, (float(code),))


def _time_features(name: str, times: Times, weight: Doubles, n_rows: int) -> Iterator[Feature]:
    for part, has_indicators in choose_parts(times, n_rows):
        values = part.of(times)
        if isinstance(values, Categories):
            marked = values.values if has_indicators else []
            features = [Feature("effect", name, ({},))]
            features += [Feature("indicator", name, (category,)) for category in marked]
        else:
            features = list(_number_features(name, values, weight))
        yield from (replace(each, part=part) for each in features if not each.marks_gaps)
    if np.isnan(times.seconds).any():
        yield Feature("missing", name)


def _rank_feature(name: str, column: Categories, weight: Doubles) -> Feature:
    ranks = Feature("rank", name, (column.order, np.nan)).encode(column)
    is_known = column.codes >= 0
    return Feature("rank", name, (column.order, weighted_median(ranks[is_known], weight[is_known])))


def _category_features(
    name: str,
    column: Categories,
    weight: Doubles,
    without_copies: Callable[[], NDArray[np.intp]],
    is_wanted: Callable[[Feature], bool] | None,
) -> Iterator[Feature]:
    totals = np.bincount(column.codes + 1, weight, len(column.values) + 1)
    share, has_gaps = (totals[1:] / totals.sum()).round(12), bool(totals[0])
    codes = np.flatnonzero(totals[1:])
    if column.order and len(codes) > 2:
        yield _rank_feature(name, column, weight)
    if len(codes) > _FEW_CATEGORIES:
        rows = without_copies() if len(codes) > MOST_INDICATORS else slice(None)
        if _is_identifier(np.bincount(column.codes[rows] + 1)[1:]):
            yield from [Feature("missing", name)] * has_gaps
            return
        yield Feature("effect", name, ({},))
    commonest = codes[np.argsort(-share[codes], kind="stable")]
    if len(codes) > MOST_INDICATORS:
        commonest = commonest[share[commonest] >= _INDICATOR_SHARE][:MOST_INDICATORS]
    elif len(codes) == 2 and not has_gaps:
        commonest = commonest[1:]
    by_alias = _by_alias(column, codes)
    if is_wanted:
        named = [c for c in codes if is_wanted(Feature("indicator", name, (column.values[c],)))]
        commonest = np.union1d(commonest, named).astype(int)
    for code in np.sort(commonest):
        category = column.values[code]
        rivals = {rival for alias in aliases(category) for rival in by_alias[alias]} - {code}
        yield Feature("indicator", name, (category, *(column.values[r] for r in sorted(rivals))))
    if len(codes) > 1 and has_gaps:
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
        column = feature.source(column)
        is_effect = feature.is_effect and isinstance(column, Categories)
        values = column.codes if is_effect else feature.encode(column)  # type: ignore[union-attr]
        lowest, highest = values.argmin(), values.argmax()
        # Features are compared in full only if these few traits agree.
        earlier = alike[is_effect, lowest, highest, float(values[lowest]), float(values[highest])]
        if lowest == highest or any(np.array_equal(values, other) for other in earlier):
            return False
        earlier.append(values)
        return True

    return is_new


def _warn_of_text(table: Table, parsed: list[Parsed]) -> None:
    """Warn once of all text that is left out, and once of categories that may be misspelt."""
    ignored = set(table.ignored)
    left_out, variants = [], []
    for column, cells in zip(table.columns, parsed, strict=True):
        if isinstance(cells, Categories) and column in ignored:
            left_out.append(column.name)
        elif isinstance(cells, Categories):
            groups = _by_alias(cells, np.unique(cells.codes[cells.codes >= 0])).values()
            if group := next((codes for codes in groups if len(codes) > 1), None):
                variants.append(f"{[cells.values[code] for code in group]} in {column.name!r}")
    if left_out:
        message = f"The text in {left_out} is left out, as it identifies rows, is constant, or "
        warn(f"{message}repeats another column. See ignored_columns_.")
    if variants:
        message = f"Categories that differ only in spelling are kept apart: {'; '.join(variants)}."
        warn(f"{message} If they mean the same, spell them alike.")
