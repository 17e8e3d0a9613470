"""A feature is one finite numeric input of a model, made from one column."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skevo.checks.parameters import check_memory
from skevo.formulas.printing import quoted
from skevo.kernels.arrays import Doubles
from skevo.storage.state import State, read, read_list, read_real, read_state, read_text, require
from skevo.tables import encoders
from skevo.tables.cells import Categories, Category, Parsed
from skevo.tables.dates.parts import CALENDAR, Part
from skevo.tables.dates.times import Times


class _Kind(NamedTuple):
    """An encoder, and how its arguments after the cells are stored."""

    encoder: Callable[..., NDArray[Any]]
    write: Callable[..., State]
    read: Callable[[State], tuple[Any, ...]]


def _with_numbers(encoder: Any, *names: str) -> _Kind:
    return _Kind(
        encoder,
        lambda *numbers: dict(zip(names, numbers, strict=True)),
        lambda state: tuple(read_real(state, name) for name in names),
    )


_KINDS = {
    "number": _with_numbers(encoders.fill_gaps, "fill"),  # The column had no gap in training.
    "fill_gaps": _with_numbers(encoders.fill_gaps, "fill"),
    "clip": _with_numbers(encoders.clip, "low", "high", "fill"),
    "missing": _with_numbers(encoders.missing),
    "indicator": _Kind(
        encoders.indicator,
        lambda *categories: {"categories": list(categories)},
        lambda state: _read_categories(state, "categories", least=1),
    ),
    "equals": _Kind(
        encoders.equals,
        lambda text: {"categories": [text]},
        lambda state: _read_categories(state, "categories", least=1, most=1),
    ),
    "effect": _Kind(
        encoders.effect,
        lambda effects: {"effects": list(map(list, effects.items()))},
        lambda state: (dict(map(_read_effect, read_list(state, "effects", list))),),
    ),
    "rank": _Kind(
        encoders.rank,
        lambda order, fill: {"order": list(order), "fill": fill},
        lambda state: (_read_categories(state, "order"), read_real(state, "fill")),
    ),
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
        return _KINDS[self.kind].encoder

    @property
    def is_number(self) -> bool:
        """Whether the feature is the column itself, but for the filling of gaps."""
        return self.encoder is encoders.fill_gaps and not self.part

    @property
    def needs_numbers(self) -> bool:
        return self.encoder in (encoders.fill_gaps, encoders.clip)

    @property
    def is_indicator(self) -> bool:
        return self.kind in ("indicator", "equals")

    @property
    def is_effect(self) -> bool:
        return self.kind == "effect"

    @property
    def marks_gaps(self) -> bool:
        return self.kind == "missing"

    @property
    def has_lookup(self) -> bool:
        """Whether the first argument lists categories, too many to print."""
        return self.kind in ("effect", "rank")

    @property
    def keeps_order(self) -> bool:
        """Whether the feature rises with its column. Of a date, only the time passed does."""
        is_cyclic = self.part is not None and self.part.name in CALENDAR
        return (self.needs_numbers or self.kind == "rank") and not is_cyclic

    @property
    def categories(self) -> list[Category | None]:
        """The categories that the feature tells apart."""
        if self.has_lookup:
            return list(self.arguments[0])
        return [] if self.needs_numbers else list(self.arguments)

    @property
    def text(self) -> str:
        """How the feature stands in a formula, and in a stored model."""
        text = self._write(quoted(self.column))
        return f"({text})" if self.is_indicator else text

    @property
    def label(self) -> str:
        """How the feature stands in a plot or a table, where the name needs no quotes."""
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
        named = _KINDS[self.kind].write(*self.arguments)
        if self.part:
            named["part"] = dict(vars(self.part))
        return {"kind": self.kind, "column": self.column, **named}

    @classmethod
    def from_state(cls, state: State) -> Self:
        kind = read_text(state, "kind")
        require(kind in _KINDS, f"there is no kind of feature called {kind!r}")
        part = Part.from_state(read_state(state, "part")) if "part" in state else None
        return cls(kind, read_text(state, "column"), _KINDS[kind].read(state), part)

    def _subject(self, column: str) -> str:
        return self.part.write(column) if self.part else column

    def _write(self, column: str) -> str:
        name = self._subject(column)
        if self.encoder is encoders.fill_gaps:
            return name
        if self.is_indicator:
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


def _read_categories(
    state: State, key: str, least: int = 0, most: float = np.inf
) -> tuple[Category, ...]:
    categories = tuple(map(_read_category, read(state, key, list)))
    require(least <= len(categories) <= most, f"a feature has {len(categories)} categories")
    return categories


def _read_effect(pair: list[Any]) -> tuple[Category | None, float]:
    require(len(pair) == 2, "an effect is not a category and a number")
    category = None if pair[0] is None else _read_category(pair[0])
    return category, read_real({"effect": pair[1]}, "effect")
