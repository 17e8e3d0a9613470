"""Convert between formulas and the flat trees that evolve."""

import numpy as np

from skevo.formulas.formula import Formula, call, number, variable
from skevo.formulas.functions import BUILT_IN, BY_NAME
from skevo.trees.flat import Nodes, from_symbols
from skevo.trees.symbols import CONSTANT, FIRST_INPUT, NONE_DEFINED, SYMBOLS, Defined, arities

# A whole or half power up to this is spelled with squares and roots, which suit any sign.
_HIGHEST_SPELLED_POWER = 16


def to_formula(tree: Nodes, root: int = 0, defined: Defined = NONE_DEFINED) -> Formula:
    """Read the subtree at `root` as it stands, with a variable for each input."""
    nodes, done = tree[root : root + tree[root]["size"]][::-1], list[Formula]()
    for symbol, value in zip(nodes["symbol"].tolist(), nodes["value"].tolist(), strict=True):
        if symbol < CONSTANT:
            function = defined.get(symbol) or BUILT_IN[symbol]
            done.append(call(function, *[done.pop() for _ in range(function.arity)]))
        else:
            done.append(number(value) if symbol == CONSTANT else variable(symbol - FIRST_INPUT))
    return done[0]


def to_tree(formula: Formula, defined: Defined = NONE_DEFINED) -> Nodes:
    """Flatten a formula. A user's function that is not among the `defined` is written out."""
    known = SYMBOLS | {function.name: symbol for symbol, function in defined.items()}

    def node(part: Formula) -> tuple[int, float]:
        if part.operator == "variable":
            return FIRST_INPUT + int(part.value), 0.0
        return (known[part.operator], 0.0) if part.operands else (CONSTANT, part.value)

    plain = spelled_out(formula.written_out(kept=defined.values()))
    symbols, values = zip(*map(node, plain.walk()), strict=True)
    with np.errstate(over="ignore"):
        return from_symbols(symbols, values, np.array(arities(max(symbols))))


def spelled_out(formula: Formula) -> Formula:
    """Write minus signs, and whole or half powers, as trees have them."""
    done: dict[int, Formula] = {}  # A derivative shares its parts, and so does the result.

    def spell(part: Formula) -> Formula:
        if part.operands and id(part) not in done:
            operands = tuple([spell(operand) for operand in part.operands])
            if part.operator == "neg":
                done[id(part)] = call("mul", -1, *operands)
            elif part.operator == "pow":
                done[id(part)] = _power(*operands)
            else:
                done[id(part)] = Formula(part.operator, operands, 0.0, part.function)
        return done.get(id(part), part)

    return spell(formula)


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
