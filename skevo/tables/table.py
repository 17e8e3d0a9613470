"""What training learned about a table's columns, and how it encodes new rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import NoneType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skevo.formulas.evaluation import BLOCK_ROWS
from skevo.kernels.arrays import Doubles
from skevo.storage.state import State, read, read_list, read_real, read_text, require
from skevo.tables.cells import Cells, Parsed, as_categories, as_numbers
from skevo.tables.dates.times import as_times, is_zone
from skevo.tables.features import Feature
from skevo.tables.frames import Frame

_HOLDINGS = ("numbers", "categories", "dates", "durations", "nothing")


@dataclass(frozen=True)
class Column:
    """A column's name in formulas, what it holds, and the training range of its numbers."""

    name: str
    holds: str  # This is one of `_HOLDINGS`, and "nothing" if the column is ignored.
    low: float = 0.0
    high: float = 0.0
    zone: str = ""  # This is the time zone of its dates, if they have one.
    held_text: bool = False  # This is set on an ignored column of categories.

    @property
    def holds_times(self) -> bool:
        return self.holds in ("dates", "durations")

    def read(self, cells: Cells, what: str) -> Parsed:
        """Read new cells as the kind that the column was in training."""
        if self.holds_times:
            return as_times(cells, what, self.holds, self.zone)
        return (as_numbers if self.holds == "numbers" else as_categories)(cells, what)

    def to_state(self) -> State:
        state = dict(vars(self))
        if self.holds != "dates":
            del state["zone"]
        if not self.held_text:
            del state["held_text"]
        return state

    @classmethod
    def from_state(cls, state: State) -> Self:
        holds = read_text(state, "holds")
        require(holds in _HOLDINGS, f"no column holds {holds!r}")
        ends = read_real(state, "low"), read_real(state, "high")
        zone = read_text(state, "zone") if holds == "dates" else ""
        require(not zone or is_zone(zone), f"this machine knows no time zone {zone!r}")
        return cls(read_text(state, "name"), holds, *ends, zone, "held_text" in state)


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

    @property
    def ignored(self) -> list[Column]:
        """The columns whose values no feature gives: identifiers, constants and copies."""
        given = {feature.column for feature in self.features if not feature.marks_gaps}
        return [
            each
            for each in self.columns
            if each.holds == "nothing" or (each.holds == "categories" and each.name not in given)
        ]

    def parse(self, frame: Frame, name: str) -> Parsed:
        """Read a column as the kind that it was in training."""
        position = self.positions[name]
        return self.columns[position].read(frame[position], frame.describe(position))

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
            "columns": [column.to_state() for column in self.columns],
            "target": self.target.to_state(),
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
            _check_source(feature, table.columns[table.positions[feature.column]].holds)
        return table

    def _encode(self, frame: Frame, features: list[Feature]) -> list[NDArray[Any]]:
        """Encode these features. The other columns of numbers or times are only checked."""
        wanted = dict.fromkeys(feature.column for feature in features)
        parsed = {name: self.parse(frame, name) for name in wanted}
        for name, position in self.positions.items():
            if name not in parsed and self.columns[position].holds != "categories":
                self.parse(frame, name)
        return [feature.encode(parsed[feature.column]) for feature in features]


def _check_source(feature: Feature, holds: str) -> None:
    """Check that a stored feature can be made from a column that `holds` such cells."""
    if part := feature.part:
        require(holds == part.needs, f"{feature.text} needs a column of {part.needs}")
        holds = "categories" if part.names else "numbers"
    needs = "numbers" if feature.needs_numbers else holds
    needs = "categories" if feature.has_lookup else needs
    require(holds == needs, f"{feature.text} needs a column of {needs}")
