"""The functions of symbolic regression. To add one, append a row to `FUNCTIONS`.

Its vector kernel, derivative, range, NumPy source and sympy form all follow from that row.
"""

import re
from collections.abc import Callable, Sequence
from textwrap import dedent, indent
from typing import Any, NamedTuple

import numpy as np

from skevo.kernels.jit import helper, inlined
from skevo.kernels.maths import cos, exp, log, sin, tanh


class Function(NamedTuple):
    """Expressions in `a` and `b`, with NumPy's names; a slope may also use the result, `out`."""

    name: str
    value: str
    slopes: tuple[str, ...]  # by each argument in turn
    is_wave: bool = False  # if not, it must be monotonic on each side of 0
    unprotected: str = ""  # the expression that shows its pole, if `value` hides one

    @property
    def arity(self) -> int:
        return len(self.slopes)


FUNCTIONS = (
    Function("add", "a + b", ("1", "1")),
    Function("sub", "a - b", ("1", "-1")),
    Function("mul", "a * b", ("b", "a")),
    Function("div", "a / b", ("1 / b", "-out / b")),
    Function("square", "a * a", ("2 * a",)),
    Function("sqrt", "sqrt(a)", ("where(equal(out, 0), 0, 0.5 / out)",)),
    Function("exp", "exp(a)", ("out",)),
    Function("log", "log(a)", ("1 / a",)),
    Function("sin", "sin(a)", ("cos(a)",), is_wave=True),
    Function("cos", "cos(a)", ("-sin(a)",), is_wave=True),
    Function("tanh", "tanh(a)", ("1 - out * out",)),
    Function("abs", "abs(a)", ("copysign(1, a)",)),
    # The protected forms of the PORTS paper.
    Function("pdiv", "where(equal(b, 0), 1, a / b)", ("1 / b", "-out / b"), unprotected="a / b"),
    Function("rlog", "where(equal(a, 0), 0, log(abs(a)))", ("1 / a",), unprotected="log(abs(a))"),
)
DEFAULT_FUNCTIONS = tuple(function.name for function in FUNCTIONS[:12])
PAPER_FUNCTIONS = ("add", "sub", "mul", "pdiv", "sin", "cos", "exp", "rlog")

# A tree's symbols are these functions, then the constant, then one for each input.
SYMBOLS = {function.name: symbol for symbol, function in enumerate(FUNCTIONS)}
ADD, SUB, MUL, DIV = (SYMBOLS[name] for name in ("add", "sub", "mul", "div"))
SQUARE, SQRT, LOG, ABS = (SYMBOLS[name] for name in ("square", "sqrt", "log", "abs"))
CONSTANT = len(FUNCTIONS)
FIRST_INPUT = CONSTANT + 1
ARITY = tuple(function.arity for function in FUNCTIONS)
IS_WAVE = tuple(function.is_wave for function in FUNCTIONS)


def arities(n_inputs: int) -> list[int]:
    return list(ARITY) + [0] * (1 + n_inputs)


def function_symbols(function_set: Sequence[str]) -> list[int]:
    """The symbols of the functions that a user named."""
    if not isinstance(function_set, tuple | list | set | frozenset) or not function_set:
        raise ValueError(f"function_set must be a tuple of names, not {function_set!r}.")
    for name in function_set:
        if not isinstance(name, str) or name not in SYMBOLS:
            raise ValueError(f"function_set has {name!r}; choose from {', '.join(SYMBOLS)}.")
    return sorted({SYMBOLS[name] for name in function_set})


@inlined
def _where(condition: bool, chosen: float, otherwise: float) -> float:
    return chosen if condition else otherwise


_KERNEL_NAMES = {"exp": exp, "log": log, "sin": sin, "cos": cos, "tanh": tanh, "where": _where}
_KERNEL_NAMES |= {name: getattr(np, name) for name in ("sqrt", "equal", "copysign", "float32")}


def _switch(signature: str, real: str, body: str, cases: dict[str, str]) -> Callable[..., Any]:
    """One function that runs `body` with the expression of the case that applies.

    It is assembled as source, because Numba compiles that in a fraction of the time that it
    needs for a closure for each function.
    """
    tests: dict[str, list[str]] = {}
    for test, expression in cases.items():
        typed = re.sub(r"\b[\d.]+\b", r"real(\g<0>)", expression)  # or float32 becomes float64
        tests.setdefault(typed, []).append(f"({test})")
    branches = [f"if {' or '.join(alike)}" for alike in tests.values()]
    branches = [branches[0], *(f"el{branch}" for branch in branches[1:-1]), "else"]
    source = f"def {signature}:\n    real = {real}"
    for branch, expression in zip(branches, tests, strict=True):
        source += f"\n    {branch}:{indent(dedent(body.format(expression)), ' ' * 8)}"
    namespace: dict[str, Any] = {"__name__": __name__, **_KERNEL_NAMES}
    exec(source, namespace)
    return helper(namespace[signature.partition("(")[0]])


_VALUES = {f"symbol == {symbol}": function.value for symbol, function in enumerate(FUNCTIONS)}
_SLOPES = {
    f"symbol == {symbol} and argument == {argument}": slope
    for symbol, function in enumerate(FUNCTIONS)
    for argument, slope in enumerate(function.slopes)
}

unprotected_value = _switch(
    "unprotected_value(symbol, a, b)",
    "float32",
    "\nreturn {}",
    {f"symbol == {s}": each.unprotected or each.value for s, each in enumerate(FUNCTIONS)},
)

apply = _switch(
    "apply(symbol, target, left, right)",
    "target.dtype.type",
    """
    for row in range(len(target)):
        a, b = left[row], right[row]
        target[row] = {}""",
    _VALUES,
)

# Reverse-mode differentiation: from the slope by a result to the slope by one of its arguments.
chain_rule = _switch(
    "chain_rule(symbol, argument, target, slope, left, right, result)",
    "float32",
    """
    for row in range(len(target)):
        a, b, out = left[row], right[row], result[row]
        target[row] = slope[row] * ({})""",
    _SLOPES,
)
