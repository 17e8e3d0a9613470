"""A tree as a list of weighted terms.

Any tree splits at its top-level sums (or products). A fitted one is the chain
`add(term, add(term, ... intercept))`, with each weight in the `value` of its term's root.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.arrays import Doubles
from skevo.kernels.jit import helper
from skevo.symbolic.facts import Facts
from skevo.symbolic.rules import Rules
from skevo.trees.flat import NODE, Indices, Nodes
from skevo.trees.functions import ABS, ADD, CONSTANT, DIV, LOG, MUL, SQRT, SQUARE, SUB
from skevo.trees.program import Columns, Program, clear, emit, emit_input

# A lane's columns end with these two; the target is multiplied by the other.
TARGET, ROOT_WEIGHT = -2, -1
# And each program starts with them. The root of the weight is the intercept's column.
INTERCEPT_CODE, TARGET_CODE = 0, 1

# A linear term is charged as if its reach were this, as it cannot surprise between the rows.
_LINEAR_REACH = 1.75

TERM = np.dtype(
    [
        ("root", np.int64),  # its position in the tree; -1 for an input that the tree lacks
        ("value", np.int64),  # the instruction that computes it
        ("column", np.int64),  # and the one that gives its column of the design matrix
        ("size", np.int64),  # with its weight and its sign
        ("reach", np.float64),  # the width of its range; NaN if it has a pole there
        # The prior's cost of its squared weight: large swings that cancel are unlikely.
        ("decay", np.float64),
        ("shape", np.int64),  # a hash, or that input's column: equal models become equal trees
        ("least_pivot", np.float64),  # under this, it only repeats other terms
        ("is_kept", np.bool_),
    ],
    align=True,
)
Terms = NDArray[Any]


class Workspace(NamedTuple):
    """One thread's memory."""

    program: Program
    facts: Facts
    terms: Terms  # a row for each tree of a batch
    n_terms: Indices
    matrix: Doubles
    spare: Nodes

    @classmethod
    def of(
        cls, input_facts: NDArray[Any], n_instructions: int, terms: tuple[int, int], n_nodes: int
    ) -> Self:
        program = Program.with_room(n_instructions)
        order = terms[1] + n_nodes // 2 + 4  # every weight and constant, and padding
        return cls(
            program,
            Facts.with_room(input_facts, len(program.code)),
            np.zeros(terms, TERM),
            np.zeros(terms[0], np.int64),
            np.zeros((order, order)),
            np.zeros(n_nodes, NODE),
        )


@helper
def begin(program: Program, columns: Columns) -> None:
    clear(program)
    emit_input(program, len(columns) + ROOT_WEIGHT)
    emit_input(program, len(columns) + TARGET)


@helper
def next_joint(chain: Nodes, joint: int) -> int:
    """The joint after this one and its term; the last is the intercept."""
    return joint + 1 + chain[joint + 1]["size"]


@helper
def next_term(tree: Nodes, position: int, is_product: bool) -> int:
    """The first term at or after `position`, or the tree's size. Constant factors are skipped."""
    while position < tree[0]["size"]:
        symbol = tree[position]["symbol"]
        if is_product:
            is_joint = symbol in (MUL, DIV, SQUARE, SQRT, ABS)
        else:
            is_joint = symbol in (ADD, SUB) or (symbol == MUL and _has_constant(tree, position))
        if not (is_joint or symbol == CONSTANT):
            break
        position += 1
    return position


@helper
def _has_constant(tree: Nodes, binary: int) -> bool:
    return CONSTANT in (tree[binary + 1]["symbol"], tree[next_joint(tree, binary)]["symbol"])


@helper
def emit_column(term: Any, rules: Rules, program: Program) -> None:
    """From its `value`."""
    linked = term["value"]
    if rules.is_product:
        magnitude = emit(program, ABS, linked, linked)
        linked = emit(program, LOG, magnitude, magnitude)
    term["column"] = emit(program, MUL, linked, INTERCEPT_CODE)


@helper
def describe(term: Any, rules: Rules, code: NDArray[Any], facts: NDArray[Any]) -> None:
    """Work out its size, reach and decay from the facts about its instructions."""
    fact, linked = facts[term["value"]], facts[code[term["column"]]["left"]]
    if rules.is_product:
        term["size"] = fact["size"] + (4 if fact["has_offset"] else 2)
    else:
        term["size"] = fact["size"] + 3
    term["reach"] = linked["high"] - linked["low"]
    reach = _LINEAR_REACH if code[term["value"]]["symbol"] > CONSTANT else term["reach"]
    term["decay"] = rules.weight_decay * reach * reach if rules.weight_decay else 0.0
