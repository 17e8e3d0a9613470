"""A tree as a list of weighted terms.

Any tree splits at its top-level sums, or products. A fitted one is the chain
`add(term, add(term, ... intercept))`, with each weight in the `value` of its term's root.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.arrays import Doubles
from skevo.kernels.jit import helper
from skevo.symbolic.fitting.design import ROOT_WEIGHT, TARGET, Design
from skevo.trees.attributes import Attributes
from skevo.trees.flat import NODE, Indices, Nodes
from skevo.trees.program import Columns, Program, clear, emit, emit_input, emit_subtree
from skevo.trees.symbols import (
    ABS,
    ADD,
    CONSTANT,
    DIV,
    EXP,
    LOG,
    MUL,
    POW,
    SQRT,
    SQUARE,
    SUB,
)

# Each program starts with these two instructions. The root weight is the intercept's column.
INTERCEPT_CODE, TARGET_CODE = 0, 1

# A linear term is charged as if its range were this wide, as it cannot surprise between the rows.
# The value was chosen on the development tables.
_LINEAR_WIDTH = 1.75
# A term comes with a sign, a weight and a product.
_AROUND_TERM = 3

TERM = np.dtype(
    [
        ("root", np.int64),  # This is its position in the tree, or -1 for an input not yet in it.
        ("value", np.int64),  # This instruction computes it,
        ("column", np.int64),  # and this one gives its column of the design matrix.
        ("size", np.int64),  # It includes the weight and the sign.
        ("width", np.float64),  # This is the width of its range, or NaN if it has a pole.
        ("trend", np.int64),  # Its weight must have this sign, unless that is 0.
        ("decay", np.float64),  # This is the prior's cost of its squared weight.
        ("shape", np.int64),  # Sorting by this hash makes equal models equal trees.
        ("least_pivot", np.float64),  # With a pivot under this, it only repeats other terms.
        ("is_kept", np.bool_),
    ],
    align=True,
)
Terms = NDArray[Any]


class Scratch(NamedTuple):
    """One thread's memory for fitting trees."""

    program: Program
    attributes: Attributes
    terms: Terms  # It has a row for each tree of a batch.
    n_terms: Indices
    matrix: Doubles
    spare: Nodes
    degrees: Doubles  # It has an entry for each node of a tree.

    @classmethod
    def of(
        cls, program: Program, of_inputs: NDArray[Any], terms: tuple[int, int], n_nodes: int
    ) -> Self:
        order = terms[1] + n_nodes // 2 + 4  # That is every weight and constant, and padding.
        return cls(
            program,
            Attributes.with_room(of_inputs, program),
            np.zeros(terms, TERM),
            np.zeros(terms[0], np.int64),
            np.zeros((order, order)),
            np.zeros(n_nodes, NODE),
            np.zeros(n_nodes),
        )


@helper
def begin(program: Program, columns: Columns) -> None:
    clear(program)
    emit_input(program, len(columns) + ROOT_WEIGHT)
    emit_input(program, len(columns) + TARGET)


@helper
def next_joint(chain: Nodes, joint: int) -> int:
    """Find the joint after this one and its term. The last is the intercept."""
    return joint + 1 + chain[joint + 1]["size"]


@helper
def next_term(tree: Nodes, position: int, is_product: bool) -> int:
    """Find the first term at or after `position`, or the tree's end. Skip constant factors."""
    while position < tree[0]["size"]:
        symbol = tree[position]["symbol"]
        if is_product:
            is_joint = symbol in (MUL, DIV, SQUARE, SQRT, ABS) or (
                symbol == POW and _has_constant(tree, position)
            )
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
def emit_term(term: Any, tree: Nodes, is_product: bool, fitting: bool, program: Program) -> None:
    """Add the instructions for the term at its root, or for its input, and for its column."""
    root, is_logged = term["root"], is_product
    if root < 0:
        linked = emit_input(program, term["shape"])
    else:
        is_logged = is_product and tree[root]["symbol"] != EXP  # The logarithm would undo it.
        linked = emit_subtree(program, tree, root + (is_product and not is_logged), fitting)
    term["value"] = linked
    if is_logged:
        magnitude = emit(program, ABS, linked, linked)
        linked = emit(program, LOG, magnitude, magnitude)
    term["column"] = emit(program, MUL, linked, INTERCEPT_CODE)


@helper
def describe(term: Any, design: Design, scratch: Scratch) -> None:
    """Work out a term's size, width, trend and decay from the attributes of its instructions."""
    code, known = scratch.program.code, scratch.attributes.of_code
    own = known[term["value"]]
    term["size"], term["width"] = own["size"] + _AROUND_TERM, own["high"] - own["low"]
    term["trend"] = np.int64(own["may_rise"]) - np.int64(own["may_fall"])
    if own["may_rise"] and own["may_fall"]:  # It is no more use than a term with a pole.
        term["width"] = np.nan
    # The prior is on the weight times the width, because wide terms that cancel are unlikely.
    width = _LINEAR_WIDTH if code[term["value"]]["symbol"] > CONSTANT else term["width"]
    decay = design.criterion.weight_decay
    term["decay"] = decay * width * width if decay else 0.0
