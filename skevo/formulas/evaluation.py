"""Evaluate a formula in float64, by running the same NumPy statements that are exported."""

import math
import re
from collections.abc import Callable
from functools import cache
from itertools import count
from typing import Any

import numpy as np

from skevo.formulas.formula import Formula
from skevo.formulas.functions import Function
from skevo.formulas.printing import Names, render
from skevo.kernels.arrays import Doubles


def to_statements(
    formula: Formula, names: Names, result: str, write_number: Callable[[float], str] = repr
) -> list[str]:
    """Write the statements that assign the formula's value to `result`, given `np` and `math`."""
    statements: list[str] = []

    def write_call(function: Function, operands: list[str]) -> str:
        template = _template(function)
        if not re.fullmatch(r"[\w.]+\(\{0\}\)", template):  # It may use an operand twice.
            for index, operand in enumerate(operands):
                operands[index] = f"t{len(statements)}"
                statements.append(f"{operands[index]} = {operand}")
            template = f"({template})"
        return template.format(*operands)

    value = render(formula, names, write_number, write_call)
    return [*statements, f"{result} = {value}"]


@cache
def _template(function: Function) -> str:
    """Write a function's value with the module before each name, and a field for each operand."""

    def qualify(name: re.Match[str]) -> str:
        is_numpy = hasattr(np, name[0])
        return f"np.{name[0]}" if is_numpy else f"np.vectorize(math.{name[0]}, otypes='d')"

    source = re.sub(r"\w+(?=\()", qualify, function.value)
    return re.sub(r"\bb\b", "{1}", re.sub(r"\ba\b", "{0}", source))


def to_function(formula: Formula) -> Callable[[Any, Any], Doubles]:
    """Compile `function(x, numbers)`, which takes `x[i]` for variable i, and any numbers.

    No text from outside gets into its source: only operators, indices and the names here.
    """
    names, places = {index: f"x[{index}]" for index in formula.variables}, count()
    statements = to_statements(formula, names, "y", lambda _: f"numbers[{next(places)}]")
    namespace: dict[str, Any] = {"np": np, "math": math}
    exec("\n ".join(["def function(x, numbers):", *statements, "return y"]), namespace)
    return namespace["function"]


@np.errstate(all="ignore")
def evaluate(formula: Formula, X: Doubles) -> Doubles:
    """Evaluate on `X`, of shape (n_variables, n_rows). An undefined row is not finite."""
    return to_function(formula)(X, formula.numbers) + np.zeros(X.shape[1])
