"""A tree as a list of weighted terms.

Any tree splits at its top-level sums (or products). A fitted one is the chain
`add(term, add(term, ... intercept))`, with each weight in the `value` of its term's root.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.jit import helper
from skevo.kernels.least_squares import Doubles
from skevo.symbolic.facts import Facts, derive_facts
from skevo.symbolic.rules import Rules
from skevo.trees.flat import NODE, Indices, Nodes
from skevo.trees.functions import ABS, ADD, CONSTANT, DIV, LOG, MUL, SQRT, SQUARE, SUB
from skevo.trees.program import Columns, Program, emit, emit_input, emit_subtree

# A linear term is charged as if its reach were this, as it cannot surprise between the rows.
_LINEAR_REACH = 1.75

TERM = np.dtype(
    [
        ("root", np.int64),  # its position in the tree; an input that the tree lacks is -symbol
        ("column", np.int64),  # the instruction that gives its column of the design matrix
        ("size", np.int64),  # with its weight and its sign
        ("reach", np.float64),  # the width of its range; NaN if it has a pole there
        ("weight", np.float64),
        ("is_input", np.bool_),
        ("shape", np.uint64),  # orders the terms, so that equal models are equal trees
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
    second = binary + 1 + tree[binary + 1]["size"]
    return CONSTANT in (tree[binary + 1]["symbol"], tree[second]["symbol"])


@helper
def emit_term(
    term: Any, tree: Nodes, rules: Rules, columns: Columns, space: Workspace, fitting: bool
) -> bool:
    """Fill in a term from its `root`, and tell whether a model may hold it."""
    program, start = space.program, space.program.length[0]
    if term["root"] < 0:
        value = emit(program, -term["root"], 0, 0)
    else:
        value = emit_subtree(program, tree, term["root"], fitting)
    linked = value
    if rules.is_product:
        magnitude = emit(program, ABS, value, value)
        linked = emit(program, LOG, magnitude, magnitude)
    term["column"] = emit(program, MUL, linked, emit_input(program, len(columns) - 1))
    derive_facts(program, space.facts, start)
    fact = space.facts.of_code[value]
    is_bracketed = rules.is_product and fact["has_offset"]
    term["size"] = fact["size"] + 3 + 2 * is_bracketed - rules.is_product
    term["reach"] = reach_of(term, space)
    term["is_input"] = program.code[value]["symbol"] > CONSTANT
    if not fact["size"] or fact["depth"] > max(rules.max_depth - 2, 1):
        return False
    return rules.is_law or term["reach"] < math.inf


@helper
def reach_of(term: Any, space: Workspace) -> float:
    fact = space.facts.of_code[space.program.code[term["column"]]["left"]]
    return np.float64(fact["high"]) - np.float64(fact["low"])


@helper
def decay_of(term: Any, rules: Rules) -> float:
    """The prior's cost of a squared weight: large swings that cancel each other are unlikely."""
    if not rules.weight_decay:
        return 0.0
    return rules.weight_decay * (_LINEAR_REACH if term["is_input"] else term["reach"]) ** 2
