"""Score trees as they stand, by the weighted sum of a loss."""

from contextlib import suppress
from typing import Any

import numpy as np

from skevo.formulas.formula import Formula, variable
from skevo.kernels.arrays import Doubles, Floats
from skevo.kernels.jit import kernel
from skevo.kernels.threads import Threads
from skevo.trees.encoding import to_tree
from skevo.trees.flat import Indices, Nodes, sizes_of
from skevo.trees.fusion import AS_IT_IS, BLOCK, Fused, Summand, in_chunks, padded, run_fused
from skevo.trees.program import (
    DOT,
    STRIDE,
    Columns,
    Program,
    clear,
    emit,
    emit_call,
    emit_input,
    emit_subtree,
    run,
)
from skevo.trees.symbols import ABS, CONSTANT, FIRST_INPUT, MUL, NONE_DEFINED, SQUARE, SUB, Defined

# A program has room for so many instructions, among which equal subtrees are shared.
_SHARED_INSTRUCTIONS = 16_000
# Beside a tree and the loss, it takes the target, the weights and the sum.
_AROUND_TREE = 3
# A vectorised node takes about this share of an elementary operation for each row.
_WORK_PER_NODE = 0.25
# These are the symbols of (y - prediction) * number.
_SCALED_ERROR = [MUL, SUB, FIRST_INPUT, FIRST_INPUT + 1, CONSTANT]


class Scorer:
    """Sums `loss` over `columns`, in their precision.

    The columns are the inputs, the target and the row weights. The loss is that of one row, and its
    inputs are the target and the prediction.
    """

    _stride = STRIDE

    def __init__(self, columns: Columns, loss: Formula, defined: Defined = NONE_DEFINED) -> None:
        self.columns, self.loss, self.defined = columns, to_tree(loss), dict(defined)
        self._idle: list[Program] = []  # Each thread takes a program from here, and puts it back.

    def __getstate__(self) -> dict[str, Any]:
        """Leave the scratch memory behind."""
        return vars(self) | {"_idle": []}

    def __call__(self, trees: Nodes, rows: Indices, threads: Threads) -> Doubles:
        """Give each tree's sum, or infinity if it is not finite."""
        sums, results = np.empty(len(rows)), np.empty(len(rows), np.int64)
        around = _AROUND_TREE + len(self.loss)
        n_nodes = int(sizes_of(trees, rows).sum()) + around * len(rows)
        room = min(n_nodes + 1, _SHARED_INSTRUCTIONS + around + trees.shape[1])
        # joblib hands large arrays over read-only, which would be a signature of its own.
        columns, loss = np.require(self.columns, requirements=["C", "W"]), self.loss.copy()

        def task(worker: int, start: int, stop: int) -> None:
            program = self._program(room)
            while start < stop:
                own = slice(start, stop)
                end = start + _emit_all(trees, rows[own], loss, len(columns), program, results[own])
                self._run(program, columns)
                sums[start:end], start = program.code["total"][results[start:end]], end
            self._idle.append(program)

        threads.share(task, len(rows), n_nodes * columns.shape[1] * _WORK_PER_NODE)
        return np.where(np.isfinite(sums), sums, np.inf)

    def _program(self, room: int) -> Program:
        with suppress(IndexError):
            if len((program := self._idle.pop()).code) >= room:
                return program
        return Program.with_room(room, self.columns.dtype.type, self.defined, self._stride)

    def _run(self, program: Program, columns: Columns) -> None:
        _run_unfused(program, columns)


class FusedScorer(Scorer):
    """Gives the same sums twice as fast, but only in float32."""

    _stride = BLOCK

    def __init__(self, columns: Floats, loss: Formula, defined: Defined = NONE_DEFINED) -> None:
        super().__init__(padded(columns), loss, defined)
        self._symbol, self._scale = AS_IT_IS, 1.0
        outer, *inner = self.loss["symbol"].tolist()
        if outer in (SQUARE, ABS) and inner == _SCALED_ERROR:
            self._symbol, self._scale = outer, float(self.loss["value"][-1])
            self.loss = to_tree(variable(1))

    def _run(self, program: Program, columns: Columns) -> None:
        summand = Summand(self._symbol, self._scale, in_chunks(columns[-2]))
        run_fused(Fused.of(program), columns, summand)


@kernel
def _emit_all(
    trees: Nodes, rows: Indices, loss: Nodes, n_columns: int, program: Program, results: Indices
) -> int:
    """Make a program of as many trees as fit, and count them. `results` will hold their sums."""
    clear(program)
    target, weights = emit_input(program, n_columns - 2), emit_input(program, n_columns - 1)
    for index in range(len(rows)):
        tree = trees[rows[index]]
        if program.length[0] + tree[0]["size"] + len(loss) >= len(program.code):
            return index
        arguments = target, emit_subtree(program, tree, 0, False)
        results[index] = emit(program, DOT, emit_call(program, loss, arguments), weights)
    return len(rows)


@kernel
def _run_unfused(program: Program, columns: Columns) -> None:
    run(program, columns)
