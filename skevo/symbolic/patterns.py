"""The mutations of the default search, written as small trees with blanks.

A pattern replaces the subtree at a site. Its blanks are filled at random:

==========  ==========================================================================
old, inner  the subtree that was there; any part of it
term, part  any term of the tree; any part of any term
x           any input
f, op       any function of one argument; any of two
by          mul or div
one, any    +1 or -1; a normal constant
small       a small constant
slope       a constant that multiplies the next `x`
knot        the constant that puts the sum of those products to 0 on a random row
edge        a constant that lifts the last `x` just above 0
==========  ==========================================================================
"""

from collections.abc import Collection
from enum import IntEnum
from functools import cache
from typing import NamedTuple, Self

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.trees.flat import Indices
from skevo.trees.functions import ADD, DIV, FUNCTIONS, MUL, SYMBOLS
from skevo.trees.text import parse


class Site(IntEnum):
    NEW_TERM = 0
    TERM = 1
    PART = 2  # any node of a term
    ARGUMENT = 3  # of a function of one argument
    INPUT = 4
    FUNCTION = 5  # of one argument; `old` is then its argument


class Blank(IntEnum):
    OLD, INNER, TERM, PART = -1, -2, -3, -4
    X = -5
    F, OP, BY = -6, -7, -8
    ONE, ANY, SMALL, SLOPE, KNOT, EDGE = -9, -10, -11, -12, -13, -14


Recipes = tuple[tuple[float, Site, str], ...]  # how often, where, what

_RAMP = "add(mul(slope, x), knot)"
_PLANE = "add(add(mul(slope, x), mul(slope, x)), knot)"
_SHIFTED = "add(x, knot)"
_POSITIVE = "add(x, edge)"

# For measured tables: smooth, mostly bounded terms of standardised inputs.
TABLE: Recipes = (
    (3, Site.NEW_TERM, "x"),
    (4, Site.NEW_TERM, f"tanh({_RAMP})"),
    (3, Site.NEW_TERM, f"tanh({_PLANE})"),
    (2, Site.NEW_TERM, f"abs({_SHIFTED})"),
    (1, Site.NEW_TERM, "abs(add(add(x, mul(slope, x)), knot))"),
    (1, Site.NEW_TERM, f"square({_SHIFTED})"),
    (2, Site.NEW_TERM, f"mul({_SHIFTED}, {_SHIFTED})"),
    (1, Site.NEW_TERM, f"sin({_RAMP})"),
    (1, Site.NEW_TERM, f"f({_PLANE})"),
    (1, Site.NEW_TERM, "exp(mul(small, x))"),
    (1, Site.NEW_TERM, f"f({_POSITIVE})"),
    (1, Site.NEW_TERM, f"div({_SHIFTED}, {_POSITIVE})"),
    (1, Site.NEW_TERM, f"mul(term, {_SHIFTED})"),
    (1, Site.NEW_TERM, f"mul(part, tanh({_RAMP}))"),
    (2, Site.TERM, "mul(old, add(mul(small, x), one))"),
    (2, Site.TERM, f"mul(old, {_SHIFTED})"),
    (2, Site.TERM, f"mul(old, add(tanh({_RAMP}), any))"),
    (1, Site.TERM, f"mul(add(old, any), tanh({_RAMP}))"),
    (1, Site.TERM, "mul(old, exp(mul(small, x)))"),
    (1, Site.TERM, f"div(old, {_POSITIVE})"),
    (2, Site.TERM, "f(add(mul(any, old), small))"),
    (1, Site.TERM, "f(add(add(mul(any, old), mul(any, term)), small))"),
    (1, Site.TERM, "one"),
    (6, Site.ARGUMENT, "add(old, mul(small, x))"),
    (1, Site.ARGUMENT, "add(old, mul(small, part))"),
    (1, Site.ARGUMENT, "mul(old, slope)"),
    (2, Site.INPUT, "x"),
    (2, Site.INPUT, "add(old, mul(small, x))"),
    (1, Site.INPUT, "mul(old, add(mul(small, x), one))"),
    (1, Site.INPUT, "f(add(old, any))"),
    (2, Site.FUNCTION, "f(old)"),
    (3, Site.PART, "inner"),
    (1, Site.PART, "op(old, x)"),
    (1, Site.PART, "any"),
)

