"""Between formulas and the flat trees that evolve."""

from functools import reduce

from skevo.symbolic.formula import Formula, call, from_prefix, number, variable
from skevo.trees.flat import Indices, Nodes, from_symbols
from skevo.trees.functions import CONSTANT, FIRST_INPUT, FUNCTIONS, SYMBOLS

_LONGEST_REPEATED_PRODUCT = 8


def to_formula(tree: Nodes, root: int = 0) -> Formula:
    """The subtree at `root` as it stands, with a variable for each input."""

    def part(symbol: int, value: float) -> Formula | str:
        if symbol < CONSTANT:
            return FUNCTIONS[symbol].name
        return number(value) if symbol == CONSTANT else variable(symbol - FIRST_INPUT)

    nodes = tree[root : root + tree[root]["size"]]
    return from_prefix(list(map(part, nodes["symbol"].tolist(), nodes["value"].tolist())))


def to_tree(formula: Formula, arity: Indices) -> Nodes:
    parts = list(_without_shorthand(formula).walk())
    leaves = {"number": CONSTANT}
    symbols = [
        (SYMBOLS | leaves).get(
            part.operator, FIRST_INPUT + int(part.value * (part.operator == "variable"))
        )
        for part in parts
    ]
    return from_symbols(
        symbols, [part.value * (part.operator == "number") for part in parts], arity
    )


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
    if (
        exponent.operator != "number"
        or power % 0.5
        or not 0 < abs(power) <= _LONGEST_REPEATED_PRODUCT
    ):
        return call("exp", call("mul", exponent, call("log", base)))
    if power < 0:
        return call("div", 1, _power(base, number(-power)))
    factors = [base] * int(power) + [call("sqrt", base)] * bool(power % 1)
    return reduce(lambda left, right: call("mul", left, right), factors)
