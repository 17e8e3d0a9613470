"""Features as SymPy expressions of the user's columns. Imported only by `to_sympy`."""

from typing import Any

import numpy as np
import sympy
from sympy.core.symbol import Str
from sympy.printing.latex import latex_escape

from skevo.tables.cells import as_categories, as_numbers, cells_of
from skevo.tables.table import Feature


def sympy_input(feature: Feature) -> sympy.Expr:
    """The column's plain symbol, unless it had gaps in training or holds categories."""
    column = sympy.Symbol(feature.name)
    if isinstance(feature.category, str):
        return indicator(column, Text(feature.category))
    if feature.category is not None:
        return indicator(column, feature.category + 0)  # SymPy has no arithmetic on True
    return fill_gaps(column, sympy.Float(repr(feature.fill))) if feature.had_gaps else column


class Text(Str, sympy.AtomicExpr):
    """A category's name. It prints as a string literal, also in the code that `lambdify` writes."""

    is_commutative = True
    is_number = False

    def _sympystr(self, printer: Any) -> str:
        return repr(self.name)

    _pythoncode = _numpycode = _mpmathcode = _lambdacode = _sympystr

    def _latex(self, printer: Any) -> str:
        return rf"\text{{{latex_escape(self.name)}}}"


class _ColumnFunction(sympy.Function):
    """A function whose `_imp_`, which `lambdify` calls, is for data and not for symbols."""

    def _eval_evalf(self, prec: int) -> None:
        return None


class fill_gaps(_ColumnFunction):
    """`fill_gaps(column, value)` is the column, or `value` where the column is NaN."""

    @classmethod
    def eval(cls, column: Any, value: Any) -> sympy.Expr | None:
        if column.is_number:
            return value if column is sympy.nan else column
        return None

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return sympy.S.One if argindex == 1 else sympy.S.Zero

    @staticmethod
    def _imp_(column: Any, value: float) -> Any:
        numbers = as_numbers(np.ravel(cells_of(column)), "A column").reshape(np.shape(column))
        return np.where(np.isnan(numbers), value, numbers)[()]

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        column, value = map(printer._print, self.args)
        return _raised(rf"\operatorname{{fill}}\left({column}, {value}\right)", exp)


class indicator(_ColumnFunction):
    """`indicator(column, category)` is 1 where the column holds the category, else 0."""

    @classmethod
    def eval(cls, column: Any, category: Any) -> sympy.Expr | None:
        if isinstance(column, Str):
            return sympy.Integer(isinstance(category, Str) and column.name == category.name)
        if column.is_number:
            return sympy.Integer(
                not isinstance(category, Str) and bool((column - category).is_zero)
            )
        return None

    @staticmethod
    def _imp_(column: Any, category: Any) -> Any:
        categories = as_categories(np.ravel(cells_of(column)), "A column")
        matches = Feature("", 0, category).encode(categories)
        return matches.astype(float).reshape(np.shape(column))[()]

    def _latex(self, printer: Any, exp: str | None = None) -> str:
        column, category = map(printer._print, self.args)
        return _raised(rf"\left[{column} = {category}\right]", exp)


def _raised(latex: str, exponent: str | None) -> str:
    return latex if exponent is None else f"{latex}^{{{exponent}}}"
