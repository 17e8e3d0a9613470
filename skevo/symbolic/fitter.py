"""Runs the screening and refinement kernels on threads, each with memory of its own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.arrays import Doubles
from skevo.kernels.threads import Threads
from skevo.symbolic.jacobian import Plan
from skevo.symbolic.refinement import OUTCOME, Descent, refine
from skevo.symbolic.screening import instructions_for, screen
from skevo.symbolic.terms import Workspace
from skevo.symbolic.view import Sample
from skevo.trees.flat import Indices, Nodes

_MOST_TERMS = 64
_BATCH = 256
_SHARED_INSTRUCTIONS = 6000
# For `Threads`: operations per node and row.
_SCREENING_WORK, _REFINING_WORK = 0.15, 3


class Fitter:
    def __init__(self, input_facts: NDArray[Any], n_nodes: int) -> None:
        self._facts, self._n_nodes = input_facts, n_nodes
        self._batches: list[Workspace] = []
        self._descents: list[tuple[Workspace, Plan, Descent]] = []

    def screen(
        self, trees: Nodes, rows: Indices, sample: Sample, noise: float, threads: Threads
    ) -> Doubles:
        self._make_room(threads.count)
        # Mutants come first and cost most, so deal the rows out like cards.
        order = np.argsort(np.arange(len(rows)) % threads.count, kind="stable")
        dealt, scores = rows[order], np.empty(len(rows))
        data = sample.rules, sample.columns, float(noise)

        def task(worker: int, start: int, stop: int) -> None:
            screen(trees, dealt[start:stop], *data, self._batches[worker], scores[start:stop])

        threads.share(task, len(rows), _SCREENING_WORK * _cells(trees, rows, sample))
        return scores[np.argsort(order)]

    def refine(
        self, trees: Nodes, rows: Indices, sample: Sample, bar: float, threads: Threads
    ) -> NDArray[Any]:
        self._make_room(threads.count)
        outcomes, data = np.zeros(len(rows), OUTCOME), (sample.rules, sample.columns, float(bar))

        def task(worker: int, start: int, stop: int) -> None:
            refine(trees, rows[start:stop], *data, self._descents[worker], outcomes[start:stop])

        threads.share(task, len(rows), _REFINING_WORK * _cells(trees, rows, sample), uneven=True)
        return outcomes

    def _make_room(self, n_workers: int) -> None:
        n_nodes, n_terms = self._n_nodes, min(self._n_nodes // 2, _MOST_TERMS)
        for_batch = _SHARED_INSTRUCTIONS + instructions_for(n_nodes, n_terms)
        with_slopes = 2 * (n_nodes + 3 * n_terms + 3)
        while len(self._batches) < n_workers:
            self._batches.append(Workspace.of(self._facts, for_batch, (_BATCH, n_terms), n_nodes))
            single = Workspace.of(self._facts, with_slopes, (1, n_terms), n_nodes)
            self._descents.append((single, Plan.of(single), Descent.of(single)))


def _cells(trees: Nodes, rows: Indices, sample: Sample) -> int:
    return trees["size"][rows, 0].sum() * sample.columns.shape[1]
