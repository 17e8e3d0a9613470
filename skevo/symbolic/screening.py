"""The quick look at every child: solve its weights, drop its idle terms, estimate its score.

Children share most terms with their siblings, so each distinct column, and each distinct
product of two columns, is computed once for a whole batch.
"""

import math
from typing import Any

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.kernels.jit import helper, kernel
from skevo.symbolic.facts import derive_facts
from skevo.symbolic.rules import Rules, misfit, size_cost
from skevo.symbolic.sweep import sweep
from skevo.symbolic.terms import (
    Terms,
    Workspace,
    begin,
    describe,
    emit_column,
    next_joint,
    next_term,
)
from skevo.trees.flat import Indices, Nodes, copy_nodes, fingerprint
from skevo.trees.functions import ADD, CONSTANT, FIRST_INPUT, MUL
from skevo.trees.program import (
    DOT,
    PRECISE_DOT,
    Columns,
    Program,
    emit,
    emit_input,
    emit_subtree,
    run,
)

# With no more inputs than this, every product is offered a power of each.
MOST_OFFERED_INPUTS = 12
# A term stays if it earns this share of its cost, since fitting its constants will add to that.
_LENIENCY = 0.5


@helper
def instructions_for(n_nodes: int, n_terms: int) -> int:
    """The most that one tree can add to a program."""
    return 4 * (n_nodes + MOST_OFFERED_INPUTS) + (n_terms + 3) * (n_terms + 3) // 2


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
    program, matrix, start = space.program, space.matrix, 0
    full = len(program.code) - instructions_for(trees.shape[1], space.terms.shape[1])
    ridge = (noise + rules.floor) / rules.n_observations
    while start < len(rows):
        begin(program, columns)
        count = 0
        while count < min(len(space.terms), len(rows) - start) and program.length[0] <= full:
            tree, terms = trees[rows[start + count]], space.terms[count]
            space.n_terms[count] = _split(tree, terms, len(columns) - 2, rules, space)
            _gather_products(terms[: space.n_terms[count]], rules, program, matrix)
            count += 1
        run(program, columns)
        for index in range(count):
            terms = space.terms[index, : space.n_terms[index]]
            _gather_products(terms, rules, program, matrix)
            _regress(terms, ridge, rules, matrix)
            size = _eliminate(terms, rules, matrix)
            tree, weights = trees[rows[start + index]], matrix[len(terms) + 1]
            squares = _rewrite(tree, terms, weights, MUL if rules.is_product else ADD, space.spare)
            cost = rules.constant_decay * squares + size_cost(rules, size)
            scores[start + index] = _estimate(terms, ridge, rules, matrix) + cost
        start += count


@helper
def _split(tree: Nodes, terms: Terms, n_inputs: int, rules: Rules, space: Workspace) -> int:
    """List the tree's distinct usable terms, small ones first, and return their number."""
    program, new, count = space.program, terms[len(terms) - 1], 0
    n_offered = n_inputs if rules.is_product and n_inputs <= MOST_OFFERED_INPUTS else 0
    position = next_term(tree, 0, rules.is_product)
    while count < len(terms) - 1 and (n_offered or position < tree[0]["size"]):
        first_new = program.length[0]
        if n_offered:
            n_offered -= 1
            new["root"], new["shape"] = -1, n_offered
            new["value"] = emit_input(program, n_offered)
        else:
            new["root"], new["shape"] = position, np.int64(fingerprint(tree, position, -1))
            new["value"] = emit_subtree(program, tree, position, False)
            position = next_term(tree, position + tree[position]["size"], rules.is_product)
        emit_column(new, rules, program)
        derive_facts(program, space.facts, first_new)
        describe(new, rules, program.code, space.facts.of_code)
        if _is_usable(new, terms[:count], space.facts.of_code[new["value"]], rules):
            place = count
            while place and _precedes(new, terms[place - 1]):
                terms[place] = terms[place - 1]
                place -= 1
            terms[place] = new
            count += 1
    return count


@helper
def _precedes(term: Any, other: Any) -> bool:
    if term["size"] != other["size"]:
        return term["size"] < other["size"]
    return term["shape"] < other["shape"]


@helper
def _is_usable(term: Any, others: Terms, fact: Any, rules: Rules) -> bool:
    for index in range(len(others)):
        if others[index]["column"] == term["column"]:
            return False
    if not fact["size"] or fact["depth"] > max(rules.max_depth - 2, 1):
        return False
    return rules.is_law or term["reach"] < math.inf


@helper
def _gather_products(terms: Terms, rules: Rules, program: Program, matrix: Doubles) -> None:
    """Fill the matrix with the products of the terms, the intercept and the target.

    Before the program has run, this only adds their instructions to it.
    """
    size = len(terms)
    symbol = PRECISE_DOT if rules.is_law else DOT
    for row in range(size + 2):
        first = terms[row]["column"] if row < size else row - size
        for column in range(row + 1):
            second = terms[column]["column"] if column < size else column - size
            product = emit(program, symbol, min(first, second), max(first, second))
            matrix[row, column] = matrix[column, row] = program.code[product]["total"]


@helper
def _precision(rules: Rules) -> float:
    """Of the products, relative to their size."""
    return 1e-13 if rules.is_law else 2e-6


@helper
def _regress(terms: Terms, ridge: float, rules: Rules, matrix: Doubles) -> None:
    """Sweep in the intercept, and each term that is finite and adds something new."""
    order = len(terms) + 2
    for index in range(len(terms)):
        terms[index]["least_pivot"] = 10 * _precision(rules) * matrix[index, index]
        matrix[index, index] += ridge * terms[index]["decay"]
    sweep(matrix, order, len(terms), 1.0)
    for index in range(len(terms)):
        terms[index]["is_kept"] = terms[index]["least_pivot"] < matrix[index, index] < 1e30
        if terms[index]["is_kept"]:
            sweep(matrix, order, index, 1.0)


@helper
def _eliminate(terms: Terms, rules: Rules, matrix: Doubles) -> int:
    """Sweep out the weakest term while it is idle or the model too large. Returns the size."""
    target = len(terms) + 1
    while True:
        size, weakest, least = 1, -1, math.inf
        for index in range(len(terms)):
            if terms[index]["is_kept"]:
                size += terms[index]["size"]
                weight = matrix[target, index]
                earned = weight * weight / -matrix[index, index] / terms[index]["size"]
                if earned < least:
                    weakest, least = index, earned
        unexplained = max(matrix[target, target], _precision(rules)) + rules.floor
        is_idle = least * rules.n_observations < _LENIENCY * rules.node_cost * unexplained
        is_too_large = size > rules.max_size or size_cost(rules, size) == math.inf
        if weakest < 0 or not (is_idle or is_too_large):
            return size
        sweep(matrix, target + 1, weakest, -1.0)
        terms[weakest]["is_kept"] = False


@helper
def _estimate(terms: Terms, ridge: float, rules: Rules, matrix: Doubles) -> float:
    """The misfit, and the prior's cost of the weights."""
    weights, prior = matrix[len(terms) + 1], 0.0
    for index in range(len(terms)):
        if terms[index]["is_kept"]:
            prior += terms[index]["decay"] * weights[index] * weights[index]
    penalised = max(weights[len(terms) + 1], _precision(rules))
    return misfit(rules, max(penalised - ridge * prior, 0.5 * penalised)) + prior


@helper
def _rewrite(tree: Nodes, terms: Terms, weights: Doubles, symbol: int, chain: Nodes) -> float:
    """Make the tree the chain of its kept terms. Returns the sum of its squared constants."""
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
