"""The numbers that stand for functions and inputs in a flat tree, and the functions' kernels.

These numbers last for one process. Whatever is stored uses names.
"""

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np

from skevo.formulas.function_set import FunctionSet
from skevo.formulas.functions import BUILT_IN, Function
from skevo.kernels.dispatch import switch
from skevo.kernels.jit import inlined

SYMBOLS = {function.name: symbol for symbol, function in enumerate(BUILT_IN)}
ADD, SUB, MUL, DIV, POW = (SYMBOLS[name] for name in ("add", "sub", "mul", "div", "pow"))
SQUARE, SQRT, EXP, LOG, ABS = (SYMBOLS[name] for name in ("square", "sqrt", "exp", "log", "abs"))
SIN = SYMBOLS["sin"]
# The built-in functions come first, then users' functions of one argument and of two, then the
# constant, and then the inputs.
FIRST_DEFINED, _FIRST_BINARY, CONSTANT = 32, 48, 64
FIRST_INPUT = CONSTANT + 1
ARITY = np.where(np.arange(CONSTANT) < _FIRST_BINARY, 1, 2)
ARITY[: len(BUILT_IN)] = [function.arity for function in BUILT_IN]
IS_WAVE = np.isin(np.arange(CONSTANT), [SYMBOLS[each.name] for each in BUILT_IN if each.is_wave])

# These are the user's functions in one fit, by their symbols.
Defined: TypeAlias = Mapping[int, Function]
NONE_DEFINED: Defined = MappingProxyType({})


def arities(n_inputs: int) -> list[int]:
    """List the number of children of every symbol."""
    return [*ARITY.tolist(), *[0] * (1 + n_inputs)]


def symbol_of(function: Function, place: int = 0) -> int:
    """Give a function's symbol. That of a user's depends on its `place` among the definitions."""
    if function.body:
        return (FIRST_DEFINED if function.arity == 1 else _FIRST_BINARY) + place
    return SYMBOLS[function.name]


def defined_in(function_set: FunctionSet) -> Defined:
    return {symbol_of(each, place): each for place, each in enumerate(function_set.defined)}


def symbols_of(function_set: FunctionSet) -> list[int]:
    built_in = [SYMBOLS[each.name] for each in function_set.functions if not each.body]
    return [*built_in, *defined_in(function_set)]


# This gives one value of a function, with any pole that its protection hides.
unprotected_value = switch(
    "unprotected_value(symbol, a, b)",
    "return {}",
    {f"symbol == {s}": each.unprotected or each.value for s, each in enumerate(BUILT_IN)},
)


def _on_row(expression: str) -> str:
    """Read only the operands that are used, as each line of a switch costs compiling time."""
    arrays = {"a": "left", "b": "right", "out": "result"}
    return re.sub(r"\b(a|b|out)\b", lambda name: f"{arrays[name[0]]}[row]", expression)


@inlined
def _finite(value: Any) -> Any:
    return value if abs(value) < np.float32(np.inf) else np.float32(0)


# This applies a built-in function to a block of rows.
apply = switch(
    "apply(symbol, target, left, right)",
    """
    for row in range(len(target)):
        target[row] = {}""",
    {f"symbol == {symbol}": _on_row(function.value) for symbol, function in enumerate(BUILT_IN)},
    real="target.dtype.type",
)

# This is a step of reverse-mode differentiation: from the slope by a result to that by an operand.
# Where that is infinite, as at the root of 0, it counts as 0.
chain_rule = switch(
    "chain_rule(symbol, operand, target, slope, left, right, result)",
    """
    for row in range(len(target)):
        target[row] = finite(slope[row] * ({}))""",
    {
        f"symbol == {symbol} and operand == {operand}": _on_row(slope)
        for symbol, function in enumerate(BUILT_IN)
        for operand, slope in enumerate(function.slopes)
    },
    finite=_finite,
)
