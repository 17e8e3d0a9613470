"""The best tree of each size that a strategy has seen, which outlasts its restarts."""

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.trees.flat import Indices, Nodes, detached


class Archive:
    def __init__(self, max_size: int) -> None:
        self._trees: dict[int, Nodes] = {}
        self._losses = np.full(max_size + 1, np.inf)

    def add(self, trees: Nodes, rows: Indices, sizes: Indices, losses: Doubles) -> None:
        """Keep the trees that beat the record of their size."""
        sizes = np.minimum(sizes, len(self._losses) - 1)
        better = np.flatnonzero(losses < self._losses[sizes])
        better = better[np.argsort(losses[better], kind="stable")]
        for index in better[np.unique(sizes[better], return_index=True)[1]]:
            self._trees[int(sizes[index])] = detached(trees[rows[index]])
            self._losses[sizes[index]] = losses[index]

    def front(self) -> list[Nodes]:
        """List the trees that no smaller one equals, the smallest first."""
        records = np.minimum.accumulate(self._losses)
        return [self._trees[int(size)] for size in np.flatnonzero(records[1:] < records[:-1]) + 1]
