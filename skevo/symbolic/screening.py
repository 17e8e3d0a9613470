"""The quick look at every child: solve its weights, drop its idle terms, estimate its score.

Children share most terms with their siblings, so each distinct column, and each distinct
product of two columns, is computed once for a whole batch.
"""

import math

import numpy as np

from skevo.kernels.jit import helper, kernel
from skevo.kernels.least_squares import Doubles
from skevo.symbolic.facts import derive_facts
from skevo.symbolic.rules import Rules, misfit, size_cost
from skevo.symbolic.terms import Terms, Workspace, decay_of, emit_term, next_term
from skevo.trees.flat import Indices, Nodes, copy_nodes, fingerprint
from skevo.trees.functions import ADD, CONSTANT, FIRST_INPUT, MUL
from skevo.trees.program import (
    BLOCK,
    DOT,
    PRECISE_DOT,
    Columns,
    clear,
    emit,
    emit_input,
    reuse_registers,
    run_block,
)

# With no more inputs than this, every product is offered a power of each.
MOST_OFFERED_INPUTS = 12
# A term stays if it earns this share of its cost, since fitting its constants will add to that.
_LENIENCY = 0.5


@helper
def instructions_for(n_nodes: int, n_terms: int) -> int:
    """The most that one tree can add to a program."""
    return 4 * (n_nodes + MOST_OFFERED_INPUTS) + (n_terms + 3) ** 2 // 2


@kernel
def screen(
    trees: Nodes,
    rows: Indices,
    rules: Rules,
    columns: Columns,
    noise: float,
    space: Workspace,
    scores: Doubles,
) -> None:
    """Rewrite each tree as a fitted chain. `noise` is the unexplained share that priors assume."""
    program = space.program
    full = len(program.code) - instructions_for(trees.shape[1], space.terms.shape[1])
    start = 0
    while start < len(rows):
        clear(program)
        emit_input(program, len(columns) - 1)  # instruction 0: the intercept's column
        emit_input(program, len(columns) - 2)  # instruction 1: the target
        derive_facts(program, space.facts, 0)
        count = 0
        while count < min(len(space.terms), len(rows) - start) and program.length[0] <= full:
            terms = space.terms[count]
            space.n_terms[count] = _split(trees[rows[start + count]], terms, rules, columns, space)
            _products(terms[: space.n_terms[count]], rules, space)
            count += 1
        reuse_registers(program)
        for first_row in range(0, columns.shape[1], BLOCK):
            run_block(program, columns, first_row)
        for index in range(count):
            terms = space.terms[index, : space.n_terms[index]]
            _products(terms, rules, space)
            scores[start + index] = _solve(trees[rows[start + index]], terms, rules, noise, space)
        start += count


@helper
def _split(tree: Nodes, terms: Terms, rules: Rules, columns: Columns, space: Workspace) -> int:
    """List the tree's distinct usable terms, small ones first, and return their number."""
    n_inputs, count = len(columns) - 2, 0
    n_offered = n_inputs if rules.is_product and n_inputs <= MOST_OFFERED_INPUTS else 0
    position = next_term(tree, 0, rules.is_product)
    while count < len(terms) - 1 and (n_offered or position < tree[0]["size"]):
        new = terms[len(terms) - 1]
        if n_offered:
            n_offered -= 1
            new["root"] = -(FIRST_INPUT + n_offered)
        else:
            new["root"] = position
            position = next_term(tree, position + tree[position]["size"], rules.is_product)
        is_usable = emit_term(new, tree, rules, columns, space, False)
        for index in range(count):
            is_usable &= terms[index]["column"] != new["column"]
        if is_usable:
            root, place = new["root"], count
            shape = (
                np.uint64(-root)
                if root < 0
                else fingerprint(tree, root, np.int64(-1)) >> np.uint64(12)
            )
            new["shape"] = shape + (np.uint64(new["size"]) << np.uint64(52))
            while place and terms[place - 1]["shape"] > new["shape"]:
                terms[place] = terms[place - 1]
                place -= 1
            terms[place] = new
            count += 1
    return count


@helper
def _products(terms: Terms, rules: Rules, space: Workspace) -> None:
    """Ask for the products of the terms, the intercept and the target; after a run, read them."""
    program, size = space.program, len(terms)
    symbol = PRECISE_DOT if rules.is_law else DOT
    for row in range(size + 2):
        first = terms[row]["column"] if row < size else row - size
        for column in range(row + 1):
            second = terms[column]["column"] if column < size else column - size
            product = emit(program, symbol, min(first, second), max(first, second))
            space.matrix[row, column] = space.matrix[column, row] = program.code[product]["total"]


