"""Simple GP: subtree crossover and subtree mutation, at points uniform over all nodes."""

from typing import NamedTuple, Self

import numpy as np

from skevo.kernels.jit import helper, inlined, kernel
from skevo.kernels.random import Stream, below, new_stream, restart, uniform
from skevo.trees.creation import grow
from skevo.trees.flat import NODE, Grammar, Indices, Nodes, depth_at, height_at, splice
from skevo.trees.offspring import Offspring

# After so many draws of the second point for each node of the donor, the child stays a copy.
_DRAWS_PER_NODE = 8


class TreeBuffer(NamedTuple):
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
    offspring: Offspring, grammar: Grammar, crossover: float, mutation: float, buffer: TreeBuffer
) -> None:
    """Make each child by crossover or by mutation, with these probabilities, or else copy."""
    trees, parents, stream = offspring.trees, offspring.parents, buffer.stream
    for row in offspring.children:
        restart(stream, offspring.key, row)
        parent = trees[parents[below(stream, len(parents))]]
        point = below(stream, parent[0]["size"])
        draw, donor, root, transplanted = uniform(stream), buffer.spare, -1, 0
        if draw < crossover:
            donor = trees[parents[below(stream, len(parents))]]
            root = _second_point(parent, point, donor, grammar, buffer)
            transplanted = donor[max(root, 0)]["size"]
        elif draw < crossover + mutation:
            deepest = min(grammar.initial_depth, grammar.max_depth + 1 - depth_at(parent, point))
            grow(donor, (1, deepest), grammar, stream, buffer.stack)
            root = 0 if _size_fits(parent, point, donor[0]["size"], grammar) else -1
        if root < 0:
            point, donor, root, transplanted = 0, parent, 0, parent[0]["size"]
        splice(trees[row], parent, point, donor, root)

        offspring.n_fragments[row] = 1 + (point > 0)
        for preserved in (transplanted, parent[0]["size"] - parent[point]["size"]):
            offspring.fragment_counts[preserved] += preserved > 0


@helper
def _size_fits(parent: Nodes, point: int, added: int, grammar: Grammar) -> bool:
    return parent[0]["size"] - parent[point]["size"] + added <= grammar.max_size


@inlined
def _second_point(
    parent: Nodes, point: int, donor: Nodes, grammar: Grammar, buffer: TreeBuffer
) -> int:
    """Draw a point of the donor at which both possible children fit the depth limit, or -1."""
    tallest = grammar.max_depth + 1 - depth_at(parent, point)
    deepest = grammar.max_depth + 1 - height_at(parent, point, buffer.stack)
    for _ in range(_DRAWS_PER_NODE * donor[0]["size"]):
        root = below(buffer.stream, donor[0]["size"])
        if (
            _size_fits(parent, point, donor[root]["size"], grammar)
            and depth_at(donor, root) <= deepest
            and height_at(donor, root, buffer.stack) <= tallest
        ):
            return root
    return -1
