"""The mutation step that PORTS and SGP share: fill in one of the `patterns`."""

import math
from typing import Any, NamedTuple

from numpy.typing import NDArray

from skevo.kernels.jit import helper, kernel
from skevo.kernels.random import Stream, below, normal, restart, uniform
from skevo.symbolic.patterns import Blank, Patterns, Site
from skevo.trees.brood import Brood
from skevo.trees.creation import random_terminal
from skevo.trees.crossover import Bench
from skevo.trees.flat import Grammar, Nodes, copy_nodes, measure, splice
from skevo.trees.functions import CONSTANT, FIRST_INPUT
from skevo.trees.program import Columns

_ATTEMPTS = 10


class Material(NamedTuple):
    """What a pattern's blanks are filled from."""

    patterns: Patterns
    grammar: Grammar
    columns: Columns
    input_facts: NDArray[Any]
    joint: int  # the function that chains a tree's terms


@kernel
def mutate_children(brood: Brood, material: Material, bench: Bench) -> None:
    patterns, stream, piece = material.patterns, bench.stream, bench.spare
    for row in brood.children:
        restart(stream, brood.key, row)
        parent_row = brood.parents[below(stream, len(brood.parents))]
        parent, child = brood.trees[parent_row], brood.trees[row]
        brood.n_fragments[row] = brood.n_fragments[parent_row]
        for _ in range(_ATTEMPTS):
            draw, choice = uniform(stream), 0
            while choice < len(patterns.sites) - 1 and patterns.thresholds[choice] < draw:
                choice += 1
            point = _find_site(parent, patterns.sites[choice], material, stream)
            if point >= 0 and _fill(piece, choice, parent, point, material, stream):
                splice(child, parent, point, piece, 0)
                break
        else:
            copy_nodes(child, 0, parent, 0, parent[0]["size"])


@helper
def _random_term(tree: Nodes, joint: int, stream: Stream) -> int:
    """The root of a uniform term; the tree's own root if it is no chain."""
    n_terms = position = 0
    while tree[position]["symbol"] == joint:
        position += 1 + tree[position + 1]["size"]
        n_terms += 1
    position = 0
    for _ in range(below(stream, n_terms)):
        position += 1 + tree[position + 1]["size"]
    return position + (n_terms > 0)


@helper
def _random_part(tree: Nodes, root: int, stream: Stream) -> int:
    return root + below(stream, tree[root]["size"])


@helper
def _find_site(tree: Nodes, site: int, material: Material, stream: Stream) -> int:
    """A random position of that kind, or -1."""
    if site == Site.NEW_TERM:
        return 0
    for _ in range(_ATTEMPTS):
        position = _random_term(tree, material.joint, stream)
        if site != Site.TERM:
            position = _random_part(tree, position, stream)
        symbol = tree[position]["symbol"]
        if site in (Site.TERM, Site.PART) or (site == Site.INPUT and symbol >= FIRST_INPUT):
            return position
        if site != Site.INPUT and material.grammar.arity[symbol] == 1:
            return position + (site == Site.ARGUMENT)
    return -1


@helper
def _fill(
    piece: Nodes, choice: int, tree: Nodes, point: int, material: Material, stream: Stream
) -> bool:
    """Write what will replace the subtree at `point`, unless the tree would grow too large."""
    patterns, site = material.patterns, material.patterns.sites[choice]
    room = material.grammar.max_size - tree[0]["size"] + tree[point]["size"]
    old = point + (site == Site.FUNCTION)
    anchor_row = below(stream, material.columns.shape[1])
    column, slope, knot, size = 0, 1.0, 0.0, 0
    if site == Site.NEW_TERM:
        piece[0]["symbol"], size = material.joint, 1
    for symbol in patterns.symbols[choice]:
        source, value = -1, 0.0
        is_last = symbol == Blank.END
        if is_last and site != Site.NEW_TERM:
            break
        if is_last or symbol == Blank.OLD:
            source = old
        elif symbol == Blank.INNER:
            source = _random_part(tree, old, stream)
        elif symbol in (Blank.TERM, Blank.PART):
            source = _random_term(tree, material.joint, stream)
            source = _random_part(tree, source, stream) if symbol == Blank.PART else source
        elif symbol == Blank.X:
            symbol = random_terminal(material.grammar, stream)
            column = symbol - FIRST_INPUT
            knot, slope = knot - slope * material.columns[column, anchor_row], 1.0
        elif Blank.BY.value <= symbol <= Blank.F.value:
            options = patterns.choices[Blank.F.value - symbol]
            symbol = options[below(stream, len(options))]
        elif symbol < 0:
            value = _constant(symbol, knot, material.input_facts[column]["low"], stream)
            slope = value if symbol == Blank.SLOPE else slope
            knot = 0.0 if symbol == Blank.KNOT else knot
            symbol = CONSTANT

        count = 1 if source < 0 else tree[source]["size"]
        if size + count > room:
            return False
        if source < 0:
            piece[size]["symbol"], piece[size]["value"] = symbol, value
        else:
            copy_nodes(piece, size, tree, source, count)
        size += count
        if is_last:
            break
    measure(piece, 0, size, material.grammar.arity)
    return True


@helper
def _constant(blank: int, knot: float, lowest: float, stream: Stream) -> float:
    if blank == Blank.KNOT:
        return knot
    draw, sign = normal(stream), 2.0 * below(stream, 2) - 1.0
    if blank == Blank.ONE:
        return sign
    if blank == Blank.ANY:
        return draw
    if blank == Blank.SLOPE:
        return sign * math.exp(0.2 + 0.7 * draw)
    return sign * math.exp(draw - 1.5) if blank == Blank.SMALL else math.exp(draw - 1.0) - lowest
