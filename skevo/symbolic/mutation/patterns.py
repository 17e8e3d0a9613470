"""The language in which a strategy writes its mutations: small trees with blanks.

A pattern replaces the subtree at a site. Its blanks are filled at random:

==========  ==========================================================================
old, inner  the subtree that was there; any part of it
term, part  any term of the tree; any part of any term
core        a largest part of any term that holds no constant
x           any input
f, op       any function of one argument; any of two
by          mul or div
own, own_op the same as f and op, among the functions that the user added to the defaults
one, any    +1 or -1; a normal constant
small       a small constant
half, power 1/2 or 2; a constant that suits an exponent
slope       a constant that multiplies the next `x`
knot        the constant that puts the sum of those products to 0 on a random row
edge        a constant that lifts the last `x` just above 0
near        a constant near the one that was there
==========  ==========================================================================

These constants are read off the data, from the values of the operand `u` beside them:

==========  ==========================================================================
unit        `mul(unit, u)` is of order 1
offset      `add(u, offset)` has two parts of like size
level       `max(u, level)` changes sides on some row
centre      `add(u, centre)` is 0 on a row that is fitted badly
frequency   `mul(frequency, u)` is the phase of the peak of the residuals' periodogram
phase       `add(..., phase)` shifts that wave to where the residuals have it
==========  ==========================================================================
"""

from collections.abc import Collection, Sequence
from enum import IntEnum
from functools import cache
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skevo.formulas.functions import BUILT_IN, DEFAULT_FUNCTIONS
from skevo.kernels.arrays import Doubles
from skevo.trees.flat import Indices
from skevo.trees.symbols import ADD, ARITY, DIV, MUL, SYMBOLS
from skevo.trees.text import parse


class Site(IntEnum):
    """The kinds of place in a tree where a pattern applies."""

    NEW_TERM = 0
    TERM = 1
    PART = 2  # This is any node of a term.
    ARGUMENT = 3  # This is the argument of a unary function.
    INPUT = 4
    FUNCTION = 5  # This is a unary function, and `old` is then its argument.
    CONSTANT = 6
    # The pattern is multiplied by the powers of inputs that the score test favours, and added to
    # whatever part of the tree it then improves most.
    GUIDED = 7
    WHOLE = 8  # The pattern replaces the whole tree.


class Blank(IntEnum):
    OLD, INNER, TERM, PART, CORE = -1, -2, -3, -4, -5
    X = -6
    F, OP, BY, OWN, OWN_OP = range(-7, -12, -1)
    ONE, ANY, SMALL, SLOPE, KNOT, EDGE, NEAR, HALF, POWER = range(-12, -21, -1)
    # These start from the data. They come last, so that one comparison finds them.
    UNIT, OFFSET, LEVEL, CENTRE, FREQUENCY, PHASE = range(-21, -27, -1)


# A recipe says how often a pattern is drawn, where it applies, and what it is.
Recipes = tuple[tuple[float, Site, str], ...]

_NUMBERS = SYMBOLS | {blank.name.lower(): int(blank) for blank in Blank}
_ARITY = dict.fromkeys(_NUMBERS, 0) | {"f": 1, "op": 2, "by": 2, "own": 1, "own_op": 2}
_ARITY |= {function.name: function.arity for function in BUILT_IN}
_DEFAULT_SYMBOLS = {SYMBOLS[name] for name in DEFAULT_FUNCTIONS}


# These blanks read the residuals, which must then be those of the parent.
_FROM_RESIDUALS = {Blank.CENTRE, Blank.FREQUENCY, Blank.UNIT, Blank.OFFSET}


class Patterns(NamedTuple):
    """Recipes as arrays, with a row for each pattern."""

    symbols: Indices  # They include the blanks, in prefix order.
    lengths: Indices
    sites: Indices
    reads_residuals: NDArray[np.bool_]
    thresholds: Doubles  # These are the cumulative shares.
    joint: int  # This function chains a tree's terms.
    choices: Indices  # It has a row of functions for each blank from f on,
    n_choices: Indices  # of which so many are in use.

    @classmethod
    def of(
        cls, recipes: Recipes, functions: Collection[int], extra: Collection[int], joint: int
    ) -> Self:
        """Compile recipes, but not those that need other than these or the `extra` functions."""
        options = {
            Blank.F: [symbol for symbol in functions if ARITY[symbol] == 1],
            Blank.OP: [symbol for symbol in functions if ARITY[symbol] == 2],
            Blank.BY: [symbol for symbol in functions if symbol in (MUL, DIV)],
        }
        for own, every in (Blank.OWN, Blank.F), (Blank.OWN_OP, Blank.OP):
            options[own] = [symbol for symbol in options[every] if symbol not in _DEFAULT_SYMBOLS]
        # Coefficients come with + and *, whatever else the user allows.
        allowed = {
            *functions,
            *extra,
            ADD,
            MUL,
            *(blank for blank in Blank if options.get(blank, True)),
        }
        usable = [
            (share, site, (joint, *symbols, Blank.OLD) if site == Site.NEW_TERM else symbols)
            for share, site, text in recipes
            if allowed.issuperset(symbols := _prefix(text))
        ]
        shares, sites, rows = zip(*usable, strict=True)
        return cls(
            symbols=_padded(rows),
            lengths=np.array([len(row) for row in rows], np.int64),
            sites=np.array(sites, np.int64),
            reads_residuals=np.array(
                [
                    site == Site.GUIDED or not _FROM_RESIDUALS.isdisjoint(row)
                    for _, site, row in usable
                ]
            ),
            thresholds=np.cumsum(shares) / sum(shares),
            joint=joint,
            choices=_padded(options.values()),
            n_choices=np.array(list(map(len, options.values())), np.int64),
        )


def _padded(rows: Collection[Sequence[int]]) -> Indices:
    width = max(map(len, rows))
    return np.array([[*row, *[0] * (width - len(row))] for row in rows], np.int64)


@cache
def _prefix(text: str) -> tuple[int, ...]:
    return tuple(_NUMBERS[node.symbol] for node in parse(text, _ARITY).walk())
