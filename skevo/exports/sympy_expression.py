"""Write a fitted model as a SymPy expression. SymPy is slow to load, so import this on demand."""

from collections.abc import Callable, Mapping, Sequence

import sympy

from skevo.exports.sympy_features import feature_expression
from skevo.exports.sympy_functions import function_class
from skevo.exports.sympy_networks import link, node_sum
from skevo.formulas.formula import Formula
from skevo.formulas.weighted_sums import terms_of
from skevo.tables.table import Table

_IN_ORDER: dict[str, Callable[..., sympy.Expr]] = {
    "add": lambda a, b: sympy.Add(a, b, evaluate=False),
    "sub": lambda a, b: sympy.Add(a, sympy.Mul(-1, b, evaluate=False), evaluate=False),
    "mul": lambda a, b: sympy.Mul(a, b, evaluate=False),
}


def sympy_expression(
    steps: Sequence[Formula], features: Sequence[int], table: Table, n_outputs: int = 1
) -> sympy.Expr | sympy.Tuple:
    """Write the last step, or the last few, with each earlier one written out where it is read."""
    values = dict(enumerate(feature_expression(table.features[at], table) for at in features))
    for step in steps:
        values[len(values)] = to_sympy(step, values)
    outputs = list(values.values())[-n_outputs:]
    return outputs[0] if n_outputs == 1 else sympy.Tuple(*outputs)


def to_sympy(formula: Formula, inputs: Mapping[int, sympy.Expr]) -> sympy.Expr:
    """Leave it unevaluated, or SymPy would multiply out brackets, and with them lose digits."""
    formula = formula.written_out()
    # A protected function tells 0 from rounding error, so there the order of operations matters.
    keeps_order = any(part.function and part.function.unprotected for part in formula.walk())
    is_node = any(part.operator == "dot" for part in formula.walk())

    def convert(part: Formula) -> sympy.Expr:
        if part.operator == "variable":
            return inputs[int(part.value)]
        if part.operator == "number":
            is_whole = part.value.is_integer() and abs(part.value) < 1e15
            return sympy.Integer(part.value) if is_whole else sympy.Float(part.value, 17)
        if part.operator == "dot":
            return node_sum(link(convert(w), convert(value)) for w, value in terms_of(part))
        operands = [convert(operand) for operand in part.operands]
        if keeps_order and part.operator in _IN_ORDER:
            return _IN_ORDER[part.operator](*operands)
        if part.operator in ("add", "sub"):
            left, right = operands
            right = right if part.operator == "add" else _product(sympy.S.NegativeOne, right)
            # A sum that ends in a number, such as x - 1e9, keeps its bracket and so its digits.
            terms = [left] if not left.is_Add or left.args[-1].is_Number else left.args
            if is_node:
                return node_sum([*terms, right])
            return sympy.Add(*terms, right, evaluate=False)
        if part.operator in ("mul", "div"):
            left, right = operands
            inverse = right if part.operator == "mul" else sympy.Pow(right, -1, evaluate=False)
            return _product(left, inverse)
        if part.operator == "neg":
            return _product(sympy.S.NegativeOne, *operands)
        assert part.function
        return function_class(part.function)(*operands, evaluate=False)

    return convert(formula)


def _product(left: sympy.Expr, right: sympy.Expr) -> sympy.Expr:
    factors = [*sympy.Mul.make_args(left), *sympy.Mul.make_args(right)]
    coefficient = sympy.Mul(*[factor for factor in factors if factor.is_Number])
    others = [factor for factor in factors if not factor.is_Number]
    return sympy.Mul(*[coefficient] * (coefficient != 1), *others, evaluate=False)
