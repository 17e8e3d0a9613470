"""The description length of a chain, term by term, which is a law's size during the search."""

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.kernels.jit import helper
from skevo.symbolic.criteria.description_length import (
    OPERATOR,
    Prior,
    degree_of,
    exponent_cost,
    is_simple,
    number_cost,
    number_degree,
)
from skevo.symbolic.fitting.design import Design
from skevo.symbolic.fitting.terms import next_joint
from skevo.trees.flat import Nodes
from skevo.trees.symbols import ARITY, CONSTANT, EXP, FIRST_INPUT, MUL, POW


@helper
def chain_length(chain: Nodes, design: Design, degrees: Doubles) -> int:
    length, joint = 1, 0
    while chain[joint]["size"] > 1:
        length += term_length(chain, joint + 1, chain[joint + 1]["value"], design, degrees)
        joint = next_joint(chain, joint)
    has_intercept = not design.form.is_product and chain[joint]["value"] != 0
    return length + has_intercept * round(OPERATOR + design.prior.of_symbols[CONSTANT])


@helper
def term_length(tree: Nodes, root: int, weight: float, design: Design, degrees: Doubles) -> int:
    """Measure a term with its weight. A root of -1 stands for an input."""
    prior, is_product = design.prior, design.form.is_product
    is_exponential = root >= 0 and tree[root]["symbol"] == EXP
    if not is_product:
        length = 2 * OPERATOR + prior.of_symbols[CONSTANT]
    elif weight == 0:
        return 0
    else:
        length = OPERATOR + (
            number_cost(prior, weight) if is_exponential else exponent_cost(prior, weight)
        )
    if root < 0:
        return round(length + prior.of_symbols[FIRST_INPUT])
    # A fitted power of an exponential gives its argument any degree.
    first = root + (is_product and is_exponential and not is_simple(weight))
    for position in range(root + tree[root]["size"] - 1, first - 1, -1):
        length += _node_length(tree, position, prior, degrees)
    return round(length + (first - root) * prior.of_symbols[EXP])


@helper
def _node_length(tree: Nodes, position: int, prior: Prior, degrees: Doubles) -> float:
    """Measure a node whose operands' degrees are known, and note its own."""
    symbol, value = tree[position]["symbol"], tree[position]["value"]
    if symbol == CONSTANT:
        degrees[position] = number_degree(value)
        return number_cost(prior, value)
    if symbol >= FIRST_INPUT:
        degrees[position] = prior.degrees[symbol - FIRST_INPUT]
        return prior.of_symbols[FIRST_INPUT]
    left = position + 1
    right = next_joint(tree, position) if ARITY[symbol] == 2 else left
    exponent = tree[right]["value"] if tree[right]["symbol"] == CONSTANT else np.nan
    degrees[position], coincidence = degree_of(symbol, degrees[left], degrees[right], exponent)
    if symbol == MUL and tree[left]["symbol"] == CONSTANT and abs(tree[left]["value"]) == 1:
        return -number_cost(prior, 1.0)  # A factor of 1 or -1 is not written.
    if symbol == POW and tree[right]["symbol"] == CONSTANT:
        return exponent_cost(prior, exponent) - number_cost(prior, exponent)
    return prior.of_symbols[symbol] + coincidence
