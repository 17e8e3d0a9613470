"""SymPy classes for what SymPy lacks: categories, gaps, and functions such as `pdiv`.

Each of them differentiates, pickles, prints as C, and runs under `lambdify`.
"""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import sympy
from sympy.core.symbol import Str
from sympy.printing.latex import latex_escape

from skevo.formulas.evaluation import to_function
from skevo.formulas.formula import call, variable
from skevo.formulas.functions import Function
from skevo.tables.cells import as_categories, as_numbers
from skevo.tables.features import Feature
from skevo.tables.frames import cells_of

# These are NumPy's names, in a function's definition, that SymPy spells otherwise.
_SPELLINGS: dict[str, Any] = {
    "where": lambda condition, a, b: sympy.Piecewise((a, condition), (b, True)),
    "equal": sympy.Eq,
    "maximum": sympy.Max,
    "minimum": sympy.Min,
    "copysign": lambda size, a: size * sympy.sign(a),
}


class Text(Str, sympy.AtomicExpr):
    """A category's name. It prints as a string literal, also in the code that `lambdify` writes."""

    is_commutative = True
    is_number = False

    def _sympystr(self, printer: Any) -> str:
        return repr(self.name)

    _pythoncode = _numpycode = _mpmathcode = _lambdacode = _sympystr

    def _ccode(self, printer: Any) -> str:
        plain = (
            chr(b) if chr(b).isalnum() and b < 128 else f"\\{b:03o}" for b in self.name.encode()
        )
        return f'"{"".join(plain)}"'

    def _latex(self, printer: Any) -> str:
        return rf"\text{{{latex_escape(self.name)}}}"


class Abs(sympy.Abs):
    """The magnitude of a real value. SymPy's own takes a plain symbol to be complex."""

    @classmethod
    def eval(cls, value: Any) -> sympy.Expr | None:
        return sympy.Abs(value) if value.is_number else None

    def _eval_derivative(self, symbol: sympy.Symbol) -> sympy.Expr:
        return sympy.sign(self.args[0], evaluate=False) * self.args[0].diff(symbol)


class _Named(sympy.Function):
    """A function that keeps its name, and whose class is made on demand by `recipe`."""

    recipe: tuple[Callable[..., type], tuple[Any, ...]]

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return _remake, (*self.recipe, self.args)

    def _eval_evalf(self, prec: int) -> None:
        """Keep SymPy from calling `_imp_`, which is for arrays, on symbols."""


def _remake(make: Callable[..., type], ingredients: tuple[Any, ...], args: Any) -> sympy.Expr:
    return make(*ingredients)(*args, evaluate=False)


@lru_cache
def function_class(function: Function) -> Any:
    """Give SymPy's own function of that name, or else one that follows from the definition.

    It keeps its name, because as nested `Piecewise` a few calls of `pdiv` would take minutes.
    """
    if function.name == "abs":
        return Abs
    if own := {"max": sympy.Max, "min": sympy.Min}.get(function.name):
        return own
    if function.name in sympy.functions.__all__:
        return getattr(sympy, function.name)
    symbols = sympy.symbols("a b out", real=True)
    names = _SPELLINGS | {"abs": Abs} | {symbol.name: symbol for symbol in symbols}
    value, *slopes = (sympy.parse_expr(each, names) for each in (function.value, *function.slopes))
    on_arrays = to_function(call(function, *map(variable, range(function.arity))))

    def written_out(*args: Any) -> sympy.Expr:
        return value.xreplace(dict(zip(symbols, args, strict=False)))

    class Defined(_Named):
        recipe = function_class, (function,)

        @classmethod
        def eval(cls, *args: Any) -> sympy.Expr | None:
            return written_out(*args) if all(each.is_number for each in args) else None

        @staticmethod
        @np.errstate(all="ignore")
        def _imp_(*args: Any) -> Any:
            return on_arrays(np.broadcast_arrays(*args), ())[()]

        def fdiff(self, argindex: int = 1) -> sympy.Expr:
            known = dict(zip(symbols, self.args, strict=False)) | {symbols[-1]: self}
            return slopes[argindex - 1].xreplace(known)

        def _ccode(self, printer: Any) -> str:
            return f"({printer._print(written_out(*self.args))})"

    return type(function.name, (Defined,), {})


