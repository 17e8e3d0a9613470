"""Convert between formulas and the flat trees that evolve."""

import numpy as np

from skevo.formulas.formula import Formula, call, number, variable
from skevo.formulas.functions import BUILT_IN, BY_NAME
from skevo.trees.flat import Nodes, from_symbols
from skevo.trees.symbols import CONSTANT, FIRST_INPUT, SYMBOLS, arities

# A whole or half power up to this is spelled with squares and roots, which suit any sign.
_HIGHEST_SPELLED_POWER = 16


def to_formula(tree: Nodes, root: int = 0) -> Formula:
    """Read the subtree at `root` as it stands, with a variable for each input."""
    nodes, done = tree[root : root + tree[root]["size"]][::-1], list[Formula]()
    for symbol, value in zip(nodes["symbol"].tolist(), nodes["value"].tolist(), strict=True):
        if symbol < CONSTANT:
            function = BUILT_IN[symbol]
            done.append(call(function, *[done.pop() for _ in range(function.arity)]))
        else:
            done.append(number(value) if symbol == CONSTANT else variable(symbol - FIRST_INPUT))
    return done[0]


def to_tree(formula: Formula) -> Nodes:
    def node(part: Formula) -> tuple[int, float]:
        if part.operator == "variable":
            return FIRST_INPUT + int(part.value), 0.0
        return (SYMBOLS[part.operator], 0.0) if part.operands else (CONSTANT, part.value)

    symbols, values = zip(*map(node, spelled_out(formula).walk()), strict=True)
    with np.errstate(over="ignore"):
        return from_symbols(symbols, values, np.array(arities(max(symbols))))


def spelled_out(formula: Formula) -> Formula:
    """Write minus signs, and whole or half powers, as trees have them."""
    operands = tuple([spelled_out(operand) for operand in formula.operands])
    if formula.operator == "neg":
        return call("mul", -1, *operands)
    return _power(*operands) if formula.operator == "pow" else formula._replace(operands=operands)


def _power(base: Formula, exponent: Formula) -> Formula:
    power = exponent.value if exponent.operator == "number" else np.inf
    if not (0 < abs(power) <= _HIGHEST_SPELLED_POWER and power % 0.5 == 0):
        return call("pow", base, exponent)
    if power < 0:
        return call("div", 1, _power(base, number(-power)))
    if power <= 1:
        return base if power == 1 else call("sqrt", base)
    if odd := power % 1 or power % 2:
        return call("mul", _power(base, number(power - odd)), _power(base, number(odd)))
    return Formula("square", (_power(base, number(power / 2)),), function=BY_NAME["square"])
