"""How a tree is read as a model, and how its fit is weighed against its size."""

import math
from typing import Any, NamedTuple

import numpy as np

from skevo.kernels.jit import helper, inlined

# Below this share of the target's variance, what is left is rounding error.
EXACT = 1e-12
# About how many nodes come with each fitted constant.
NODES_PER_CONSTANT = 3
# An error of so many robust spreads of the target marks an outlier.
OUTLYING = np.float32(3)


class Rules(NamedTuple):
    """A tree is a list of terms, each with a weight. See `terms`."""

    is_product: bool  # the target is a logarithm, the terms are factors and the weights exponents
    is_law: bool  # aim at an exact fit: sums in float64, and a term may have a pole
    is_robust: bool  # absolute error, not squared
    n_observations: float
    node_cost: float
    floor: float  # gains count for little once the unexplained share is this small
    weight_decay: float  # on each term's reach
    constant_decay: float  # on the constants within terms
    max_size: int
    max_depth: int
    constant_steps: int
    doubt: float = 0.0  # the misfit that a term is taken to have gained by luck, per node


@helper
def misfit(rules: Rules, unexplained: float) -> float:
    """Twice the negative log-likelihood. A tree's score adds its priors and `size_cost`."""
    return rules.n_observations * math.log(unexplained + rules.floor)


@helper
def size_cost(rules: Rules, size: int) -> float:
    """It rises without bound as the constants approach the rows in number."""
    if not rules.node_cost:
        return 0.0
    spare_rows = rules.n_observations - (size - 1) / NODES_PER_CONSTANT - 0.5
    if spare_rows <= 0:
        return math.inf
    return rules.node_cost * size * rules.n_observations / spare_rows


@inlined
def tempered(error: Any) -> Any:
    """An absolute error, levelling off past `OUTLYING`.

    A few wild rows would otherwise make every gain on the others look too small to keep.
    """
    far = np.maximum(error, OUTLYING)
    return np.minimum(error, OUTLYING) + OUTLYING * (far - OUTLYING) / far
