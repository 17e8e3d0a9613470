"""Evaluate a formula in float64, by running the same NumPy statements that are exported."""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import count
from typing import Any

import numpy as np
import scipy

from skevo.formulas.formula import Formula
from skevo.formulas.functions import Function
from skevo.formulas.printing import Names, render
from skevo.kernels.arrays import Doubles

# So many rows are evaluated at a time, which keeps the intermediate arrays in the cache.
BLOCK_ROWS = 8192
# This is how a function that NumPy lacks is called: in exported source, and quickly.
_FROM_MATH, _FROM_SCIPY = "np.vectorize(math.{}, otypes='d')", "scipy.special.{}"


def to_statements(
    formula: Formula,
    names: Names,
    result: str,
    write_number: Callable[[float], str] = repr,
    special: str = _FROM_MATH,
) -> list[str]:
    """Write the statements that assign the formula's value to `result`, given `np` and `math`."""
    statements: list[str] = []

    def write_call(function: Function, operands: list[str]) -> str:
        template = _template(function, special)
        if re.fullmatch(r"[\w.]+\(\{0\}\)", template):
            return template.format(*operands)
        for index, operand in enumerate(operands):  # It may use an operand twice.
            operands[index] = f"t{len(statements)}"
            statements.append(f"{operands[index]} = {operand}")
        if function.body:
            return f"({render(function.body, operands, repr, write_call)})"
        return f"({template.format(*operands)})"

    value = render(formula, names, write_number, write_call)
    return [*statements, f"{result} = {value}"]


@lru_cache
def _template(function: Function, special: str) -> str:
    """Write a function's value with the module before each name, and a field for each operand."""

    def qualify(name: re.Match[str]) -> str:
        return f"np.{name[0]}" if hasattr(np, name[0]) else special.format(name[0])

    source = re.sub(r"\w+(?=\()", qualify, function.value)
    return re.sub(r"\bb\b", "{1}", re.sub(r"\ba\b", "{0}", source))


def to_function(formula: Formula) -> Callable[[Any, Any], Doubles]:
    """Compile `function(x, numbers)`, which takes `x[i]` for variable i, and any numbers.

    No text from outside gets into its source: only operators, indices and the names here.
    """
    names, places = {index: f"x[{index}]" for index in formula.variables}, count()
    statements = to_statements(
        formula, names, "y", lambda _: f"numbers[{next(places)}]", _FROM_SCIPY
    )
    return _compiled("\n ".join(["def function(x, numbers):", *statements, "return y"]))


@lru_cache(maxsize=512)
def _compiled(source: str) -> Callable[[Any, Any], Doubles]:
    namespace: dict[str, Any] = {"np": np, "scipy": scipy}
    exec(source, namespace)
    return namespace["function"]


@np.errstate(all="ignore")
def evaluate(formula: Formula, X: Doubles) -> Doubles:
    """Evaluate on `X`, of shape (n_variables, n_rows). An undefined row is not finite."""
    function, numbers, values = to_function(formula), formula.numbers, np.empty(X.shape[1])
    for start in range(0, len(values), BLOCK_ROWS):
        values[start : start + BLOCK_ROWS] = function(X[:, start : start + BLOCK_ROWS], numbers)
    return values
