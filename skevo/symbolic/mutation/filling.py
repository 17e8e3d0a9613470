"""The kernel that mutates a tree, by filling in a pattern's blanks and splicing it in."""

import math
from typing import Any, NamedTuple

from numpy.typing import NDArray

from skevo.kernels.jit import helper, kernel
from skevo.kernels.random import Stream, below, normal, restart, uniform
from skevo.symbolic.fitting.terms import next_joint
from skevo.symbolic.mutation.patterns import Blank, Patterns, Site
from skevo.trees.crossover import TreeBuffer
from skevo.trees.flat import Grammar, Indices, Nodes, copy_nodes, measure, splice
from skevo.trees.offspring import Offspring
from skevo.trees.program import Columns
from skevo.trees.symbols import ARITY, CONSTANT, FIRST_INPUT

# A pattern, and then a site for it, is drawn at most so many times.
_ATTEMPTS = 10
# A new constant's magnitude is log-normal, with these means and deviations of its logarithm.
# They suit standardised inputs, and were chosen on the development tables.
_SLOPE, _SMALL, _EDGE = (0.2, 0.7), (-1.5, 1.0), (-1.0, 1.0)


class Material(NamedTuple):
    """What a pattern's blanks are filled from."""

    patterns: Patterns
    grammar: Grammar
    columns: Columns
    input_attributes: NDArray[Any]


@kernel
def mutate_children(offspring: Offspring, material: Material, buffer: TreeBuffer) -> None:
    patterns, stream, piece = material.patterns, buffer.stream, buffer.spare
    for row in offspring.children:
        restart(stream, offspring.key, row)
        parent_row = offspring.parents[below(stream, len(offspring.parents))]
        parent, child = offspring.trees[parent_row], offspring.trees[row]
        offspring.n_fragments[row] = offspring.n_fragments[parent_row]
        for _ in range(_ATTEMPTS):
            draw, choice = uniform(stream), 0
            while choice < len(patterns.sites) - 1 and patterns.thresholds[choice] < draw:
                choice += 1
            point = _find_site(parent, patterns.sites[choice], patterns.joint, stream)
            if point >= 0 and _fill(piece, choice, parent, point, material, stream):
                splice(child, parent, point, piece, 0)
                break
        else:
            copy_nodes(child, 0, parent, 0, parent[0]["size"])


@helper
def _random_term(tree: Nodes, joint: int, stream: Stream) -> int:
    """Draw the root of a term, which is the tree's own root if it is no chain."""
    n_terms = position = 0
    while tree[position]["symbol"] == joint:
        position = next_joint(tree, position)
        n_terms += 1
    position = 0
    for _ in range(below(stream, n_terms)):
        position = next_joint(tree, position)
    return position + 1 if n_terms else 0


@helper
def _random_part(tree: Nodes, root: int, stream: Stream) -> int:
    return root + below(stream, tree[root]["size"])


@helper
def _find_site(tree: Nodes, site: int, joint: int, stream: Stream) -> int:
    """Draw a position of that kind, or give -1."""
    if site == Site.NEW_TERM:
        return 0
    for _ in range(_ATTEMPTS):
        position = _random_term(tree, joint, stream)
        if site != Site.TERM:
            position = _random_part(tree, position, stream)
        symbol = tree[position]["symbol"]
        if site in (Site.TERM, Site.PART) or (site == Site.INPUT and symbol >= FIRST_INPUT):
            return position
        if site != Site.INPUT and symbol < CONSTANT and ARITY[symbol] == 1:
            return position + 1 if site == Site.ARGUMENT else position
    return -1


@helper
def _fill(
    piece: Nodes, choice: int, tree: Nodes, point: int, material: Material, stream: Stream
) -> bool:
    """Write what will replace the subtree at `point`, unless the tree would grow too large."""
    patterns = material.patterns
    room = material.grammar.max_size - tree[0]["size"] + tree[point]["size"]
    old = point + 1 if patterns.sites[choice] == Site.FUNCTION else point
    knot_row = below(stream, material.columns.shape[1])
    lowest, slope, knot, size = 0.0, 1.0, 0.0, 0
    for blank in patterns.symbols[choice, : patterns.lengths[choice]]:
        source = _subtree_for(blank, tree, old, patterns.joint, stream)
        if size + (1 if source < 0 else tree[source]["size"]) > room:
            return False
        if source >= 0:
            size = copy_nodes(piece, size, tree, source, tree[source]["size"])
            continue
        node = piece[size]
        node["symbol"] = _symbol_for(blank, patterns, material.grammar.terminals, stream)
        if blank == Blank.X:
            column = node["symbol"] - FIRST_INPUT
            lowest = material.input_attributes[column]["low"]
            knot, slope = knot - slope * material.columns[column, knot_row], 1.0
        elif blank == Blank.KNOT:
            node["value"], knot = knot, 0.0
        elif node["symbol"] == CONSTANT:
            node["value"] = _constant(blank, lowest, stream)
            slope = node["value"] if blank == Blank.SLOPE else slope
        size += 1
    measure(piece, 0, size, material.grammar.arity)
    return True


@helper
def _subtree_for(blank: int, tree: Nodes, old: int, joint: int, stream: Stream) -> int:
    """Find the parent's subtree that fills a blank, or give -1 for a blank of another kind."""
    if blank == Blank.OLD:
        return old
    if blank == Blank.INNER:
        return _random_part(tree, old, stream)
    if blank == Blank.TERM:
        return _random_term(tree, joint, stream)
    if blank == Blank.PART:
        return _random_part(tree, _random_term(tree, joint, stream), stream)
    return -1


@helper
def _symbol_for(blank: int, patterns: Patterns, terminals: Indices, stream: Stream) -> int:
    if blank == Blank.X:
        options = terminals
    elif blank == Blank.F:
        options = patterns.unary
    elif blank == Blank.OP:
        options = patterns.binary
    elif blank == Blank.BY:
        options = patterns.scaling
    else:
        return CONSTANT if blank < 0 else blank
    return options[below(stream, len(options))]


@helper
def _constant(blank: int, lowest: float, stream: Stream) -> float:
    draw, sign = normal(stream), 2.0 * below(stream, 2) - 1.0
    if blank == Blank.ONE:
        return sign
    if blank == Blank.ANY:
        return draw
    mean, deviation = _SLOPE if blank == Blank.SLOPE else _SMALL if blank == Blank.SMALL else _EDGE
    magnitude = math.exp(mean + deviation * draw)
    return magnitude - lowest if blank == Blank.EDGE else sign * magnitude
