"""A formula as a sympy expression. Imported only when asked for, as sympy is slow to load."""

import re
from collections.abc import Mapping

import sympy

from skevo.symbolic.formula import DEFINITIONS, Formula

_NAMES = {
    "abs": sympy.Abs,
    "equal": sympy.Eq,
    "where": lambda test, chosen, otherwise: sympy.Piecewise((chosen, test), (otherwise, True)),
}
_DEFINITIONS = DEFINITIONS | {"pow": "a**b", "neg": "-a"}


def to_sympy(formula: Formula, inputs: Mapping[int, sympy.Expr]) -> sympy.Expr:
    """Left unevaluated: sympy would multiply out brackets, and with them lose digits."""
    namespace = vars(sympy) | _NAMES

    def convert(part: Formula) -> sympy.Expr:
        if part.operator == "variable":
            return inputs[int(part.value)]
        if part.operator == "number":
            is_whole = part.value.is_integer() and abs(part.value) < 1e15
            return sympy.Integer(part.value) if is_whole else sympy.Float(repr(part.value), 17)
        operands = list(map(convert, part.operands))
        if part.operator in ("add", "sub"):
            left, right = operands
            right = right if part.operator == "add" else _product(sympy.S.NegativeOne, right)
            return sympy.Add(*sympy.Add.make_args(left), right, evaluate=False)
        if part.operator in ("mul", "div"):
            left, right = operands
            return _product(left, right if part.operator == "mul" else _inverse(right))
        if part.operator == "neg":
            return _product(sympy.S.NegativeOne, *operands)
        with sympy.evaluate(False):
            return eval(
                _DEFINITIONS[part.operator], namespace, dict(zip("ab", operands, strict=False))
            )

    return convert(formula)


def _inverse(divisor: sympy.Expr) -> sympy.Expr:
    return sympy.Pow(divisor, -1, evaluate=False)


def _product(left: sympy.Expr, right: sympy.Expr) -> sympy.Expr:
    factors = [*sympy.Mul.make_args(left), *sympy.Mul.make_args(right)]
    coefficient = sympy.Mul(*[factor for factor in factors if factor.is_Number])
    others = [factor for factor in factors if not factor.is_Number]
    return sympy.Mul(*[coefficient] * (coefficient != 1), *others, evaluate=False)


def to_latex(expression: sympy.Expr, digits: int) -> str:
    """For display: rounded, with each column's name as upright text."""
    with sympy.evaluate(False):
        rounded = expression.xreplace(
            {n: sympy.Float(n, digits) for n in expression.atoms(sympy.Float)}
        )
    names = {symbol: _as_text(str(symbol)) for symbol in expression.atoms(sympy.Symbol)}
    return f"$\\displaystyle {sympy.latex(rounded, symbol_names=names, order='none')}$"


def _as_text(name: str) -> str:
    """Anything that LaTeX or HTML could act on is escaped, or else becomes a dot."""
    escaped = re.sub(r"[^\w %&#().,:;/+=-]", "·", name)
    return r"\mathrm{" + re.sub(r"[_%&# ]", r"\\\g<0>", escaped) + "}"
