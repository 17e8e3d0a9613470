"""The numbers that stand for functions and inputs in a flat tree, and the functions' kernels.

These numbers last for one process. Whatever is stored uses names.
"""

from skevo.formulas.function_set import FunctionSet
from skevo.formulas.functions import BUILT_IN
from skevo.kernels.dispatch import switch

SYMBOLS = {function.name: symbol for symbol, function in enumerate(BUILT_IN)}
ADD, SUB, MUL, DIV, POW = (SYMBOLS[name] for name in ("add", "sub", "mul", "div", "pow"))
SQUARE, SQRT, EXP, LOG, ABS = (SYMBOLS[name] for name in ("square", "sqrt", "exp", "log", "abs"))
# Every function has a symbol below that of the constant, and each input one after it.
CONSTANT = 64
FIRST_INPUT = CONSTANT + 1
ARITY = tuple(function.arity for function in BUILT_IN)
IS_WAVE = tuple(function.is_wave for function in BUILT_IN)


def arities(n_inputs: int) -> list[int]:
    """List the number of children of every symbol."""
    return [*ARITY, *[0] * (FIRST_INPUT + n_inputs - len(ARITY))]


def symbols_of(function_set: FunctionSet) -> list[int]:
    return [SYMBOLS[function.name] for function in function_set.functions]


# This gives one value of a function, with any pole that its protection hides.
unprotected_value = switch(
    "unprotected_value(symbol, a, b)",
    "return {}",
    {f"symbol == {s}": each.unprotected or each.value for s, each in enumerate(BUILT_IN)},
)

# This applies a function to a block of rows.
apply = switch(
    "apply(symbol, target, left, right)",
    """
    for row in range(len(target)):
        a, b = left[row], right[row]
        target[row] = {}""",
    {f"symbol == {symbol}": function.value for symbol, function in enumerate(BUILT_IN)},
    real="target.dtype.type",
)

# This is a step of reverse-mode differentiation: from the slope by a result to that by an operand.
chain_rule = switch(
    "chain_rule(symbol, operand, target, slope, left, right, result)",
    """
    for row in range(len(target)):
        a, b, out = left[row], right[row], result[row]
        target[row] = slope[row] * ({})""",
    {
        f"symbol == {symbol} and operand == {operand}": slope
        for symbol, function in enumerate(BUILT_IN)
        for operand, slope in enumerate(function.slopes)
    },
)
