"""Find a site in a fitted chain, and fill in a pattern's blanks for it."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.jit import helper
from skevo.kernels.random import Stream, below, new_stream, normal, uniform
from skevo.symbolic.fitting.terms import next_joint
from skevo.symbolic.mutation.initial_constants import start_constants
from skevo.symbolic.mutation.patterns import Blank, Patterns, Site
from skevo.symbolic.mutation.probe import Probe
from skevo.trees.flat import NODE, Grammar, Indices, Nodes, copy_nodes, measure
from skevo.trees.program import Columns
from skevo.trees.symbols import ARITY, CONSTANT, FIRST_INPUT, Defined

# A site is drawn at most so many times.
_ATTEMPTS = 10
# A new constant's magnitude is log-normal, with these means and deviations of its logarithm.
# They suit standardised inputs, and were chosen on the development tables.
_SLOPE, _SMALL, _EDGE = (0.2, 0.7), (-1.5, 1.0), (-1.0, 1.0)
_NEAR = 0.4


class Material(NamedTuple):
    """What a pattern's blanks are filled from."""

    patterns: Patterns
    grammar: Grammar
    columns: Columns
    input_attributes: NDArray[Any]


class Workbench(NamedTuple):
    """One thread's memory for making a mutant."""

    piece: Nodes
    seed: Nodes  # Guided growth multiplies this by inputs.
    blanks: Indices  # For each node of a piece, this is the blank that the data will fill, or 0.
    exponents: Indices  # Guided growth gives one to each input.
    probe: Probe
    stream: Stream

    @classmethod
    def of(cls, material: Material, defined: Defined) -> Self:
        room = material.grammar.max_size
        piece, seed = np.zeros((2, room), NODE)
        blanks, exponents = np.zeros(room, np.int64), np.zeros(len(material.columns) - 2, np.int64)
        return cls(piece, seed, blanks, exponents, Probe.with_room(room, defined), new_stream())


@helper
def _random_term(chain: Nodes, stream: Stream) -> int:
    """Draw the root of a term, which is the intercept if there is no other."""
    n_terms = position = 0
    while chain[position]["size"] > 1:
        position = next_joint(chain, position)
        n_terms += 1
    position = 0
    for _ in range(below(stream, n_terms)):
        position = next_joint(chain, position)
    return position + 1 if n_terms else 0


@helper
def _random_part(tree: Nodes, root: int, stream: Stream) -> int:
    return root + below(stream, tree[root]["size"])


@helper
def _random_core(chain: Nodes, stream: Stream) -> int:
    """Draw a largest subtree without a constant, by its size, so seldom a lone input."""
    chosen, total, joint = chain[0]["size"] - 1, 0.0, 0
    while chain[joint]["size"] > 1:
        position, joint = joint + 1, next_joint(chain, joint)
        while position < joint:
            size, has_constant = chain[position]["size"], False
            for inner in range(position, position + size):
                has_constant |= chain[inner]["symbol"] == CONSTANT
            share = 0.0 if has_constant else size - 0.8
            total += share
            chosen = position if uniform(stream) * total < share else chosen
            position += 1 if has_constant else size
    return chosen


@helper
def find_site(chain: Nodes, site: int, stream: Stream) -> int:
    """Draw a position of that kind, or give -1."""
    if site in (Site.NEW_TERM, Site.WHOLE):
        return 0
    for _ in range(_ATTEMPTS):
        position = _random_term(chain, stream)
        if site != Site.TERM:
            position = _random_part(chain, position, stream)
        symbol = chain[position]["symbol"]
        if site in (Site.ARGUMENT, Site.FUNCTION):
            if symbol < CONSTANT and ARITY[symbol] == 1:
                return position + 1 if site == Site.ARGUMENT else position
        elif site in (Site.TERM, Site.PART) or (
            symbol >= FIRST_INPUT if site == Site.INPUT else symbol == CONSTANT
        ):
            return position
    return -1


