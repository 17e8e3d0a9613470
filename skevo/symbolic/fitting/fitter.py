"""Run screening and constant fitting on threads, each with memory of its own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.arrays import Doubles
from skevo.kernels.threads import Threads
from skevo.symbolic.fitting.design import Design
from skevo.symbolic.fitting.jacobian import Jacobian
from skevo.symbolic.fitting.levenberg_marquardt import OUTCOME, Optimiser, fit_constants
from skevo.symbolic.fitting.screening import instructions_for, screen
from skevo.symbolic.fitting.terms import Scratch
from skevo.trees.flat import Indices, Nodes, sizes_of
from skevo.trees.program import Program
from skevo.trees.symbols import Defined

# This is the documented limit on the terms of one sum.
MOST_TERMS = 250
# A batch has at most so many trees, which share about so many instructions.
_BATCH, _SHARED_INSTRUCTIONS = 256, 6000
# As measured, each node takes about so many elementary operations for each row.
_SCREENING_WORK, _FITTING_WORK = 0.15, 3


class Fitter:
    """Fits trees of up to `n_nodes` nodes and `n_terms` terms, whose inputs are so described."""

    def __init__(
        self, input_attributes: NDArray[Any], defined: Defined, n_nodes: int, n_terms: int
    ) -> None:
        self._attributes, self._defined, self._n_nodes = input_attributes, defined, n_nodes
        self._n_terms = min(n_terms, MOST_TERMS) + 1  # One place holds the term being examined.
        self._batches: list[Scratch] = []
        self._optimisers: list[Optimiser] = []

    def screen(
        self, trees: Nodes, rows: Indices, design: Design, noise: float, threads: Threads
    ) -> NDArray[Any]:
        """Rewrite trees as fitted chains, and estimate their scores and sizes."""
        self._make_room(threads.count, design)
        # Mutants come first and cost most, so the rows are dealt out like cards.
        order = np.argsort(np.arange(len(rows)) % threads.count, kind="stable")
        dealt, scores = rows[order], np.zeros(len(rows), OUTCOME)

        def task(worker: int, start: int, stop: int) -> None:
            own = slice(start, stop)
            screen(trees, dealt[own], design, float(noise), self._batches[worker], scores[own])

        threads.share(task, len(rows), _SCREENING_WORK * _cells(trees, rows, design))
        return scores[np.argsort(order)]

    def fit_constants(
        self, trees: Nodes, rows: Indices, design: Design, bars: Doubles, threads: Threads
    ) -> NDArray[Any]:
        """Improve fitted chains in place, and give their outcomes. Each should beat its bar."""
        self._make_room(threads.count, design)
        outcomes = np.zeros(len(rows), OUTCOME)

        def task(worker: int, start: int, stop: int) -> None:
            own, memory = slice(start, stop), self._optimisers[worker]
            fit_constants(trees, rows[own], design, bars[own], memory, outcomes[own])

        threads.share(task, len(rows), _FITTING_WORK * _cells(trees, rows, design), uneven=True)
        return outcomes

    def __getstate__(self) -> dict[str, Any]:
        """Leave the scratch memory behind."""
        return vars(self) | {"_batches": [], "_optimisers": []}

    def _make_room(self, n_workers: int, design: Design) -> None:
        n_nodes, n_terms = self._n_nodes, self._n_terms
        for_batch = _SHARED_INSTRUCTIONS + instructions_for(n_nodes, n_terms)
        with_slopes = 2 * (n_nodes + 3 * n_terms + 3)
        while len(self._batches) < n_workers:
            self._batches.append(self._scratch(for_batch, _BATCH))
            single = self._scratch(with_slopes, 1)
            self._optimisers.append(Optimiser.of(Jacobian.of(single, design.loss)))

    def _scratch(self, n_instructions: int, n_trees: int) -> Scratch:
        program = Program.with_room(n_instructions, np.float32, self._defined)
        return Scratch.of(program, self._attributes, (n_trees, self._n_terms), self._n_nodes)


def _cells(trees: Nodes, rows: Indices, design: Design) -> int:
    return sizes_of(trees, rows).sum() * design.columns.shape[1]
