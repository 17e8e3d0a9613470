"""What training learned about a table's columns, and how it encodes new rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import NoneType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.arrays import Doubles
from skevo.storage.state import State, read, read_list, read_real, read_text, require
from skevo.tables.cells import Parsed, as_categories, as_numbers
from skevo.tables.features import Feature
from skevo.tables.frames import Frame

# So many rows are predicted at a time, which keeps a model's intermediate arrays in the cache.
BLOCK_ROWS = 8192


@dataclass(frozen=True)
class Column:
    """A column's name in formulas, what it holds, and the training range of its numbers."""

    name: str
    holds: str  # This is "numbers" or "categories", or "nothing" if the column is ignored.
    low: float = 0.0
    high: float = 0.0

    @classmethod
    def from_state(cls, state: State) -> Self:
        holds = read_text(state, "holds")
        require(holds in ("numbers", "categories", "nothing"), f"no column holds {holds!r}")
        ends = read_real(state, "low"), read_real(state, "high")
        return cls(read_text(state, "name"), holds, *ends)


@dataclass(frozen=True)
class Table:
    """The columns of X, the target, and the features that are made from those columns."""

    columns: list[Column]
    target: Column
    features: list[Feature]
    labels: list[str] | None  # These are a data frame's column labels, as text.
    named: bool  # This tells whether they all were text to begin with.

    @cached_property
    def positions(self) -> dict[str, int]:
        """The position of each column that is read, by its name."""
        return {each.name: at for at, each in enumerate(self.columns) if each.holds != "nothing"}

    @cached_property
    def texts(self) -> list[str]:
        """How each feature stands in a formula, and in a stored model."""
        return [feature.text for feature in self.features]

    def parse(self, frame: Frame, name: str) -> Parsed:
        """Read a column as the kind that it was in training."""
        position = self.positions[name]
        read_as = as_numbers if self.columns[position].holds == "numbers" else as_categories
        return read_as(frame[position], frame.describe(position))

    def blocks(self, frame: Frame, chosen: Sequence[int]) -> Iterator[Doubles]:
        """Yield the `chosen` features as a (len(chosen), n_rows) array for each block of rows."""
        features = [self.features[index] for index in chosen]
        positions = [self.positions[feature.column] for feature in features]
        numbers = frame.numbers() if all(feature.is_number for feature in features) else None
        encoded = None
        for start in range(0, frame.n_rows, BLOCK_ROWS):
            rows = slice(start, min(start + BLOCK_ROWS, frame.n_rows))
            # Finite numbers need no encoding, which spares a pass over the whole table.
            if numbers is not None and np.isfinite(numbers[rows]).all():
                yield np.ascontiguousarray(numbers[rows].T[positions], np.float64)
                continue
            encoded = self._encode(frame, features) if encoded is None else encoded
            block = np.array([values[rows] for values in encoded], np.float64)
            yield block.reshape(len(chosen), rows.stop - start)

    def to_state(self) -> State:
        return {
            "columns": [dict(vars(column)) for column in self.columns],
            "target": dict(vars(self.target)),
            "features": [feature.to_state() for feature in self.features],
            "labels": self.labels,
            "named": self.named,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        table = cls(
            list(map(Column.from_state, read_list(state, "columns", dict))),
            Column.from_state(read(state, "target", dict)),
            list(map(Feature.from_state, read_list(state, "features", dict))),
            read(state, "labels", list, NoneType),
            read(state, "named", bool),
        )
        if table.named or table.labels is not None:
            require(len(read_list(state, "labels", str)) == len(table.columns), "a label is lost")
        for feature in table.features:
            require(feature.column in table.positions, f"there is no column {feature.column!r}")
            holds = table.columns[table.positions[feature.column]].holds
            needs = "numbers" if feature.needs_numbers else holds
            needs = "categories" if feature.kind == "effect" else needs
            require(holds == needs, f"{feature.text} needs a column of {needs}")
        return table

    def _encode(self, frame: Frame, features: list[Feature]) -> list[NDArray[Any]]:
        """Encode these features. The other columns of numbers are only checked."""
        wanted = dict.fromkeys(feature.column for feature in features)
        parsed = {name: self.parse(frame, name) for name in wanted}
        for name, position in self.positions.items():
            if name not in parsed and self.columns[position].holds == "numbers":
                self.parse(frame, name)
        return [feature.encode(parsed[feature.column]) for feature in features]
