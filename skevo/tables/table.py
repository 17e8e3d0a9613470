"""How a user's columns become the finite numeric features that a model reads."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from types import NoneType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skevo.base.protocols import State
from skevo.storage.state import read, read_integer, read_list, read_real, read_text, require
from skevo.tables.cells import Categories, Category, Parsed, as_categories, as_numbers
from skevo.tables.frames import Columns

# Rows predicted at a time: few enough that a model's intermediate arrays stay in the cache.
BLOCK_ROWS = 8192


@dataclass(frozen=True)
class Feature:
    """A numeric column with its gaps filled, or the 0/1 indicator of one category."""

    name: str
    column: int
    category: Category | None = None
    fill: float = 0.0
    had_gaps: bool = False

    @property
    def label(self) -> str:
        """Text for display, such as `weight` or `sex == 'M'`."""
        return self.name if self.category is None else f"{self.name} == {self.category!r}"

    def encode(self, column: Parsed) -> NDArray[Any]:
        """The feature's values, from its column."""
        if isinstance(column, Categories):
            # The entry after the last is the one that a gap's code, -1, picks.
            matches = [value == self.category for value in column.values] + [False]
            return np.array(matches)[column.codes]
        gaps = np.isnan(column)
        return np.where(gaps, self.fill, column) if gaps.any() else column

    @classmethod
    def from_state(cls, state: State, n_columns: int) -> Self:
        category = read(state, "category", NoneType, str, int, float)
        return cls(
            read_text(state, "name"),
            read_integer(state, "column", 0, n_columns - 1),
            read_real(state, "category") if isinstance(category, float) else category,
            read_real(state, "fill"),
            read(state, "had_gaps", bool),
        )


@dataclass(frozen=True)
class Table:
    """What training learned about the columns of X."""

    features: list[Feature]
    n_columns: int
    labels: list[str] | None  # a frame's column labels, as text
    named: bool  # whether they all were text to begin with

    def encode(self, columns: Columns, chosen: Sequence[int]) -> list[NDArray[Any]]:
        """The values of the `chosen` features. Other numeric columns are only checked."""
        features = [self.features[index] for index in chosen]
        wanted = {feature.column for feature in features}
        parsed = {}
        for position, feature in {f.column: f for f in self.features}.items():
            if position in wanted:
                parsed[position] = _parse(columns, feature)
            elif feature.category is None:
                _parse(columns, feature)
        return [feature.encode(parsed[feature.column]) for feature in features]

    def blocks(self, columns: Columns, chosen: Sequence[int]) -> Iterator[NDArray[np.float64]]:
        """The `chosen` features, as one (len(chosen), n_rows) array for each block of rows."""
        features = [self.features[index] for index in chosen]
        positions = [feature.column for feature in features]
        direct = all(feature.category is None for feature in features)
        encoded = None
        for start in range(0, columns.n_rows, BLOCK_ROWS):
            rows = slice(start, min(start + BLOCK_ROWS, columns.n_rows))
            # Finite numbers need no encoding, which spares a pass over the whole table.
            if direct and columns.matrix is not None and np.isfinite(columns.matrix[rows]).all():
                yield np.ascontiguousarray(columns.matrix[rows].T[positions], np.float64)
                continue
            encoded = self.encode(columns, chosen) if encoded is None else encoded
            block = np.array([values[rows] for values in encoded], np.float64)
            yield block.reshape(len(chosen), rows.stop - start)

    def to_state(self) -> State:
        return asdict(self)

    @classmethod
    def from_state(cls, state: State) -> Self:
        n_columns = read_integer(state, "n_columns", 1)
        features = [Feature.from_state(f, n_columns) for f in read_list(state, "features", dict)]
        kinds = {(feature.column, feature.category is None) for feature in features}
        require(len(dict(kinds)) == len(kinds), "a column holds both numbers and categories")
        labels, named = read(state, "labels", list, NoneType), read(state, "named", bool)
        if named or labels is not None:
            require(len(read_list(state, "labels", str)) == n_columns, "a column has no label")
        return cls(features, n_columns, labels, named)


def _parse(columns: Columns, feature: Feature) -> Parsed:
    """Read a feature's column as the kind that it was in training."""
    cells, what = columns[feature.column], columns.describe(feature.column)
    if feature.category is None:
        return as_numbers(cells, what)
    categories = as_categories(cells, what)
    was_text = isinstance(feature.category, str)
    if categories.values and not any(isinstance(v, str) == was_text for v in categories.values):
        raise ValueError(
            f"{what} holds values such as {categories.values[0]!r}, but held categories such as "
            f"{feature.category!r} in fit. Give it the type that it had then."
        )
    return categories
