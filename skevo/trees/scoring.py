"""Score trees as they stand, by the weighted sum of a loss."""

from typing import NamedTuple

import numpy as np

from skevo.formulas.formula import Formula
from skevo.kernels.arrays import Doubles
from skevo.kernels.jit import kernel
from skevo.kernels.threads import Threads
from skevo.trees.encoding import to_tree
from skevo.trees.flat import Indices, Nodes
from skevo.trees.program import (
    DOT,
    Columns,
    Program,
    clear,
    emit,
    emit_call,
    emit_input,
    emit_subtree,
    run,
)
from skevo.trees.symbols import NONE_DEFINED, Defined

# A program has room for so many instructions, among which equal subtrees are shared.
_SHARED_INSTRUCTIONS = 16_000
# Beside a tree and the loss, it takes the target, the weights and the sum.
_AROUND_TREE = 3
# A vectorised node takes about this share of an elementary operation for each row.
_WORK_PER_NODE = 0.25


class Goal(NamedTuple):
    columns: Columns  # These are the inputs, the target and the row weights.
    loss: Nodes  # This is a row's loss, whose inputs are the target and the prediction.


class Scorer:
    """Sums `loss` over `columns`, in their precision, which is float32 or float64."""

    def __init__(self, columns: Columns, loss: Formula, defined: Defined = NONE_DEFINED) -> None:
        self.columns, self.loss, self.defined = columns, to_tree(loss), dict(defined)

    def __call__(self, trees: Nodes, rows: Indices, threads: Threads) -> Doubles:
        """Give each tree's sum, or infinity if it is not finite."""
        sums, results = np.empty(len(rows)), np.empty(len(rows), np.int64)
        around = _AROUND_TREE + len(self.loss)
        n_nodes = int(trees["size"][rows, 0].sum()) + around * len(rows)
        room = min(n_nodes + 1, _SHARED_INSTRUCTIONS + around + trees.shape[1])
        # joblib hands large arrays over read-only, which would be a signature of its own.
        goal = Goal(np.require(self.columns, requirements=["C", "W"]), self.loss.copy())

        def task(worker: int, start: int, stop: int) -> None:
            program = Program.with_room(room, self.columns.dtype.type, self.defined)
            _score(trees, rows[start:stop], goal, program, (sums[start:stop], results[start:stop]))

        threads.share(task, len(rows), n_nodes * self.columns.shape[1] * _WORK_PER_NODE)
        return np.where(np.isfinite(sums), sums, np.inf)


# These are the trees' sums, and room for the instructions that compute them.
Scores = tuple[Doubles, Indices]


@kernel
def _score(trees: Nodes, rows: Indices, goal: Goal, program: Program, scores: Scores) -> None:
    (columns, loss), (sums, results) = goal, scores
    start = stop = 0
    while start < len(rows):
        clear(program)
        while stop < len(rows):
            tree = trees[rows[stop]]
            if program.length[0] + tree[0]["size"] + len(loss) + _AROUND_TREE > len(program.code):
                break
            target = emit_input(program, len(columns) - 2)
            weights = emit_input(program, len(columns) - 1)
            arguments = target, emit_subtree(program, tree, 0, False)
            results[stop] = emit(program, DOT, emit_call(program, loss, arguments), weights)
            stop += 1
        run(program, columns)
        for index in range(start, stop):
            sums[index] = program.code[results[index]]["total"]
        start = stop
