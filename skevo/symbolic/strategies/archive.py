"""The best trees that a strategy has seen, which outlast its restarts."""

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.trees.flat import NODE, Indices, Nodes, detached


class Archive:
    """The best tree of each size."""

    def __init__(self) -> None:
        self._trees: dict[int, Nodes] = {}
        self._losses = np.empty(0)

    def add(self, trees: Nodes, rows: Indices, sizes: Indices, losses: Doubles) -> None:
        """Keep the trees that beat the record of their size."""
        if (lacking := sizes.max(initial=0) + 1 - len(self._losses)) > 0:
            self._losses = np.append(self._losses, np.full(lacking, np.inf))
        for index in np.flatnonzero(losses < self._losses[sizes]):
            if losses[index] < self._losses[sizes[index]]:
                self._trees[int(sizes[index])] = detached(trees[rows[index]])
                self._losses[sizes[index]] = losses[index]

    def front(self, node_cost: float = 0.0) -> list[Nodes]:
        """List the trees that beat all smaller ones by their nodes' cost, the smallest first."""
        records = np.minimum.accumulate(self._losses + node_cost * np.arange(len(self._losses)))
        return [self._trees[int(size)] for size in np.flatnonzero(records[1:] < records[:-1]) + 1]

    def __getstate__(self) -> tuple[list[int], Nodes, Doubles]:
        """One array pickles many times faster than one for each tree."""
        nodes = b"".join(tree.tobytes() for tree in self._trees.values())
        return list(self._trees), np.frombuffer(nodes, NODE), self._losses

    def __setstate__(self, state: tuple[list[int], Nodes, Doubles]) -> None:
        (sizes, nodes, self._losses), self._trees = state, {}
        nodes = nodes.copy()
        for size in sizes:
            self._trees[size], nodes = nodes[: nodes[0]["size"]], nodes[nodes[0]["size"] :]


class Elite:
    """The best trees of distinct shapes. On noisy data, any of them may prove to be the law."""

    def __init__(self, count: int) -> None:
        self._count, self._bar = count, np.inf
        self._by_shape: dict[bytes, tuple[float, Nodes]] = {}

    @property
    def trees(self) -> list[Nodes]:
        return [tree for _, tree in self._by_shape.values()]

    def add(self, trees: Nodes, rows: Indices, scores: Doubles) -> None:
        for index in np.argsort(scores)[: min(np.sum(scores < self._bar), self._count)]:
            tree = detached(trees[rows[index]])
            shape = np.sort(tree["symbol"]).tobytes()  # Operands may come in any order.
            if scores[index] < self._by_shape.get(shape, (np.inf,))[0]:
                self._by_shape[shape] = scores[index], tree
        best = sorted(self._by_shape.items(), key=lambda item: item[1][0])[: self._count]
        self._by_shape = dict(best)
        self._bar = best[-1][1][0] if len(best) == self._count else np.inf
