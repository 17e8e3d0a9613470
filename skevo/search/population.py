"""The trees of one run, with room for a generation of offspring beside them."""

from typing import Any

import numpy as np

from skevo.checks.parameters import check_memory
from skevo.trees.flat import NODE, Grammar, Indices, Nodes, count_distinct, detached_rows, sizes_of

# A node takes its own bytes, and an entry in the index that PORTS keeps.
_BYTES_PER_NODE = NODE.itemsize + 4


class Population:
    """Arrays with a row per tree, of which the rows in `members` are alive."""

    def __init__(self, size: int, grammar: Grammar) -> None:
        check_memory(
            2 * size * (grammar.max_size * _BYTES_PER_NODE + 200),
            f"Lower population_size ({size}) or the trees' max_size ({grammar.max_size}).",
        )
        self.size = size
        self.trees = np.zeros((2 * size, grammar.max_size), NODE)
        self.loss = np.full(2 * size, np.inf)
        self.n_fragments = np.ones(2 * size, np.int64)
        self.members = np.empty(0, np.int64)

    def free_rows(self) -> Indices:
        """Find rows for one generation of offspring."""
        is_free = np.ones(len(self.trees), bool)
        is_free[self.members] = False
        return np.flatnonzero(is_free)[: self.size]

    def host(self, guests: list[Nodes], children: Indices) -> Indices:
        """Put as many trees as fit into the rows that neither members nor children need."""
        spare = np.arange(max(children[-1], self.members.max()) + 1, len(self.trees))[: len(guests)]
        self.put(guests, spare)
        return spare

    def put(self, trees: list[Nodes], rows: Indices) -> None:
        """Write a tree into each row, for as long as both last."""
        for row, tree in zip(rows, trees, strict=False):
            self.trees[row, : len(tree)] = tree

    def tree_sizes(self, rows: Indices) -> Indices:
        return sizes_of(self.trees, rows)

    def best(self) -> int:
        return self.members[self.loss[self.members].argmin()]

    def copy_best(self, rows: Indices) -> None:
        """Fill the rows with copies of the best members."""
        if len(rows):
            best = self.members[np.argsort(self.loss[self.members], kind="stable")[: len(rows)]]
            copies = detached_rows(self.trees, best)
            self.trees[rows, : copies.shape[1]] = copies
            self.n_fragments[rows] = self.n_fragments[best]

    def twin_share(self) -> float:
        """Give the share of members that repeat another."""
        return 1 - count_distinct(self.trees, self.members) / len(self.members)

    def tournament_winners(self, tournament_size: int, key: int) -> Indices:
        """Hold as many tournaments as the population has trees. A tree may win several."""
        draws = np.random.default_rng(key).integers(
            len(self.members), size=(self.size, tournament_size)
        )
        best = self.loss[self.members].take(draws).argmin(axis=1)
        return self.members[draws.take(best + np.arange(0, draws.size, tournament_size))]

    def __getstate__(self) -> dict[str, Any]:
        """Leave the free rows behind, which are most of it."""
        return vars(self) | {"trees": (self.trees.shape, detached_rows(self.trees, self.members))}

    def __setstate__(self, state: dict[str, Any]) -> None:
        shape, living = state["trees"]
        vars(self).update(state, trees=np.zeros(shape, NODE))
        self.trees[self.members, : living.shape[1]] = living
