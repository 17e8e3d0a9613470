"""The Royal Tree problem of Punch, Zongker and Goodman (1996)."""

import math

import numpy as np
from numpy.typing import NDArray

from skevo.checks.parameters import check_integer
from skevo.kernels.arrays import Doubles
from skevo.kernels.jit import kernel
from skevo.kernels.threads import Threads
from skevo.search.problem import Problem
from skevo.trees.flat import Indices, Nodes, sizes_of

_LETTERS = "xABCDEFG"
_WEIGHTS = np.array([1 / 3, 1, 2])
# Every tree of up to level 5 fits this; above, it is four times the largest perfect tree.
_MAX_SIZE = 55_000


class RoyalTree(Problem):
    """Find the perfect tree, in which each letter's children are all the letter before it.

    The symbols x, A, B, C, ... take 0, 1, 2, 3, ... children. A node scores the sum of its
    children's scores, weighted 2 (the right letter, and perfect), 1 (the right letter) or 1/3,
    and twice that if it is perfect itself. x scores 1.

    Parameters
    ----------
    level : int
        The number of letters, from 1 to 7. Trees may be `level + 1` deep.

    Examples
    --------
    >>> RoyalTree(level=2).score("B(A(x), A(x))")
    32.0
    """

    def __init__(self, level: int) -> None:
        check_integer("level", level, 1, len(_LETTERS) - 1)
        self.level = level = int(level)
        self.symbols = {letter: arity for arity, letter in enumerate(_LETTERS[: level + 1])}
        self.target = float(4**level * math.factorial(level))
        self.max_depth = self.initial_depth = level + 1
        self.max_size = min(sum(level**depth for depth in range(level + 1)), _MAX_SIZE)

    def __repr__(self) -> str:
        return f"RoyalTree(level={self.level})"

    def fitness_of_rows(self, trees: Nodes, rows: Indices, threads: Threads) -> Doubles:
        scores, room = np.empty(len(rows)), trees.shape[1]

        def task(worker: int, start: int, stop: int) -> None:
            stacks = np.empty(room), np.empty(room, np.int64), np.empty(room, bool)
            _score_all(trees, rows[start:stop], scores[start:stop], *stacks)

        threads.share(task, len(rows), work=20 * sizes_of(trees, rows).sum())
        return scores


@kernel
def _score_all(
    trees: Nodes,
    rows: Indices,
    scores: Doubles,
    score: Doubles,
    letter: Indices,
    is_perfect: NDArray[np.bool_],
) -> None:
    """The last three arrays are a stack of finished subtrees. A symbol's number is its arity."""
    for index in range(len(rows)):
        tree, top = trees[rows[index]], 0
        for position in range(tree[0]["size"] - 1, -1, -1):
            arity = tree[position]["symbol"]
            total, perfect = 0.0, True
            for _ in range(arity):
                top -= 1
                is_correct, is_child_perfect = letter[top] == arity - 1, is_perfect[top]
                total += score[top] * _WEIGHTS[(1 + is_child_perfect) * is_correct]
                perfect &= is_correct & is_child_perfect
            score[top] = total * (1.0 + perfect) if arity else 1.0
            letter[top], is_perfect[top] = arity, perfect
            top += 1
        scores[index] = score[0]
