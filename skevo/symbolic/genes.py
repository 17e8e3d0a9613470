"""Between formulas and the flat trees that evolve."""

from functools import reduce

import numpy as np

from skevo.formulas.formula import Formula, call, from_prefix, number, variable
from skevo.trees.flat import Indices, Nodes, from_symbols
from skevo.trees.functions import CONSTANT, FIRST_INPUT, FUNCTIONS, SYMBOLS

_LARGEST_REPEATED_PRODUCT = 64  # nodes


def to_formula(tree: Nodes, root: int = 0) -> Formula:
    """The subtree at `root` as it stands, with a variable for each input."""

    def part(symbol: int, value: float) -> Formula | str:
        if symbol < CONSTANT:
            return FUNCTIONS[symbol].name
        return number(value) if symbol == CONSTANT else variable(symbol - FIRST_INPUT)

    nodes = tree[root : root + tree[root]["size"]]
    return from_prefix(list(map(part, nodes["symbol"].tolist(), nodes["value"].tolist())))


def to_tree(formula: Formula, arity: Indices) -> Nodes:
    def node(part: Formula) -> tuple[int, float]:
        if part.operator == "variable":
            return FIRST_INPUT + int(part.value), 0.0
        return (
            (CONSTANT, part.value) if part.operator == "number" else (SYMBOLS[part.operator], 0.0)
        )

    symbols, values = zip(*map(node, _without_shorthand(formula).walk()), strict=True)
    with np.errstate(over="ignore"):
        return from_symbols(symbols, values, arity)


def _without_shorthand(formula: Formula) -> Formula:
    """Trees have no minus sign and no power."""
    operands = tuple(map(_without_shorthand, formula.operands))
    if formula.operator == "neg":
        return call("mul", -1, *operands)
    if formula.operator == "pow":
        return _power(*operands)
    return formula._replace(operands=operands)


def _power(base: Formula, exponent: Formula) -> Formula:
    power = exponent.value
    is_simple = exponent.operator == "number" and power % 0.5 == 0
    if not (is_simple and 0 < abs(power) * base.size <= _LARGEST_REPEATED_PRODUCT):
        return call("exp", call("mul", exponent, call("log", base)))
    if power < 0:
        return call("div", 1, _power(base, number(-power)))
    factors = [base] * int(power) + ([call("sqrt", base)] if power % 1 else [])
    return reduce(lambda left, right: call("mul", left, right), factors)
