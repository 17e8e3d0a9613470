"""The quick look at every child: solve its weights, drop its idle terms, estimate its score.

Children share most terms with their siblings, so each distinct column, and each distinct
product of two columns, is computed once for a whole batch.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.arrays import Doubles
from skevo.kernels.jit import helper, kernel
from skevo.kernels.least_squares import sweep
from skevo.symbolic.constraints.limits import allows
from skevo.symbolic.criteria.bic import charged_nodes, misfit, rebate, size_cost
from skevo.symbolic.fitting.design import Design
from skevo.symbolic.fitting.lengths import term_length
from skevo.symbolic.fitting.terms import (
    Scratch,
    Terms,
    begin,
    describe,
    emit_term,
    next_joint,
    next_term,
)
from skevo.trees.attributes import derive_attributes
from skevo.trees.flat import Indices, Nodes, copy_nodes, fingerprint
from skevo.trees.program import DOT, PRECISE_DOT, Program, emit, run
from skevo.trees.symbols import ADD, CONSTANT, FIRST_INPUT, MUL

# With no more inputs than this, every product is offered a power of each. It is a rule of thumb.
MOST_OFFERED_INPUTS = 12
# A term stays if it earns this share of its cost, since fitting its constants will add to that.
# The value was chosen on the development tables.
_LENIENCY = 0.5
# Sums in float64 and in float32 have about these errors, relative to their size.
_DOUBLE_PRECISION, _SINGLE_PRECISION = 1e-13, 2e-6
# A term is two levels below the root of the formula: the sum, and the product with its weight.
_LEVELS_ABOVE_TERM = 2


@helper
def instructions_for(n_nodes: int, n_terms: int) -> int:
    """Give the most instructions that one tree can add to a program."""
    return 4 * (n_nodes + MOST_OFFERED_INPUTS) + (n_terms + 3) * (n_terms + 3) // 2


@kernel
def screen(
    trees: Nodes, rows: Indices, design: Design, noise: float, scratch: Scratch, out: NDArray[Any]
) -> None:
    """Rewrite each tree as a fitted chain. `noise` is the unexplained share that priors assume."""
    program, matrix, criterion, start = scratch.program, scratch.matrix, design.criterion, 0
    full = len(program.code) - instructions_for(trees.shape[1], scratch.terms.shape[1])
    ridge = (noise + criterion.floor) / criterion.n_observations
    product = PRECISE_DOT if design.form.is_law else DOT
    precision = _DOUBLE_PRECISION if design.form.is_law else _SINGLE_PRECISION
    joint = MUL if design.form.is_product else ADD
    while start < len(rows):
        begin(program, design.columns)
        count = 0
        while count < min(len(scratch.terms), len(rows) - start) and program.length[0] <= full:
            terms = scratch.terms[count]
            scratch.n_terms[count] = _split(trees[rows[start + count]], terms, design, scratch)
            _gather_products(terms[: scratch.n_terms[count]], product, program, matrix)
            count += 1
        run(program, design.columns)
        for index in range(count):
            tree, terms = trees[rows[start + index]], scratch.terms[index, : scratch.n_terms[index]]
            _gather_products(terms, product, program, matrix)
            _regress(terms, ridge, precision, matrix)
            size = _eliminate(terms, precision, design, matrix)
            weights = matrix[len(terms) + 1]
            squares = _rewrite(tree, terms, weights, joint, scratch.spare)
            unexplained, prior = _estimate(terms, ridge, precision, weights)
            prior += criterion.constant_decay * squares + size_cost(criterion, size)
            for term in terms:
                prior -= term["is_kept"] * rebate(criterion, term["size"])
            out[start + index]["score"] = misfit(criterion, unexplained) + prior
            out[start + index]["size"] = size
        start += count


@helper
def _split(tree: Nodes, terms: Terms, design: Design, scratch: Scratch) -> int:
    """List the tree's distinct terms that are allowed, small ones first, and count them."""
    program, new, count = scratch.program, terms[len(terms) - 1], 0
    is_product, n_inputs = design.form.is_product, len(design.columns) - 2
    n_offered = n_inputs if is_product and n_inputs <= MOST_OFFERED_INPUTS else 0
    position = next_term(tree, 0, is_product)
    while count < len(terms) - 1 and (n_offered or position < tree[0]["size"]):
        first_new = program.length[0]
        if n_offered:
            n_offered -= 1
            new["root"], new["shape"] = -1, n_offered
        else:
            new["root"], new["shape"] = position, np.int64(fingerprint(tree, position, -1))
            position = next_term(tree, position + tree[position]["size"], is_product)
        emit_term(new, tree, is_product, False, program)
        derive_attributes(program, scratch.attributes, first_new)
        describe(new, design, scratch)
        if design.form.is_law:
            new["size"] = term_length(tree, new["root"], 1.0, design, scratch.degrees)
        own = scratch.attributes.of_code[new["value"]]
        depth = own["depth"] + _LEVELS_ABOVE_TERM if own["depth"] > 1 else 1
        if own["size"] and allows(design.limits, own["size"], depth, new["width"]):
            count = _insert(new, terms, count)
    return count


