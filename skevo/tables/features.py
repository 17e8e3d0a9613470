"""A feature is one finite numeric input of a model, made from one column."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skevo.checks.parameters import check_memory
from skevo.formulas.printing import quoted
from skevo.kernels.arrays import Doubles
from skevo.storage.state import State, read, read_list, read_real, read_state, read_text, require
from skevo.tables import encoders
from skevo.tables.cells import Categories, Category, Parsed
from skevo.tables.parts import Part
from skevo.tables.times import Times

# Each kind's encoder, and the names under which that function's arguments are stored.
_KINDS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "number": (encoders.fill_gaps, ("fill",)),  # The column had no gap in training.
    "fill_gaps": (encoders.fill_gaps, ("fill",)),
    "clip": (encoders.clip, ("low", "high", "fill")),
    "missing": (encoders.missing, ()),
    "indicator": (encoders.indicator, ("categories",)),
    "equals": (encoders.equals, ("categories",)),
    "effect": (encoders.effect, ("effects",)),
    "rank": (encoders.rank, ("order", "fill")),
}


@dataclass(frozen=True)
class Feature:
    """A column, named as in formulas, and the arguments of the encoder that is applied to it.

    Of dates or durations, the encoder is applied to a `part`, such as the weekday.
    """

    kind: str
    column: str
    arguments: tuple[Any, ...] = ()
    part: Part | None = None

    @property
    def encoder(self) -> Any:
        return _KINDS[self.kind][0]

    @property
    def is_number(self) -> bool:
        """Whether it is the column itself, but for the filling of gaps."""
        return self.encoder is encoders.fill_gaps and not self.part

    @property
    def needs_numbers(self) -> bool:
        return self.encoder in (encoders.fill_gaps, encoders.clip)

    @property
    def categories(self) -> list[Category | None]:
        """The categories that it tells apart."""
        if self.kind in ("effect", "rank"):
            return list(self.arguments[0])
        return [] if self.needs_numbers else list(self.arguments)

    @property
    def text(self) -> str:
        """How it stands in a formula, and in a stored model."""
        text = self._write(quoted(self.column))
        return f"({text})" if self.kind in ("indicator", "equals") else text

    @property
    def label(self) -> str:
        """How it stands in a plot or a table, where the name needs no quotes."""
        return self._write(self.column)

    @property
    def subject(self) -> str:
        """The label of what is encoded: the column, or its part."""
        return self._subject(self.column)

    def source(self, column: Parsed) -> Doubles | Categories:
        """Give what is encoded: the column, or its part."""
        if isinstance(column, Times):
            return self.part.of(column) if self.part else column.seconds
        return column

    def encode(self, column: Parsed) -> NDArray[Any]:
        column = self.source(column)
        if isinstance(column, Categories):
            # The entry after the last is the one that a gap's code, -1, picks.
            values = np.array([*column.values, None], object)
            return self.encoder(values, *self.arguments)[column.codes]
        return self.encoder(column, *self.arguments)

    def to_state(self) -> State:
        arguments = list(self.arguments)
        if _KINDS[self.kind][1] == ("categories",):
            arguments = [arguments]
        elif self.kind == "effect":
            arguments = [[list(pair) for pair in arguments[0].items()]]
        elif self.kind == "rank":
            arguments[0] = list(arguments[0])
        named = dict(zip(_KINDS[self.kind][1], arguments, strict=True))
        if self.part:
            named["part"] = dict(vars(self.part))
        return {"kind": self.kind, "column": self.column, **named}

    @classmethod
    def from_state(cls, state: State) -> Self:
        kind = read_text(state, "kind")
        require(kind in _KINDS, f"there is no kind of feature called {kind!r}")
        if kind == "effect":
            arguments: tuple[Any, ...] = (
                dict(map(_read_effect, read_list(state, "effects", list))),
            )
        elif _KINDS[kind][1] == ("categories",):
            arguments = tuple(map(_read_category, read(state, "categories", list)))
            require(len(arguments) == 1 or (arguments and kind == "indicator"), "no category")
        elif kind == "rank":
            order = tuple(map(_read_category, read(state, "order", list)))
            arguments = order, read_real(state, "fill")
        else:
            arguments = tuple(read_real(state, name) for name in _KINDS[kind][1])
        part = Part.from_state(read_state(state, "part")) if "part" in state else None
        return cls(kind, read_text(state, "column"), arguments, part)

    def _subject(self, column: str) -> str:
        return self.part.write(column) if self.part else column

    def _write(self, column: str) -> str:
        name = self._subject(column)
        if self.encoder is encoders.fill_gaps:
            return name
        if self.kind in ("indicator", "equals"):
            return f"{name} == {_literal(self.arguments[0])}"
        shown = map(_literal, self.arguments[:2] if self.kind == "clip" else ())
        return f"{self.kind}({', '.join([name, *shown])})"


def encode_rows(features: list[Feature], columns: dict[str, Parsed], n_rows: int) -> Doubles:
    """Give the features of the training columns, as an array of shape (n_features, n_rows)."""
    check_memory(8 * len(features) * n_rows, "Use fewer rows or columns of X.")
    X = np.empty((len(features), n_rows))
    for values, feature in zip(X, features, strict=True):
        values[:] = feature.encode(columns[feature.column])
    return X


def _literal(value: Category) -> str:
    return repr(value).removesuffix(".0")


def _read_category(value: Any) -> Category:
    is_category = isinstance(value, str | int) or (isinstance(value, float) and np.isfinite(value))
    require(is_category, "a category is neither text nor a number")
    return value


def _read_effect(pair: list[Any]) -> tuple[Category | None, float]:
    require(len(pair) == 2, "an effect is not a category and a number")
    category = None if pair[0] is None else _read_category(pair[0])
    return category, read_real({"effect": pair[1]}, "effect")
