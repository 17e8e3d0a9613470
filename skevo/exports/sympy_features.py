"""Features as SymPy functions of the user's columns, such as `indicator(sex, 'M')`.

Each of them differentiates, pickles, prints as C, and runs under `lambdify`.
"""

import json
from functools import lru_cache
from typing import Any

import numpy as np
import sympy
from sympy.core.symbol import Str
from sympy.printing.latex import latex_escape

from skevo.exports.sympy_functions import NamedFunction
from skevo.tables.cells import as_categories, as_numbers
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
    column, position = sympy.Symbol(feature.column), table.positions[feature.column]
    if feature.kind == "number":
        return column
    categories = [
        c for each in table.features if each.column == column.name for c in each.categories
    ]
    is_text = table.columns[position].holds == "categories" and (
        not categories or any(isinstance(category, str) for category in categories)
    )
    # An effect's table is too long to print, so it is part of the class.
    effect = json.dumps(feature.to_state()) if feature.kind == "effect" else ""
    arguments = [] if effect else list(map(_as_sympy, feature.arguments))
    # `lambdify` needs a name for each class, though they print without the suffix.
    suffix = f"_{position}" if effect else "_of_text" if is_text else ""
    return _feature_class(feature.kind, suffix, is_text, effect)(column, *arguments)


@lru_cache
def _feature_class(kind: str, suffix: str, is_text: bool, effect: str) -> Any:
    attributes = {
        "recipe": (_feature_class, (kind, suffix, is_text, effect)),
        "kind_name": kind,
        "is_text": is_text,
        "effect": Feature.from_state(json.loads(effect)) if effect else None,
    }
    return type(kind + suffix, (_Encoded,), attributes)


class _Encoded(NamedFunction):
    """A feature, as a function of its column and of its encoder's arguments."""

    kind_name: str
    is_text: bool
    effect: Feature | None

    @classmethod
    def _imp_(cls, column: Any, *arguments: Any) -> Any:
        feature = cls.effect or Feature(cls.kind_name, "", arguments)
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
        marked = {_plain(self.args[1]) if arguments else None: 1.0}
        values = self.effect.arguments[0] if self.effect else marked
        return f"({''.join(f'{test(each)} ? {value!r} : ' for each, value in values.items())}0.0)"

    def _sympystr(self, printer: Any) -> str:
        return f"{self.kind_name}({', '.join(map(printer._print, self.args))})"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        parts = list(map(printer._print, self.args))
        latex = rf"\operatorname{{{latex_escape(self.kind_name)}}}\left({', '.join(parts)}\right)"
        if self.kind_name in ("indicator", "equals"):
            latex = rf"\left[{parts[0]} = {parts[1]}\right]"
        return latex if exp is None else f"{latex}^{{{exp}}}"


def _as_sympy(value: Any) -> sympy.Expr:
    if isinstance(value, str):
        return Text(value)
    return sympy.Integer(int(value)) if isinstance(value, int) else sympy.Float(repr(value), 17)


def _plain(value: Any) -> Any:
    if isinstance(value, Str):
        return value.name
    return int(value) if value.is_Integer else float(value)
