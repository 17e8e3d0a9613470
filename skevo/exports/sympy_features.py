"""Features as SymPy functions of the user's columns, such as `indicator(sex, 'M')`.

Each of them differentiates, pickles and runs under `lambdify`. All but dates' parts print as C.
"""

import json
import zlib
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import sympy
from sympy.core.symbol import Str
from sympy.printing.latex import latex_escape

from skevo.exports.sympy_functions import NamedFunction
from skevo.tables.cells import Categories, as_categories, as_numbers
from skevo.tables.dates.parts import Part
from skevo.tables.dates.time_encoders import named
from skevo.tables.dates.times import as_times
from skevo.tables.features import Feature
from skevo.tables.frames import cells_of
from skevo.tables.table import Table


class Text(Str, sympy.AtomicExpr):
    """A category's name. It prints as a string literal, also in the code that `lambdify` writes."""

    is_commutative = True
    is_number = False

    def _sympystr(self, printer: Any) -> str:
        return repr(self.name)

    _pythoncode = _numpycode = _mpmathcode = _lambdacode = _sympystr

    def _ccode(self, printer: Any) -> str:
        codes = self.name.encode()
        return '"' + "".join(chr(c) if bytes([c]).isalnum() else f"\\{c:03o}" for c in codes) + '"'

    def _latex(self, printer: Any) -> str:
        return rf"\text{{{latex_escape(self.name)}}}"


def feature_expression(feature: Feature, table: Table) -> sympy.Expr:
    """Write a feature. A column of numbers that had no gap is its plain symbol."""
    source, position = sympy.Symbol(feature.column), table.positions[feature.column]
    # `lambdify` needs a name for each class, though they print without this suffix.
    suffix = f"_{position}"
    if part := feature.part:
        start = [Text(part.start)] if part.start else []
        source = _part_class(part, table.columns[position].zone, suffix)(source, *start)
        suffix += f"_{part.function}"
    if feature.kind == "number":
        return source
    is_text = _is_text(feature, table)
    if feature.has_lookup:
        # Their tables are too long to print, so they are part of the class.
        lookup = json.dumps(replace(feature, part=None).to_state())
        suffix += f"_{zlib.crc32(lookup.encode())}"  # Each class of a target has its own.
        return _feature_class(feature.kind, suffix, is_text, lookup)(source)
    encode = _feature_class(feature.kind, "_of_text" if is_text else "", is_text, "")
    return encode(source, *map(_as_sympy, feature.arguments))


def _is_text(feature: Feature, table: Table) -> bool:
    """Tell whether the cells that a feature encodes are text."""
    if feature.part:
        return any(isinstance(name, str) for name in feature.part.names)
    categories = [
        c for each in table.features if each.column == feature.column for c in each.categories
    ]
    return table.columns[table.positions[feature.column]].holds == "categories" and (
        not categories or any(isinstance(category, str) for category in categories)
    )


@lru_cache
def _feature_class(kind: str, suffix: str, is_text: bool, lookup: str) -> Any:
    attributes = {
        "recipe": (_feature_class, (kind, suffix, is_text, lookup)),
        "kind_name": kind,
        "is_text": is_text,
        "lookup": Feature.from_state(json.loads(lookup)) if lookup else None,
    }
    return type(kind + suffix, (_Encoded,), attributes)


@lru_cache
def _part_class(part: Part, zone: str, suffix: str) -> Any:
    attributes = {
        "recipe": (_part_class, (part, zone, suffix)),
        "kind_name": part.function,
        "part": part,
        "zone": zone,
    }
    return type(part.function + suffix, (_Part,), attributes)


class _OfColumn(NamedFunction):
    """A function that prints by the name of its kind, and not by that of its class."""

    kind_name: str

    def _sympystr(self, printer: Any) -> str:
        return f"{self.kind_name}({', '.join(map(printer._print, self.args))})"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        parts = list(map(printer._print, self.args))
        latex = rf"\operatorname{{{latex_escape(self.kind_name)}}}\left({', '.join(parts)}\right)"
        if self.kind_name in ("indicator", "equals"):
            latex = rf"\left[{parts[0]} = {parts[1]}\right]"
        return latex if exp is None else f"{latex}^{{{exp}}}"


