"""Look at a fitted chain on one block of rows: each node's value, and the model's slope by it."""

import math
from typing import NamedTuple, Self

import numpy as np

from skevo.kernels.arrays import Floats, aligned_empty
from skevo.kernels.jit import helper, summing
from skevo.kernels.least_squares import dot
from skevo.kernels.maths import log
from skevo.symbolic.criteria.description_length import is_simple
from skevo.symbolic.fitting.design import ROOT_WEIGHT, TARGET
from skevo.symbolic.fitting.terms import next_joint
from skevo.trees.flat import Indices, Nodes
from skevo.trees.library import VALUE, Library, pass_slope, run_routine
from skevo.trees.program import BLOCK, STRIDE, Columns
from skevo.trees.symbols import (
    ARITY,
    CONSTANT,
    EXP,
    FIRST_DEFINED,
    FIRST_INPUT,
    NONE_DEFINED,
    Defined,
    apply,
)

# The score test allows for at most so many of the chain's parameters.
_MOST_PARAMETERS = 24
# In float32, what is left of a column under this share of its square is rounding error.
_ROUNDING = np.float32(1e-9)
_TEST_ROUNDING = np.float32(3e-6)


class Probe(NamedTuple):
    """One thread's memory. Every column but a value is multiplied by the root of the weight."""

    values: Floats  # It has a row for each node of the chain.
    slopes: Floats
    piece_values: Floats  # It has a row for each node of the piece that is being made.
    basis: Floats  # Its orthonormal rows span what the chain's parameters can change.
    n_basis: Indices
    residual: Floats
    spare: Floats  # It has four rows.
    library: Library

    @classmethod
    def with_room(cls, n_nodes: int, defined: Defined = NONE_DEFINED) -> Self:
        values, slopes, piece_values = aligned_empty(3, n_nodes, STRIDE)
        basis, spare = aligned_empty(_MOST_PARAMETERS, STRIDE), aligned_empty(4, STRIDE)
        n_basis, library = np.zeros(1, np.int64), Library.of(defined, STRIDE)
        return cls(
            values, slopes, piece_values, basis, n_basis, aligned_empty(STRIDE), spare, library
        )


@helper
def probed_rows(columns: Columns) -> int:
    return min(columns.shape[1], BLOCK)


@helper
def evaluate_node(
    tree: Nodes, position: int, columns: Columns, values: Floats, library: Library
) -> None:
    """Compute a node, whose operands are known."""
    node, target = tree[position], values[position, : probed_rows(columns)]
    if node["symbol"] < CONSTANT:
        right = next_joint(tree, position) if ARITY[node["symbol"]] == 2 else position + 1
        if node["symbol"] < FIRST_DEFINED:
            apply(node["symbol"], target, values[position + 1], values[right])
        else:
            run_routine(node["symbol"], VALUE, target, values[position + 1], values[right], library)
    elif node["symbol"] == CONSTANT:
        for row in range(len(target)):
            target[row] = node["value"]
    else:
        source = columns[node["symbol"] - FIRST_INPUT]
        for row in range(len(target)):
            target[row] = source[row]


@helper
def probe_chain(chain: Nodes, is_product: bool, columns: Columns, probe: Probe) -> None:
    """Find the values, the slopes, and the residual that no small change of parameters removes."""
    width, root_weight = probed_rows(columns), columns[len(columns) + ROOT_WEIGHT]
    residual, column = probe.residual[:width], probe.spare[0, :width]
    for row in range(width):
        residual[row], column[row] = columns[len(columns) + TARGET, row], root_weight[row]
    probe.n_basis[0], joint = 0, 0
    _extend_basis(column, probe)
    while chain[joint]["size"] > 1:
        root, joint = joint + 1, next_joint(chain, joint)
        for position in range(joint - 1, root - 1, -1):
            evaluate_node(chain, position, columns, probe.values, probe.library)
        weight, is_logged = chain[root]["value"], is_product and chain[root]["symbol"] != EXP
        if is_product and not is_logged:  # The exponential itself is never taken.
            for row in range(width):
                probe.slopes[root, row] = 0.0
            root += 1
        values, slope = probe.values[root], probe.slopes[root]
        for row in range(width):
            column[row] = root_weight[row] * (log(abs(values[row])) if is_logged else values[row])
            slope[row] = root_weight[row] * (weight / values[row] if is_logged else weight)
        _extend_basis(column, probe)
        _propagate(chain, root, width, probe)


@helper
def _propagate(chain: Nodes, root: int, width: int, probe: Probe) -> None:
    """Carry the slope from a term's root to its leaves, and add its free constants to the basis."""
    values, slopes = probe.values, probe.slopes
    for position in range(root, root + chain[root]["size"]):
        symbol, left = chain[position]["symbol"], position + 1
        if symbol < CONSTANT:
            right = next_joint(chain, position) if ARITY[symbol] == 2 else left
            for operand in range(ARITY[symbol]):
                target = slopes[right if operand else left, :width]
                node = values[left], values[right], values[position]
                pass_slope(symbol, operand, target, slopes[position], node, probe.library)
        elif symbol == CONSTANT and not is_simple(chain[position]["value"]):
            _extend_basis(slopes[position, :width], probe)


@helper
def _extend_basis(column: Floats, probe: Probe) -> None:
    """Take a step of Gram-Schmidt, and take the new direction out of the residual."""
    count, square = probe.n_basis[0], dot(column, column)
    if count == len(probe.basis) or not 0 < square < np.inf:
        return
    new, scale = probe.basis[count, : len(column)], np.float32(1 / math.sqrt(square))
    for row in range(len(new)):
        new[row] = scale * column[row]
    for _ in range(2):  # A second pass removes the rounding error of the first.
        for earlier in range(count):
            _take_out(new, probe.basis[earlier])
    square = dot(new, new)
    if square > _ROUNDING:
        scale = np.float32(1 / math.sqrt(square))
        for row in range(len(new)):
            new[row] *= scale
        _take_out(probe.residual[: len(new)], new)
        probe.n_basis[0] += 1


@helper
def _take_out(column: Floats, direction: Floats) -> None:
    share = dot(column, direction)
    for row in range(len(column)):
        column[row] -= share * direction[row]


@summing
def score_test(column: Floats, probe: Probe) -> tuple[float, float]:
    """Give the fall in the error that a new column promises (Rao's test), and its coefficient."""
    square, product = dot(column, column), dot(column, probe.residual)
    rest = square
    for index in range(probe.n_basis[0]):
        share = dot(column, probe.basis[index])
        rest -= share * share
    coefficient = np.float64(product) / max(rest, _TEST_ROUNDING * square)
    gain = coefficient * product
    return gain if gain < np.inf else 0.0, coefficient
