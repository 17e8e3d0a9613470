"""A formula in which some numbers are constants to be fitted, and the others are fixed."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from skevo.formulas.formula import Formula, number, variable
from skevo.kernels.arrays import Doubles


def _never(value: float) -> bool:
    return False


def constant(index: int) -> Formula:
    """In a curve's form, the constants are the variables below 0."""
    return variable(~index)


@dataclass(frozen=True, eq=False)
class Curve:
    """A constant may stand in the form more than once."""

    form: Formula
    values: Doubles
    names: Sequence[str] = ()  # The first constants may have names.

    @classmethod
    def of(
        cls,
        formula: Formula,
        anchors: Collection[Formula] = (),
        is_fixed: Callable[[float], bool] = _never,
    ) -> Self:
        """Free every number, but not one in an anchor, nor a whole or half exponent."""
        return cls(formula, np.empty(0)).freed(anchors, is_fixed)

    def freed(
        self, anchors: Collection[Formula] = (), is_fixed: Callable[[float], bool] = _never
    ) -> Self:
        """Make further constants of the fixed numbers, as `of` does."""
        values = list(self.values)

        def free(part: Formula, is_exponent: bool = False) -> Formula:
            if part.operator == "number":
                if is_fixed(part.value) or (is_exponent and part.value % 0.5 == 0):
                    return part
                values.append(part.value)
                return constant(len(values) - 1)
            if not part.operands or (anchors and part in anchors):
                return part
            roles = zip(part.operands, (False, part.operator == "pow"), strict=False)
            return Formula(
                part.operator, tuple([free(*role) for role in roles]), 0.0, part.function
            )

        return replace(self, form=free(self.form), values=np.array(values, float))

    def at(self, values: Doubles) -> Self:
        return replace(self, values=values)

    def with_fixed(self, first: int) -> Self:
        """Make fixed numbers of the constants from the `first` on."""

        def fill(leaf: Formula) -> Formula:
            is_fixed = leaf.operator == "variable" and ~int(leaf.value) >= first
            return number(self.values[~int(leaf.value)]) if is_fixed else leaf

        return replace(self, form=self.form.replace_leaves(fill), values=self.values[:first])

    @cached_property
    def formula(self) -> Formula:
        return self.with_fixed(0).form

    @property
    def is_exponent(self) -> list[bool]:
        exponents = {part.operands[1] for part in self.form.walk() if part.operator == "pow"}
        return [constant(index) in exponents for index in range(len(self.values))]

    @property
    def is_linear(self) -> list[bool]:
        """Mark constants in which, all together, the formula is linear."""
        linear: set[int] = set()
        for index in range(len(self.values)):
            linear |= {~index} if _degree(self.form, linear | {~index}) <= 1 else set()
        return [~index in linear for index in range(len(self.values))]


def _degree(part: Formula, variables: set[int]) -> int:
    """Give the degree in some variables: 0, 1, or more if it is anything else."""
    if not part.operands:
        return int(part.operator == "variable" and part.value in variables)
    degrees = [_degree(operand, variables) for operand in part.operands]
    if part.operator in ("add", "sub", "neg"):
        return max(degrees)
    if part.operator in ("mul", "div"):
        return degrees[0] + degrees[1] * (1 if part.operator == "mul" else 2)
    return 2 * max(degrees)
