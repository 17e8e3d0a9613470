"""Evaluate a formula in float64, by running the same NumPy statements that are exported."""

from collections.abc import Callable
from functools import lru_cache
from itertools import count
from typing import Any

import numpy as np
import scipy

from skevo.formulas.formula import Formula
from skevo.formulas.functions import Function
from skevo.formulas.printing import ATOM, Code, Names, Printer, template_of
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
    printer = _NumPy(special)
    value, _ = printer.write(formula, names, write_number)
    return [*printer.statements, f"{result} = {value}"]


class _NumPy(Printer):
    def __init__(self, special: str) -> None:
        self._special = special
        self.statements: list[str] = []

    def template(self, function: Function) -> str:
        return function.value and _template(function.value, self._special)

    def keep(self, code: Code) -> Code:
        name = f"t{len(self.statements)}"
        self.statements.append(f"{name} = {code[0]}")
        return name, ATOM


@lru_cache
def _template(value: str, special: str) -> str:
    return template_of(value, lambda f: f"np.{f}" if hasattr(np, f) else special.format(f))


@lru_cache(maxsize=256)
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