# For exact laws: products, ratios and sums of unshifted inputs, with few constants.
LAW: Recipes = (
    (2, Site.NEW_TERM, "op(x, x)"),
    (2, Site.NEW_TERM, "f(x)"),
    (1, Site.NEW_TERM, "f(op(x, x))"),
    (1, Site.NEW_TERM, "add(x, one)"),
    (2, Site.NEW_TERM, "add(by(x, x), one)"),
    (1, Site.NEW_TERM, "add(f(x), one)"),
    (1, Site.NEW_TERM, "op(by(x, x), op(x, x))"),
    (1, Site.NEW_TERM, "add(by(x, x), mul(one, by(x, x)))"),
    (1, Site.NEW_TERM, "add(square(x), mul(one, square(x)))"),
    (1, Site.NEW_TERM, "add(f(by(x, x)), one)"),
    (1, Site.NEW_TERM, "op(part, x)"),
    (1, Site.NEW_TERM, "op(part, part)"),
    (1, Site.NEW_TERM, "f(part)"),
    (1, Site.TERM, "one"),
    (2, Site.TERM, "by(old, x)"),
    (6, Site.PART, "by(old, x)"),
    (1, Site.PART, "by(old, f(x))"),
    (1, Site.PART, "by(old, op(x, x))"),
    (1, Site.PART, "by(old, part)"),
    (1, Site.PART, "op(x, old)"),
    (1, Site.PART, "op(old, x)"),
    (2, Site.PART, "add(old, one)"),
    (1, Site.PART, "add(old, mul(small, x))"),
    (2, Site.PART, "add(old, mul(small, by(x, x)))"),
    (1, Site.PART, "add(old, mul(small, by(part, x)))"),
    (1, Site.PART, "add(old, mul(small, f(x)))"),
    (1, Site.PART, "add(old, mul(one, square(x)))"),
    (1, Site.PART, "add(old, mul(one, op(part, x)))"),
    (1, Site.PART, "mul(old, any)"),
    (2, Site.PART, "f(old)"),
    (2, Site.PART, "square(old)"),
    (4, Site.PART, "inner"),
    (1, Site.PART, "x"),
    (1, Site.PART, "one"),
    (2, Site.INPUT, "x"),
    (1, Site.INPUT, "sub(old, x)"),
    (1, Site.ARGUMENT, "mul(old, slope)"),
    (1, Site.FUNCTION, "f(old)"),
)

_NUMBERS = SYMBOLS | {blank.name.lower(): int(blank) for blank in Blank}
_ARITY = dict.fromkeys(_NUMBERS, 0) | {"f": 1, "op": 2, "by": 2}
_ARITY |= {function.name: function.arity for function in FUNCTIONS}


class Patterns(NamedTuple):
    """Recipes as arrays, with a row for each pattern."""

    symbols: Indices  # and blanks, in prefix order
    lengths: Indices
    sites: Indices
    thresholds: Doubles  # cumulative shares
    joint: int  # the function that chains a tree's terms
    unary: Indices  # the choices for f,
    binary: Indices  # op
    scaling: Indices  # and by

    @classmethod
    def of(cls, recipes: Recipes, functions: Collection[int], joint: int) -> Self:
        """Leaves out the recipes that need other functions than these."""
        options = {
            Blank.F: [symbol for symbol in functions if FUNCTIONS[symbol].arity == 1],
            Blank.OP: [symbol for symbol in functions if FUNCTIONS[symbol].arity == 2],
            Blank.BY: [symbol for symbol in functions if symbol in (MUL, DIV)],
        }
        # Coefficients come with + and *, whatever else the user allows.
        allowed = {*functions, ADD, MUL, *(blank for blank in Blank if options.get(blank, True))}
        usable = [
            (share, site, (joint, *symbols, Blank.OLD) if site == Site.NEW_TERM else symbols)
            for share, site, text in recipes
            if allowed.issuperset(symbols := _prefix(text))
        ]
        shares, sites, rows = zip(*usable, strict=True)
        width = max(map(len, rows))
        unary, binary, scaling = (np.array(row, np.int64) for row in options.values())
        return cls(
            symbols=np.array([[*row, *[0] * (width - len(row))] for row in rows], np.int64),
            lengths=np.array([len(row) for row in rows], np.int64),
            sites=np.array(sites, np.int64),
            thresholds=np.cumsum(shares) / sum(shares),
            joint=joint,
            unary=unary,
            binary=binary,
            scaling=scaling,
        )


@cache
def _prefix(text: str) -> tuple[int, ...]:
    return tuple(_NUMBERS[node.symbol] for node in parse(text, _ARITY).walk())
