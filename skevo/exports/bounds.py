"""Interval arithmetic over all possible cells, which tells where an export needs no guard."""

import math
import sys
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple, Self

import numpy as np

from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import Formula, variable

# A function is monotonic, or else undefined, between any two of these.
_TURNS = (-1.0, -math.ulp(0), -0.0, 0.0, math.ulp(0), 1.0)


class Bounds(NamedTuple):
    """The range of a value, on the rows where it is defined."""

    low: float
    high: float

    @classmethod
    def of(cls, values: Iterable[float]) -> Self:
        known = [value for value in values if not math.isnan(value)]
        return cls(min(known, default=-math.inf), max(known, default=math.inf))

    @property
    def is_finite(self) -> bool:
        return math.isfinite(self.low) and math.isfinite(self.high)

    @property
    def has_zero(self) -> bool:
        return self.low <= 0 <= self.high


FINITE = Bounds(-sys.float_info.max, sys.float_info.max)


def bounds_of(part: Formula, operands: Sequence[Bounds]) -> Bounds:
    """Give the range of a formula's outermost operation, from those of its operands."""
    if part.function and part.function.is_wave:
        return Bounds(-1, 1)
    if part.operator == "pow" and operands[0].low < 0 and operands[1].low < operands[1].high:
        return Bounds(-math.inf, math.inf)
    points = [[low, high, *(at for at in _TURNS if low <= at <= high)] for low, high in operands]
    operation = part._replace(operands=tuple(map(variable, range(len(operands)))))
    return Bounds.of(evaluate(operation, np.array(list(product(*points)), float).T).tolist())