@helper
def _insert(new: Any, terms: Terms, count: int) -> int:
    """Sort a term into the first `count`, unless it is among them, and count them again."""
    for index in range(count):
        if terms[index]["column"] == new["column"]:
            return count
    place = count
    while place and _precedes(new, terms[place - 1]):
        terms[place] = terms[place - 1]
        place -= 1
    terms[place] = new
    return count + 1


@helper
def _precedes(term: Any, other: Any) -> bool:
    if term["size"] != other["size"]:
        return term["size"] < other["size"]
    return term["shape"] < other["shape"]


@helper
def _gather_products(terms: Terms, symbol: int, program: Program, matrix: Doubles) -> None:
    """Fill the matrix with the products of the terms, the intercept and the target.

    Before the program has run, this only adds their instructions to it.
    """
    size = len(terms)
    for row in range(size + 2):
        first = terms[row]["column"] if row < size else row - size
        for column in range(row + 1):
            second = terms[column]["column"] if column < size else column - size
            product = emit(program, symbol, min(first, second), max(first, second))
            matrix[row, column] = matrix[column, row] = program.code[product]["total"]


@helper
def _regress(terms: Terms, ridge: float, precision: float, matrix: Doubles) -> None:
    """Sweep in the intercept, and each term that is finite and adds something new."""
    order = len(terms) + 2
    for index in range(len(terms)):
        terms[index]["least_pivot"] = 10 * precision * matrix[index, index]
        matrix[index, index] += ridge * terms[index]["decay"]
    sweep(matrix, order, len(terms), 1.0)
    for index in range(len(terms)):
        terms[index]["is_kept"] = terms[index]["least_pivot"] < matrix[index, index] < 1e30
        if terms[index]["is_kept"]:
            sweep(matrix, order, index, 1.0)


@helper
def _eliminate(terms: Terms, precision: float, design: Design, matrix: Doubles) -> int:
    """Sweep out the weakest term while it is idle or the model too large, and give the size."""
    target, criterion = len(terms) + 1, design.criterion
    while True:
        size, weakest, least = 1, -1, math.inf
        for index in range(len(terms)):
            if terms[index]["is_kept"]:
                size += terms[index]["size"]
                weight = matrix[target, index]
                n_nodes = charged_nodes(criterion, terms[index]["size"])
                earned = weight * weight / -matrix[index, index] / n_nodes
                if weight * terms[index]["trend"] < 0:  # It goes first, as it breaks a constraint.
                    earned = -earned
                if earned < least:
                    weakest, least = index, earned
        unexplained = max(matrix[target, target], precision) + criterion.floor
        is_idle = least * criterion.n_observations < _LENIENCY * criterion.node_cost * unexplained
        fits = allows(design.limits, size, 1, 0.0) and size_cost(criterion, size) < math.inf
        if weakest < 0 or (fits and not is_idle):
            return size
        sweep(matrix, target + 1, weakest, -1.0)
        terms[weakest]["is_kept"] = False


@helper
def _estimate(
    terms: Terms, ridge: float, precision: float, weights: Doubles
) -> tuple[float, float]:
    """Split the penalised error into the unexplained share and the prior's cost of the weights."""
    prior = 0.0
    for index in range(len(terms)):
        if terms[index]["is_kept"]:
            prior += terms[index]["decay"] * weights[index] * weights[index]
    penalised = max(weights[len(terms) + 1], precision)
    return max(penalised - ridge * prior, 0.5 * penalised), prior


@helper
def _rewrite(tree: Nodes, terms: Terms, weights: Doubles, symbol: int, chain: Nodes) -> float:
    """Make the tree the chain of its kept terms, and sum its squared constants."""
    end = 0
    for index in range(len(terms)):
        term, root = terms[index], terms[index]["root"]
        n_nodes = 1 if root < 0 else tree[root]["size"]
        if term["is_kept"] and end + n_nodes + 2 <= len(chain):
            chain[end]["symbol"], first = symbol, chain[end + 1]
            if root < 0:
                first["symbol"], first["size"] = FIRST_INPUT + term["shape"], 1
            else:
                copy_nodes(chain, end + 1, tree, root, n_nodes)
            first["value"] = weights[index]
            end += 1 + n_nodes
    chain[end]["symbol"], chain[end]["size"], chain[end]["value"] = CONSTANT, 1, weights[len(terms)]
    joint, squares = 0, 0.0
    for position in range(end):
        if position == joint:
            chain[joint]["size"], joint = end + 1 - joint, next_joint(chain, joint)
        elif chain[position]["symbol"] == CONSTANT:
            squares += chain[position]["value"] * chain[position]["value"]
    copy_nodes(tree, 0, chain, 0, end + 1)
    return squares