@helper
def fill(
    piece: Nodes,
    choice: int,
    chains: tuple[Nodes, Nodes],
    point: int,
    material: Material,
    bench: Workbench,
) -> bool:
    """Write what will replace the subtree at `point`, unless the tree would grow too large.

    The chains are the parent, and the one that lends its parts.
    """
    (parent, lender), patterns, stream = chains, material.patterns, bench.stream
    room = material.grammar.max_size - parent[0]["size"] + parent[point]["size"]
    old = point + 1 if patterns.sites[choice] == Site.FUNCTION else point
    knot_row = below(stream, material.columns.shape[1])
    size, reads_data = 0, patterns.sites[choice] == Site.GUIDED
    # A knot makes the slopes and inputs before it add up to 0 on one row, and so they are tracked.
    lowest, slope, knot = 0.0, 1.0, 0.0
    for blank in patterns.symbols[choice, : patterns.lengths[choice]]:
        tree = lender if blank in (Blank.PART, Blank.CORE) else parent
        source = _subtree_for(blank, tree, old, stream)
        n_nodes = 1 if source < 0 else tree[source]["size"]
        if size + n_nodes > room:
            return False
        starts_from_data = blank <= Blank.UNIT
        for position in range(size, size + n_nodes):
            bench.blanks[position] = blank if starts_from_data else 0
        reads_data |= starts_from_data
        if source >= 0:
            size = copy_nodes(piece, size, tree, source, n_nodes)
            continue
        node = piece[size]
        node["symbol"] = _symbol_for(blank, patterns, material.grammar.terminals, stream)
        if blank == Blank.X:
            column = node["symbol"] - FIRST_INPUT
            lowest = material.input_attributes[column]["low"]
            knot, slope = knot - slope * material.columns[column, knot_row], 1.0
        elif blank == Blank.KNOT:
            node["value"], knot = knot, 0.0
        elif blank == Blank.NEAR:
            node["value"] = (parent[point]["value"] + 0.01) * math.exp(_NEAR * normal(stream))
        elif node["symbol"] == CONSTANT:
            node["value"] = _constant(blank, lowest, stream)
            slope = node["value"] if blank == Blank.SLOPE else slope
        size += 1
    measure(piece, 0, size, material.grammar.arity)
    if reads_data:
        start_constants(piece, bench.blanks, material.columns, bench.probe, stream)
    return True


@helper
def _subtree_for(blank: int, chain: Nodes, old: int, stream: Stream) -> int:
    """Find the subtree that fills a blank, or give -1 for a blank of another kind."""
    if blank == Blank.OLD:
        return old
    if blank == Blank.INNER:
        return _random_part(chain, old, stream)
    if blank == Blank.TERM:
        return _random_term(chain, stream)
    if blank == Blank.CORE:
        return _random_core(chain, stream)
    if blank == Blank.PART:
        return _random_part(chain, _random_term(chain, stream), stream)
    return -1


@helper
def _symbol_for(blank: int, patterns: Patterns, terminals: Indices, stream: Stream) -> int:
    if blank == Blank.X:
        return terminals[below(stream, len(terminals))]
    if Blank.OWN_OP <= blank <= Blank.F:
        row = Blank.F.value - blank
        return patterns.choices[row, below(stream, patterns.n_choices[row])]
    return CONSTANT if blank < 0 else blank


@helper
def _constant(blank: int, lowest: float, stream: Stream) -> float:
    draw, sign = normal(stream), 2.0 * below(stream, 2) - 1.0
    if blank == Blank.ONE:
        return sign
    if blank == Blank.HALF:
        return 0.5 if sign > 0 else 2.0
    if blank == Blank.POWER:
        return sign * math.exp(0.5 * draw)
    if blank == Blank.ANY:
        return draw
    mean, deviation = _SLOPE if blank == Blank.SLOPE else _SMALL if blank == Blank.SMALL else _EDGE
    magnitude = math.exp(mean + deviation * draw)
    return magnitude - lowest if blank == Blank.EDGE else sign * magnitude