class _Part(_OfColumn):
    """A part of a date or a duration, such as `weekday(date)`."""

    part: Part
    zone: str
    _diff_wrt = True  # A date is no number, so slopes are taken by its trend.

    @classmethod
    def _imp_(cls, column: Any, *start: str) -> Any:
        cells = cells_of(column, "A column").ravel()
        values = cls.part.of(as_times(cells, "A column", cls.part.needs, cls.zone))
        if isinstance(values, Categories):
            values = named(values.codes, cls.part.names)
        return values.reshape(np.shape(column))[()]

    @classmethod
    def eval(cls, column: Any, *start: Text) -> sympy.Expr | None:
        if column is sympy.nan:
            return column
        if isinstance(column, Str):
            read = pd.Timestamp if cls.part.needs == "dates" else pd.Timedelta
            value = cls._imp_([read(column.name)]).tolist()[0]
            return sympy.nan if pd.isna(value) else _as_sympy(value)
        return None


class _Encoded(_OfColumn):
    """A feature, as a function of its column and of its encoder's arguments."""

    is_text: bool
    lookup: Feature | None

    @classmethod
    def _imp_(cls, column: Any, *arguments: Any) -> Any:
        feature = cls.lookup or Feature(cls.kind_name, "", arguments)
        read = as_numbers if feature.needs_numbers else as_categories
        values = feature.encode(read(cells_of(column, "A column").ravel(), "A column"))
        return values.astype(float).reshape(np.shape(column))[()]

    @classmethod
    def eval(cls, column: Any, *arguments: Any) -> sympy.Expr | None:
        # SymPy turns the text "I" or "1-2" into a number, which must not pass for a category.
        if isinstance(column, Str) or column is sympy.nan or (column.is_number and not cls.is_text):
            value = cls._imp_(np.array([_plain(column)], object), *map(_plain, arguments))[0]
            return _as_sympy(int(value) if value.is_integer() else float(value))
        return None

    def _eval_derivative(self, symbol: sympy.Symbol) -> sympy.Expr:
        column, *arguments = self.args
        if self.kind_name == "clip":
            is_inside = sympy.And(column >= arguments[0], column <= arguments[1])
            return sympy.Piecewise((column.diff(symbol), is_inside), (0, True))
        return column.diff(symbol) if self.kind_name == "fill_gaps" else sympy.S.Zero

    def _ccode(self, printer: Any) -> str:
        """Take text as a `char *` that is spelled as in training, or NULL for a gap."""
        column, *arguments = map(printer._print, self.args)

        def test(category: Any) -> str:
            if category is None:
                return f"!{column}" if self.is_text else f"isnan({column})"
            if self.is_text:
                return f"{column} && !strcmp({column}, {printer._print(Text(str(category)))})"
            return f"{column} == {category + 0!r}"

        if self.kind_name in ("fill_gaps", "clip"):
            *ends, fill = arguments
            value = f"fmin(fmax({column}, {ends[0]}), {ends[1]})" if ends else column
            return f"({test(None)} ? {fill} : {value})"
        values, otherwise = self._cases()
        cases = "".join(f"{test(each)} ? {value!r} : " for each, value in values.items())
        return f"({cases}{otherwise!r})"

    def _cases(self) -> tuple[dict[Any, float], float]:
        """Give the value of each category, where None is a gap, and that of any other."""
        if self.lookup is None:
            return {_plain(self.args[1]) if len(self.args) > 1 else None: 1.0}, 0.0
        if self.kind_name == "rank":
            order, fill = self.lookup.arguments
            return {category: float(place) for place, category in enumerate(order, 1)}, fill
        return self.lookup.arguments[0], 0.0


def _as_sympy(value: Any) -> sympy.Expr:
    if isinstance(value, str):
        return Text(value)
    return sympy.Integer(int(value)) if isinstance(value, int) else sympy.Float(repr(value), 17)


def _plain(value: Any) -> Any:
    if isinstance(value, Str):
        return value.name
    return int(value) if value.is_Integer else float(value)
