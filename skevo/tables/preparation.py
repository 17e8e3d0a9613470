"""From the arguments of `fit` to a table and its training rows, in a canonical form.

Shuffling the user's rows, changing their units, or repeating a row instead of weighting it leaves
the search the very same rows, in the same order.
"""

import math
import zlib
from collections.abc import Collection, Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.arrays import Doubles
from skevo.kernels.random import scramble
from skevo.tables.cells import Categories, Parsed, as_found, comparable, trimmed
from skevo.tables.effect_features import review_seasons, with_effects
from skevo.tables.evidence import count_observations, replication
from skevo.tables.feature_choice import learn_table
from skevo.tables.features import encode_rows
from skevo.tables.frames import Frame, read_target, read_weights
from skevo.tables.rows import TrainingRows
from skevo.tables.sorting import sort_rows
from skevo.tables.table import Column, Table

# A key ignores so many of float32's 23 bits, so that rounding under other units seldom shows.
_IGNORED_BITS = 11
_WEIGHT_BITS = 32
# For labels, a column of up to so many numbers is a scale, such as a rating, whose values recur.
_MOST_LEVELS_FOR_LABELS = 32
_KEY_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # This is 2**64 over the golden ratio.


def prepare(
    frame: Frame,
    y: Any,
    sample_weight: Any,
    table: Table | None,
    wanted: Collection[Hashable] = (),
    reviews_seasons: bool = True,
    are_labels: bool = False,
) -> tuple[Table, TrainingRows]:
    """Learn a table, or go on with that of an earlier fit. Effects are estimated either way."""
    target, given = read_target(y, frame.n_rows), read_weights(sample_weight, frame.n_rows)
    # Scaling by a power of two loses no digit, and keeps sums of weights from overflowing.
    exponent = np.frexp(given.max())[1]
    weight = np.ldexp(given, -exponent)
    used = slice(None) if weight.all() else weight > 0
    target, weight = target[used], weight[used]
    is_new = table is None
    if table is None:
        found = [_take(as_found(c, frame.describe(at)), used) for at, c in enumerate(frame)]
        table = learn_table(frame, found, target, weight, wanted)
        columns = {name: found[position] for name, position in table.positions.items()}
        del found
    else:
        columns = {name: _take(_reread(table, frame, name), used) for name in table.positions}

    key = _keys(table, columns, target)
    order, starts = sort_rows([key, target, *map(comparable, columns.values())])
    taken, repeats = order[starts], np.diff(starts, append=len(order)).astype(float)
    weight = np.add.reduceat(weight[order], starts)
    for name in columns:
        columns[name] = _take(columns[name], taken)
    heaviest = np.ldexp(weight.max(), np.clip(exponent, -100, 100))
    weight = _rounded(weight / weight.max())
    cells = list(map(comparable, columns.values()))
    counts, n_observations = count_observations(
        cells,
        target[taken],
        repeats,
        weight,
        heaviest,
        _count_levels(columns, _MOST_LEVELS_FOR_LABELS if are_labels else 2),
        are_labels,
    )
    del cells

    X = encode_rows(table.features, columns, len(taken))
    rows = TrainingRows(
        X,
        target[taken],
        weight / weight.mean(),
        n_observations,
        counts,
        key[taken],
        replication=replication(repeats, counts),
    )
    if is_new and reviews_seasons:
        table, rows = review_seasons(table, rows, columns)
    return with_effects(table, rows, columns)


def _rounded(weight: Doubles) -> Doubles:
    """Drop the last bits, which differ between weights of the same proportions."""
    mantissa, exponent = np.frexp(weight)
    return np.ldexp(np.round(np.ldexp(mantissa, _WEIGHT_BITS)), exponent - _WEIGHT_BITS)


def _reread(table: Table, frame: Frame, name: str) -> Parsed:
    column = table.parse(frame, name)
    is_exact = any(each.kind == "equals" for each in table.features if each.column == name)
    return trimmed(column) if isinstance(column, Categories) and not is_exact else column


def _take(column: Parsed, rows: Any) -> Parsed:
    return (
        column._replace(codes=column.codes[rows])
        if isinstance(column, Categories)
        else column[rows]
    )


def _keys(table: Table, columns: dict[str, Parsed], y: Doubles) -> NDArray[np.uint64]:
    key = _bits(table.target, y).astype(np.uint64)
    for name, column in columns.items():
        key *= _KEY_MULTIPLIER
        key += _bits(table.columns[table.positions[name]], column)
    return scramble(key)  # type: ignore[arg-type, return-value]


@np.errstate(all="ignore")
def _bits(described: Column, column: Parsed) -> NDArray[np.uint32]:
    """Reduce each cell to bits: a category's checksum, or a number's rounded place in its range."""
    if isinstance(column, Categories):
        texts = [ascii(value).casefold().encode() for value in [*column.values, None]]
        return np.array(list(map(zlib.crc32, texts)), np.uint32)[column.codes]
    place = comparable(column) - described.low
    place /= (described.high - described.low) or 1.0
    bits = (place.astype(np.float32) + np.float32(0)).view(np.uint32)
    return (bits + (1 << _IGNORED_BITS - 1)) >> _IGNORED_BITS


def _count_levels(columns: dict[str, Parsed], most_numbers: int) -> float:
    """Count the combinations that the columns can take, if all are categories or few numbers."""
    n_levels = 1.0
    for column in columns.values():
        levels = len(np.unique(comparable(column)))
        if levels > most_numbers and not isinstance(column, Categories):
            return math.inf
        n_levels *= levels
    return n_levels
