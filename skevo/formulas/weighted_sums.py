"""The sums of a network's nodes, which only the exports read.

As calls of "add" and "mul", a network's links make so many objects that collecting garbage takes
most of an export's time. So a "dot" holds many terms, as a weight and a value in turn.
"""

from collections.abc import Iterator, Sequence
from itertools import chain

from skevo.formulas.formula import Formula, number, total

# A parser of the exported source may recurse for each term, so a long sum has several dots.
_LONGEST_DOT = 50


def weighted_sum(weights: Sequence[float], values: Sequence[Formula]) -> Formula:
    """Add the products from left to right, in brackets of a safe length."""
    operands = tuple(chain.from_iterable(zip(map(number, weights), values, strict=True)))
    starts = range(0, len(operands), size := 2 * _LONGEST_DOT)
    return total([Formula("dot", operands[start : start + size]) for start in starts])


def terms_of(dot: Formula) -> Iterator[tuple[Formula, Formula]]:
    """Give each weight, which is a number, with its value."""
    return zip(dot.operands[::2], dot.operands[1::2], strict=True)
