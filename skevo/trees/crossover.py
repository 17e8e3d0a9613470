"""Simple GP: subtree crossover and subtree mutation, at points uniform over all nodes."""

from typing import NamedTuple, Self

import numpy as np

from skevo.kernels.jit import helper, inlined, kernel
from skevo.kernels.random import Stream, below, new_stream, restart, uniform
from skevo.trees.creation import grow
from skevo.trees.flat import NODE, Grammar, Indices, Nodes, depth_at, height_at, splice
from skevo.trees.offspring import Brood

# Draws of the second point, per node of the donor, before the child stays a copy.
_DRAWS_PER_NODE = 8


class Bench(NamedTuple):
    """Room to work on one tree."""

    spare: Nodes
    stack: Indices
    stream: Stream

    @classmethod
    def of(cls, grammar: Grammar) -> Self:
        room = grammar.max_size
        return cls(np.empty(room, NODE), np.empty(room, np.int64), new_stream())


@kernel
def cross_children(
    brood: Brood, grammar: Grammar, crossover: float, mutation: float, bench: Bench
) -> None:
    """Make each child by crossover or by mutation, with these probabilities, or else copy."""
    trees, parents, stream = brood.trees, brood.parents, bench.stream
    for row in brood.children:
        restart(stream, brood.key, row)
        parent = trees[parents[below(stream, len(parents))]]
        point = below(stream, parent[0]["size"])
        draw, donor, root, transplanted = uniform(stream), bench.spare, -1, 0
        if draw < crossover:
            donor = trees[parents[below(stream, len(parents))]]
            root = _second_point(parent, point, donor, grammar, bench)
            transplanted = donor[max(root, 0)]["size"]
        elif draw < crossover + mutation:
            deepest = min(grammar.initial_depth, grammar.max_depth + 1 - depth_at(parent, point))
            grow(donor, (1, deepest), grammar, stream, bench.stack)
            root = 0 if _size_fits(parent, point, donor[0]["size"], grammar) else -1
        if root < 0:
            point, donor, root, transplanted = 0, parent, 0, parent[0]["size"]
        splice(trees[row], parent, point, donor, root)

        brood.n_fragments[row] = 1 + (point > 0)
        for preserved in (transplanted, parent[0]["size"] - parent[point]["size"]):
            brood.fragment_counts[preserved] += preserved > 0


@helper
def _size_fits(parent: Nodes, point: int, added: int, grammar: Grammar) -> bool:
    return parent[0]["size"] - parent[point]["size"] + added <= grammar.max_size


@inlined
def _second_point(parent: Nodes, point: int, donor: Nodes, grammar: Grammar, bench: Bench) -> int:
    """A point of the donor at which both possible children fit the depth limit, or -1."""
    tallest = grammar.max_depth + 1 - depth_at(parent, point)
    deepest = grammar.max_depth + 1 - height_at(parent, point, bench.stack)
    for _ in range(_DRAWS_PER_NODE * donor[0]["size"]):
        root = below(bench.stream, donor[0]["size"])
        if (
            _size_fits(parent, point, donor[root]["size"], grammar)
            and depth_at(donor, root) <= deepest
            and height_at(donor, root, bench.stack) <= tallest
        ):
            return root
    return -1
