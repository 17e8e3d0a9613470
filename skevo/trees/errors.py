"""Score trees as they stand: the weighted sum of their errors against a target."""

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.kernels.jit import helper, kernel
from skevo.kernels.threads import Threads
from skevo.trees.flat import Indices, Nodes
from skevo.trees.functions import SUB, SYMBOLS
from skevo.trees.program import (
    DOT,
    Columns,
    Program,
    clear,
    emit,
    emit_input,
    emit_subtree,
    finite_or_worst,
    run,
)

LOSSES = {"squared_error": "square", "absolute_error": "abs"}

_SHARED_INSTRUCTIONS = 16_000
_AROUND_TREE = 5  # the target, the weights, and from the difference to its sum


class ErrorSums:
    """`columns` holds the inputs, the target and the row weights, as float32 or float64."""

    def __init__(self, columns: Columns, loss: str) -> None:
        self.columns = columns
        self.norm = SYMBOLS[LOSSES[loss]]

    def __call__(self, trees: Nodes, rows: Indices, threads: Threads) -> Doubles:
        """A non-finite sum comes back as infinity."""
        sums, results = np.empty(len(rows)), np.empty(len(rows), np.int64)
        n_nodes = int(trees["size"][rows, 0].sum()) + _AROUND_TREE * len(rows)
        room = min(n_nodes + 1, _SHARED_INSTRUCTIONS + trees.shape[1])
        sum_errors = _sum_single if self.columns.dtype == np.float32 else _sum_double

        # joblib hands large arrays over read-only, which would be a signature of its own.
        goal = np.require(self.columns, requirements=["C", "W"]), self.norm

        def task(worker: int, start: int, stop: int) -> None:
            program = Program.with_room(room, self.columns.dtype.type)
            scores = sums[start:stop], results[start:stop]
            sum_errors(trees, rows[start:stop], goal, program, scores)

        threads.share(task, len(rows), work=n_nodes * self.columns.shape[1] / 4)
        return sums


Goal = tuple[Columns, int]
Scores = tuple[Doubles, Indices]


@helper
def _sum_errors(trees: Nodes, rows: Indices, goal: Goal, program: Program, scores: Scores) -> None:
    (columns, norm), (sums, results) = goal, scores
    start = stop = 0
    while start < len(rows):
        clear(program)
        while stop < len(rows):
            tree = trees[rows[stop]]
            if program.length[0] + tree[0]["size"] + _AROUND_TREE > len(program.code):
                break
            target = emit_input(program, len(columns) - 2)
            weights = emit_input(program, len(columns) - 1)
            error = emit(program, SUB, emit_subtree(program, tree, 0, False), target)
            results[stop] = emit(program, DOT, emit(program, norm, error, error), weights)
            stop += 1
        run(program, columns)
        for index in range(start, stop):
            sums[index] = finite_or_worst(program.code[results[index]]["total"])
        start = stop


# Two kernels, as two signatures of one can corrupt its cache when processes compile at once.
@kernel
def _sum_single(trees: Nodes, rows: Indices, goal: Goal, program: Program, scores: Scores) -> None:
    _sum_errors(trees, rows, goal, program, scores)


@kernel
def _sum_double(trees: Nodes, rows: Indices, goal: Goal, program: Program, scores: Scores) -> None:
    _sum_errors(trees, rows, goal, program, scores)