@helper
def _sweep(matrix: Doubles, order: int, pivot: int, direction: float) -> None:
    """Bring a column into the regression (1) or take it out (-1).

    With a set of columns swept in, their block is minus the inverse of their products, the
    target's row holds their weights, and its diagonal entry is what they leave unexplained.
    """
    inverse, pivots = 1.0 / matrix[pivot, pivot], matrix[pivot]
    for row in range(order):
        if row != pivot:
            entries, share = matrix[row], pivots[row] * inverse
            for column in range(order):
                entries[column] -= share * pivots[column]
            entries[pivot] = direction * share
    for column in range(order):
        pivots[column] *= direction * inverse
    pivots[pivot] = -inverse


@helper
def _solve(tree: Nodes, terms: Terms, rules: Rules, noise: float, space: Workspace) -> float:
    """Ridge regression with backward elimination. A term that is left out gets size 0."""
    matrix, intercept = space.matrix, len(terms)
    target, order = intercept + 1, intercept + 2
    precision = 1e-13 if rules.is_law else 2e-6
    ridge = (noise + rules.floor) / rules.n_observations
    for index in range(intercept):
        term = terms[index]
        term["weight"] = precision * matrix[index, index]  # for now, the least usable pivot
        matrix[index, index] += ridge * decay_of(term, rules)
    _sweep(matrix, order, intercept, 1.0)
    size = 1
    for index in range(intercept):
        term = terms[index]
        if 10 * term["weight"] < matrix[index, index] < 1e30:
            _sweep(matrix, order, index, 1.0)
            size += term["size"]
        else:
            term["size"] = 0

    while True:
        unexplained = max(matrix[target, target], precision)
        weakest, least = -1, math.inf
        for index in range(intercept):
            if terms[index]["size"]:
                earned = matrix[target, index] ** 2 / -matrix[index, index] / terms[index]["size"]
                if earned < least:
                    weakest, least = index, earned
        is_idle = least * rules.n_observations < _LENIENCY * rules.node_cost * (
            unexplained + rules.floor
        )
        if weakest < 0 or not (
            is_idle or size > rules.max_size or size_cost(rules, size) == math.inf
        ):
            break
        _sweep(matrix, order, weakest, -1.0)
        size -= terms[weakest]["size"]
        terms[weakest]["size"] = 0

    prior = 0.0
    for index in range(intercept):
        term = terms[index]
        term["weight"] = matrix[target, index]
        if term["size"]:
            prior += decay_of(term, rules) * term["weight"] ** 2
    prior += rules.constant_decay * _rewrite(tree, terms, matrix[target, intercept], rules, space)
    score = misfit(rules, max(unexplained - ridge * prior, 0.5 * unexplained)) + prior
    return score + size_cost(rules, size) if score < math.inf else math.inf


@helper
def _rewrite(tree: Nodes, terms: Terms, intercept: float, rules: Rules, space: Workspace) -> float:
    """Make the tree the chain of its kept terms. Returns the sum of its squared constants."""
    chain, end, squares = space.spare, 0, 0.0
    for index in range(len(terms)):
        term, root = terms[index], terms[index]["root"]
        n_nodes = 1 if root < 0 else tree[root]["size"]
        if term["size"] and end + n_nodes + 2 <= len(chain):
            chain[end]["symbol"] = MUL if rules.is_product else ADD
            if root < 0:
                chain[end + 1]["symbol"], chain[end + 1]["size"] = -root, 1
            else:
                copy_nodes(chain, end + 1, tree, root, n_nodes)
            chain[end + 1]["value"] = term["weight"]
            end += 1 + n_nodes
    chain[end]["symbol"], chain[end]["size"], chain[end]["value"] = CONSTANT, 1, intercept
    joint = 0
    while joint < end:
        chain[joint]["size"] = end + 1 - joint
        joint += 1 + chain[joint + 1]["size"]
    for position in range(end):
        if chain[position]["symbol"] == CONSTANT:
            squares += chain[position]["value"] ** 2
    copy_nodes(tree, 0, chain, 0, end + 1)
    return squares
