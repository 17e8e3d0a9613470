"""From the arguments of `fit` to a table and its distinct rows, in a canonical form.

Shuffling the user's rows, changing their units, or repeating a row instead of weighting it leaves
the search the very same rows, in the same order.
"""

import zlib
from collections.abc import Collection, Hashable
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.arrays import Doubles
from skevo.kernels.random import scramble
from skevo.tables.cells import Categories, Parsed, as_found, comparable, take, trimmed
from skevo.tables.feature_choice import learn_table
from skevo.tables.features import encode_rows
from skevo.tables.frames import Frame
from skevo.tables.sorting import sort_rows
from skevo.tables.table import Column, Table
from skevo.tables.targets import read_weights

# A key ignores so many of float32's 23 bits, so that rounding under other units seldom shows.
_IGNORED_BITS = 11
_KEY_MULTIPLIER = 0x9E3779B97F4A7C15  # This is 2**64 over the golden ratio.


class EncodedRows(NamedTuple):
    """Rows that are read and encoded once, and then serve any target. Effects are yet to come."""

    table: Table
    columns: dict[str, Parsed]
    X: Doubles  # It has a row for each feature.
    y: Doubles
    weight: Doubles  # Each is the total of the user's rows that it stands for, in `weight_unit`s.
    weight_unit: float
    repeats: Doubles  # This counts those rows.
    cell_hash: NDArray[np.uint64]

    @property
    def key(self) -> NDArray[np.uint64]:
        """A hash of each row: a polynomial of its target and its cells, scrambled."""
        power = np.uint64(pow(_KEY_MULTIPLIER, len(self.columns), 2**64))
        polynomial = _bits(self.table.target, self.y).astype(np.uint64) * power + self.cell_hash
        return scramble(polynomial)  # type: ignore[arg-type, return-value]

    def distinct(self, among: NDArray[np.intp]) -> Self:
        """Sort some rows by their key, and merge those with the same cells and target."""
        keys = chain([self.key, self.y], map(comparable, self.columns.values()))
        order, starts = sort_rows(key[among] for key in keys)
        order = among[order]
        firsts = order[starts]
        return self._replace(
            columns={name: take(column, firsts) for name, column in self.columns.items()},
            X=self.X.take(firsts, axis=1),
            y=self.y[firsts],
            weight=np.add.reduceat(self.weight[order], starts),
            repeats=np.add.reduceat(self.repeats[order], starts),
            cell_hash=self.cell_hash[firsts],
        )


def read_rows(
    frame: Frame,
    y: Doubles,
    sample_weight: Any = None,
    table: Table | None = None,
    wanted: Collection[Hashable] = (),
) -> EncodedRows:
    """Give the distinct rows that have weight. The table is learned, unless a warm start has it."""
    given = read_weights(sample_weight, frame.n_rows)
    # Scaling by a power of two loses no digit, and keeps sums of weights from overflowing.
    exponent = np.frexp(given.max())[1]
    weight = np.ldexp(given, -exponent)
    unit = 2.0 ** np.clip(exponent, -100, 100)
    used = slice(None) if weight.all() else weight > 0
    y, weight = y[used], weight[used]
    if table is None:
        found = [take(as_found(c, frame.describe(at)), used) for at, c in enumerate(frame)]
        table = learn_table(frame, found, y, weight, wanted)
        columns = {name: found[position] for name, position in table.positions.items()}
        del found
    else:
        columns = {name: take(_reread(table, frame, name), used) for name in table.positions}
    hashes = _hash_cells(table, columns, len(y))
    no_features = np.empty((0, len(y)))  # They are encoded after merging, which may save many rows.
    rows = EncodedRows(table, columns, no_features, y, weight, unit, np.ones(len(y)), hashes)
    del columns
    rows = rows.distinct(np.arange(len(y)))
    return rows._replace(X=encode_rows(table.features, rows.columns, len(rows.y)))


def _reread(table: Table, frame: Frame, name: str) -> Parsed:
    column = table.parse(frame, name)
    is_exact = any(each.kind == "equals" for each in table.features if each.column == name)
    return trimmed(column) if isinstance(column, Categories) and not is_exact else column


def _hash_cells(table: Table, columns: dict[str, Parsed], n_rows: int) -> NDArray[np.uint64]:
    hashes = np.zeros(n_rows, np.uint64)
    for name, column in columns.items():
        hashes *= np.uint64(_KEY_MULTIPLIER)
        hashes += _bits(table.columns[table.positions[name]], column)
    return hashes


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