def feature_expression(feature: Feature, position: int) -> sympy.Expr:
    """Write a feature of the column at `position`; a column without gaps is its plain symbol."""
    column = sympy.Symbol(feature.column)
    if feature.kind == "number":
        return column
    if feature.kind == "effect":
        # Its table is too long to print, so it is part of the class.
        return _feature_class(json.dumps(feature.to_state()), f"effect_{position}")(column)
    # SymPy has no arithmetic on True.
    arguments = [Text(a) if isinstance(a, str) else _exact(a + 0) for a in feature.arguments]
    return _feature_class(feature.kind, feature.kind)(column, *arguments)


def _exact(value: float) -> sympy.Expr:
    return sympy.Integer(value) if isinstance(value, int) else sympy.Float(repr(value), 17)


@lru_cache
def _feature_class(kind: str, name: str) -> Any:
    """`kind` is a feature's kind, or a whole stored effect."""
    stored = Feature.from_state(json.loads(kind)) if kind != name else None
    attributes = {"recipe": (_feature_class, (kind, name)), "stored": stored}
    return type(name, (_ColumnFunction,), attributes)


class _ColumnFunction(_Named):
    """A feature, as a function of its column and of its encoder's arguments."""

    stored: Feature | None

    @classmethod
    def feature(cls, *arguments: Any) -> Feature:
        return cls.stored or Feature(cls.__name__, "", arguments)

    @classmethod
    def _imp_(cls, column: Any, *arguments: Any) -> Any:
        feature, cells = cls.feature(*arguments), cells_of(column, "A column").ravel()
        read = as_numbers if feature.needs_numbers else as_categories
        return feature.encode(read(cells, "A column")).astype(float).reshape(np.shape(column))[()]

    @classmethod
    def eval(cls, column: Any, *arguments: Any) -> sympy.Expr | None:
        feature = cls.feature(*map(_plain, arguments))
        # SymPy turns the text "I" or "1-2" into a number, which must not pass for a category.
        may_be_text = column is not sympy.nan and any(
            isinstance(c, str) for c in feature.categories
        )
        if isinstance(column, Str) or (column.is_number and not may_be_text):
            value = cls._imp_(np.array([_plain(column)], object), *feature.arguments)[0]
            return _exact(int(value) if value.is_integer() else float(value))
        return None

    def _eval_derivative(self, symbol: sympy.Symbol) -> sympy.Expr:
        column, *arguments = self.args
        if type(self).__name__ == "clip":
            is_inside = sympy.And(column >= arguments[0], column <= arguments[1])
            return sympy.Piecewise((column.diff(symbol), is_inside), (0, True))
        return column.diff(symbol) if type(self).__name__ == "fill_gaps" else sympy.S.Zero

    def _ccode(self, printer: Any) -> str:
        column, *arguments = map(printer._print, self.args)

        def test(category: Any) -> str:
            if isinstance(category, str):
                return f"strcmp({column}, {printer._print(Text(category))}) == 0"
            return f"{column} == {category + 0!r}"

        if self.stored:
            effects = self.stored.arguments[0].items()
            return f"({''.join(f'{test(c)} ? {v!r} : ' for c, v in effects if c is not None)}0.0)"
        match type(self).__name__, arguments:
            case "missing", _:
                return f"(isnan({column}) ? 1.0 : 0.0)"
            case "fill_gaps", [fill]:
                return f"(isnan({column}) ? {fill} : {column})"
            case "clip", [low, high, fill]:
                return f"(isnan({column}) ? {fill} : fmin(fmax({column}, {low}), {high}))"
        return f"({test(_plain(self.args[1]))} ? 1.0 : 0.0)"

    def _sympystr(self, printer: Any) -> str:
        name = "effect" if self.stored else type(self).__name__
        return f"{name}({', '.join(map(printer._print, self.args))})"

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        column, *arguments = map(printer._print, self.args)
        name = "effect" if self.stored else latex_escape(type(self).__name__)
        latex = rf"\operatorname{{{name}}}\left({', '.join([column, *arguments])}\right)"
        if name in ("indicator", "equals"):
            latex = rf"\left[{column} = {arguments[0]}\right]"
        return latex if exp is None else f"{latex}^{{{exp}}}"


def _plain(value: Any) -> Any:
    if isinstance(value, Str):
        return value.name
    return int(value) if value.is_Integer else float(value)
