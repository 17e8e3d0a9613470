"""A formula exactly as the user sees it. Its text, its exports and its values are one tree."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from skevo.formulas.functions import BY_NAME, Function
from skevo.kernels.arrays import Doubles

_CHAINS = (("add", "sub"), ("mul", "div"))
# Formulas are walked by recursion, and each term of a sum is a level, so long sums are split.
_LONGEST_SUM = 50


class Formula(NamedTuple):
    """A number, a variable, a minus sign ("neg"), or a call of a function."""

    operator: str
    operands: tuple["Formula", ...] = ()
    value: float = 0.0  # This is a number's value, or a variable's index.
    function: Function | None = None  # A call carries its definition, so no registry is needed.

    def walk(self) -> Iterator["Formula"]:
        """Yield every part in prefix order, which is also the order of the leaves in the text."""
        pending = [self]
        while pending:
            part = pending.pop()
            yield part
            pending += part.operands[::-1]

    @property
    def size(self) -> int:
        parts = [self]
        for part in parts:  # This is several times faster than `walk`.
            parts += part.operands
        return len(parts)

    @property
    def depth(self) -> int:
        """The number of levels, where a chain of sums, or of products, is one level."""
        chain = next((chain for chain in _CHAINS if self.operator in chain), ())
        return max([part.depth + (part.operator not in chain) for part in self.operands], default=1)

    @property
    def variables(self) -> list[int]:
        return sorted({int(part.value) for part in self.walk() if part.operator == "variable"})

    @property
    def numbers(self) -> Doubles:
        return np.array([part.value for part in self.walk() if part.operator == "number"], float)

    def replace_leaves(self, replace: Callable[["Formula"], "Formula"]) -> "Formula":
        if not self.operands:
            return replace(self)
        operands = tuple([part.replace_leaves(replace) for part in self.operands])
        return Formula(self.operator, operands, 0.0, self.function)

    def substitute(self, variables: Mapping[int, "Formula"] | Sequence["Formula"]) -> "Formula":
        """Replace variable i by `variables[i]`."""
        return self.replace_leaves(
            lambda leaf: variables[int(leaf.value)] if leaf.operator == "variable" else leaf
        )

    def written_out(self, kept: Container[Function] = ()) -> "Formula":
        """Replace each call of a user's function by its body, unless that function is `kept`."""
        if not self.operands:
            return self
        operands, function = [part.written_out(kept) for part in self.operands], self.function
        if function and function.body and function not in kept:
            return function.body.substitute(operands)
        return Formula(self.operator, tuple(operands), 0.0, function)

    def with_numbers(self, numbers: Sequence[float] | Doubles) -> "Formula":
        """Replace the numbers by these, in the order of the text."""
        values = iter(numbers)
        return self.replace_leaves(
            lambda leaf: number(next(values)) if leaf.operator == "number" else leaf
        )


def number(value: float) -> Formula:
    return Formula("number", (), float(value))


def variable(index: int) -> Formula:
    return Formula("variable", (), int(index))


def call(operator: str | Function, *operands: Formula | float) -> Formula:
    """Apply a function, which a built-in one's name may stand for, or "neg"."""
    parts = tuple([part if isinstance(part, Formula) else number(part) for part in operands])
    function = BY_NAME.get(operator) if isinstance(operator, str) else operator
    if function is None:
        return Formula(str(operator), parts)
    if function.name == "square":
        return call("pow", *parts, 2)
    return Formula(function.name, parts, 0.0, function)


def total(terms: Sequence[Formula]) -> Formula:
    """Add any number of terms from left to right, in brackets of a safe length."""
    if len(terms) > _LONGEST_SUM:
        starts = range(0, len(terms), _LONGEST_SUM)
        return total([total(terms[start : start + _LONGEST_SUM]) for start in starts])
    return reduce(partial(call, "add"), terms) if terms else number(0)
