"""A formula as a sympy expression. Imported only when asked for, as sympy is slow to load."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import sympy
from sympy.utilities.lambdify import implemented_function

from skevo.formulas.formula import ARITY, DEFINITIONS, Formula, call, to_function, variable
from skevo.symbolic.front import Entry
from skevo.tables.table import Feature


def _implementation(name: str) -> Callable[..., Any]:
    function = to_function(call(name, *map(variable, range(ARITY[name]))))
    return np.errstate(all="ignore")(
        lambda *operands: function(np.broadcast_arrays(*operands), np.empty(0))[()]
    )


# A function that sympy lacks keeps its name: as nested Piecewise, pdiv would take it minutes.
_FUNCTIONS = {
    name: getattr(sympy.functions, name, None) or implemented_function(name, _implementation(name))
    for name in DEFINITIONS.keys() - {"add", "sub", "mul", "div", "square", "abs"}
} | {"abs": sympy.Abs, "pow": sympy.Pow}

_IN_ORDER: dict[str, Callable[..., sympy.Expr]] = {
    "add": lambda a, b: sympy.Add(a, b, evaluate=False),
    "sub": lambda a, b: sympy.Add(a, sympy.Mul(-1, b, evaluate=False), evaluate=False),
    "mul": lambda a, b: sympy.Mul(a, b, evaluate=False),
}


def to_sympy(formula: Formula, inputs: Mapping[int, sympy.Expr]) -> sympy.Expr:
    """Left unevaluated: sympy would multiply out brackets, and with them lose digits."""
    # A protected function tells 0 from rounding error, so there the order of operations matters.
    keeps_order = any("where" in DEFINITIONS.get(part.operator, "") for part in formula.walk())

    def convert(part: Formula) -> sympy.Expr:
        if part.operator == "variable":
            return inputs[int(part.value)]
        if part.operator == "number":
            is_whole = part.value.is_integer() and abs(part.value) < 1e15
            return sympy.Integer(part.value) if is_whole else sympy.Float(repr(part.value), 17)
        operands = list(map(convert, part.operands))
        if keeps_order and part.operator in _IN_ORDER:
            return _IN_ORDER[part.operator](*operands)
        if part.operator in ("add", "sub"):
            left, right = operands
            right = right if part.operator == "add" else _product(sympy.S.NegativeOne, right)
            # A sum that ends in a number, such as x - 1e9, keeps its bracket and so its digits.
            terms = [left] if not left.is_Add or left.args[-1].is_Number else left.args
            return sympy.Add(*terms, right, evaluate=False)
        if part.operator in ("mul", "div"):
            left, right = operands
            return _product(left, right if part.operator == "mul" else _inverse(right))
        if part.operator == "neg":
            return _product(sympy.S.NegativeOne, *operands)
        return _FUNCTIONS[part.operator](*operands, evaluate=False)

    return convert(formula)


def _inverse(divisor: sympy.Expr) -> sympy.Expr:
    return sympy.Pow(divisor, -1, evaluate=False)


def _product(left: sympy.Expr, right: sympy.Expr) -> sympy.Expr:
    factors = [*sympy.Mul.make_args(left), *sympy.Mul.make_args(right)]
    coefficient = sympy.Mul(*[factor for factor in factors if factor.is_Number])
    others = [factor for factor in factors if not factor.is_Number]
    return sympy.Mul(*[coefficient] * (coefficient != 1), *others, evaluate=False)


def to_latex(entry: Entry, features: Sequence[Feature]) -> str:
    """For display: rounded, with each feature's label as upright text."""
    formula, _, digits = entry
    names = {index: sympy.Symbol(_label(features[index])) for index in formula.variables}
    expression = to_sympy(formula, names)
    with sympy.evaluate(False):
        rounded = expression.xreplace(
            {n: sympy.Float(n, digits) for n in expression.atoms(sympy.Float)}
        )
    texts = {symbol: _as_text(str(symbol)) for symbol in names.values()}
    return f"$\\displaystyle {sympy.latex(rounded, symbol_names=texts, order='none')}$"


def _label(feature: Feature) -> str:
    return feature.name if feature.category is None else f"({feature.name} = {feature.category})"


def _as_text(name: str) -> str:
    """Anything that LaTeX or HTML could act on is escaped, or else becomes a dot."""
    escaped = re.sub(r"[^\w %&#$'().,:;/+=-]", "·", name)
    return r"\mathrm{" + re.sub(r"[_%&#$ ]", r"\\\g<0>", escaped) + "}"
