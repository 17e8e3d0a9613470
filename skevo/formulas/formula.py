"""A formula exactly as the user sees it. Its text, source, sympy form and values are one tree."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.trees.functions import FUNCTIONS

_SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(5)
_INFIX = {
    "add": (" + ", _SUM),
    "sub": (" - ", _SUM),
    "mul": ("*", _PRODUCT),
    "div": ("/", _PRODUCT),
    "pow": ("**", _POWER),
}
_RUNS = (("add", "sub"), ("mul", "div"))
DEFINITIONS = {function.name: function.value for function in FUNCTIONS}
ARITY = {function.name: function.arity for function in FUNCTIONS}
ARITY |= {"pow": 2, "neg": 1, "number": 0, "variable": 0}


class Formula(NamedTuple):
    operator: str  # a key of ARITY
    operands: tuple["Formula", ...] = ()
    value: float = 0.0  # a number's value, or a variable's index

    def walk(self) -> Iterator["Formula"]:
        """Every part, in prefix order, which is also the order of the leaves in the text."""
        pending = [self]
        while pending:
            part = pending.pop()
            yield part
            pending += part.operands[::-1]

    @property
    def size(self) -> int:
        return sum(1 for _ in self.walk())

    @property
    def depth(self) -> int:
        """A run of sums, or of products, is one level."""
        run = next((run for run in _RUNS if self.operator in run), ())
        depths = [part.depth if part.operator in run else part.depth + 1 for part in self.operands]
        return max(depths, default=1)

    @property
    def variables(self) -> list[int]:
        return sorted({int(part.value) for part in self.walk() if part.operator == "variable"})

    @property
    def numbers(self) -> Doubles:
        return np.array([part.value for part in self.walk() if part.operator == "number"], float)

    def replace_leaves(self, replace: Callable[["Formula"], "Formula"]) -> "Formula":
        if not self.operands:
            return replace(self)
        return Formula(self.operator, tuple(part.replace_leaves(replace) for part in self.operands))

    def substitute(self, variables: Any) -> "Formula":
        """Replace variable i by `variables[i]`."""
        return self.replace_leaves(
            lambda leaf: variables[int(leaf.value)] if leaf.operator == "variable" else leaf
        )

    def with_numbers(self, numbers: Sequence[float] | Doubles) -> "Formula":
        values = iter(numbers)
        return self.replace_leaves(
            lambda leaf: number(next(values)) if leaf.operator == "number" else leaf
        )


def number(value: float) -> Formula:
    return Formula("number", (), float(value))


def variable(index: int) -> Formula:
    return Formula("variable", (), int(index))


def call(operator: str, *operands: Formula | float) -> Formula:
    parts = tuple(part if isinstance(part, Formula) else number(part) for part in operands)
    return Formula("pow", (*parts, number(2))) if operator == "square" else Formula(operator, parts)


def from_prefix(parts: Sequence[Formula | str]) -> Formula:
    """Build a formula from its leaves and the names of its operators."""
    done: list[Formula] = []
    for part in reversed(parts):
        if isinstance(part, str):
            part = call(part, *[done.pop() for _ in range(ARITY[part])])
        done.append(part)
    (formula,) = done
    return formula


def render(
    formula: Formula,
    names: Any,
    write_number: Callable[[float], str],
    write_call: Callable[[str, list[str]], str],
) -> str:
    """Python syntax, with the brackets that keep the order of every operation."""

    def write(part: Formula, loosest: int) -> str:
        if part.operator == "variable":
            return names[int(part.value)]
        if part.operator == "number":
            text = write_number(part.value)
            level = _SIGN if text.startswith("-") else _ATOM
        elif part.operator == "neg":
            text, level = "-" + write(part.operands[0], _POWER), _SIGN
        elif part.operator in _INFIX:
            (mark, level), (left, right) = _INFIX[part.operator], part.operands
            text = write(left, _ATOM if level == _POWER else level) + mark + write(right, level + 1)
        else:
            return write_call(part.operator, [write(operand, _SUM) for operand in part.operands])
        return f"({text})" if level < loosest else text

    return write(formula, _SUM)


def to_text(formula: Formula, names: Any, digits: int) -> str:
    def write_number(value: float) -> str:
        rounded = float(f"{value:.{digits}g}")
        if abs(rounded) == 1 and value != rounded:  # 1.00003*x must not read as 1*x
            rounded += float(f"{value - rounded:.1g}")
        return repr(float(f"{rounded:.{max(digits, 15)}g}")).removesuffix(".0")

    return render(formula, names, write_number, lambda name, parts: f"{name}({', '.join(parts)})")


def to_lines(
    formula: Formula, names: Any, write_number: Callable[[float], str] = repr
) -> list[str]:
    """NumPy statements that set `y`."""
    lines: list[str] = []

    def write_call(name: str, parts: list[str]) -> str:
        source = re.sub(r"\w+\(", r"np.\g<0>", DEFINITIONS[name])
        if source != f"np.{name}(a)":  # it may use an operand twice
            for index, part in enumerate(parts):
                parts[index] = f"t{len(lines)}"
                lines.append(f"{parts[index]} = {part}")
        return re.sub(r"\b[ab]\b", lambda letter: parts["ab".index(letter[0])], source)

    result = render(formula, names, write_number, write_call)
    return [*lines, f"y = {result}"]


def to_function(formula: Formula) -> Callable[[Any, Doubles], Doubles]:
    """`function(x, numbers)`: the exported source, run on `x[i]` for variable i.

    No text from outside gets into that source: only operators, indices and the names here.
    """
    places = iter(range(len(formula.numbers)))
    names = {index: f"x[{index}]" for index in formula.variables}
    lines = to_lines(formula, names, lambda _: f"numbers[{next(places)}]")
    namespace: dict[str, Any] = {"np": np}
    exec("\n ".join(["def function(x, numbers):", *lines, "return y"]), namespace)
    return namespace["function"]


def evaluate(formula: Formula, X: Doubles) -> Doubles:
    """Its value on each row of `X`, (n_features, n_rows); not finite where it is undefined."""
    with np.errstate(all="ignore"):
        return to_function(formula)(X, formula.numbers) + np.zeros(X.shape[1])
