"""How the search weighs a tree's fit against its size: a criterion like BIC, with priors."""

import math
from typing import NamedTuple

from skevo.kernels.jit import helper
from skevo.tables.rows import TrainingRows

# About so many nodes come with each fitted constant.
NODES_PER_CONSTANT = 3.0
# A node costs this share of what a parameter costs under BIC, here log(rows * features). The value
# was chosen on the development tables.
_NODE_SHARE_OF_BIC = 0.09
# A term of up to this size is an input or its logarithm, which was not found by luck.
LINEAR_SIZE = 5
# Below this share of the target's variance, what is left is float64's rounding error.
ROUNDING_SHARE = 1e-22


class Criterion(NamedTuple):
    """A tree's score is its `misfit`, its `size_cost`, and the costs of these priors."""

    n_observations: float
    node_cost: float
    floor: float  # Gains count for little once the unexplained share is this small.
    size_per_constant: float = NODES_PER_CONSTANT
    weight_decay: float = 0.0  # It is the cost of a term's squared range.
    constant_decay: float = 0.0  # It is the cost of the square of a constant within a term.
    luck_per_node: float = 0.0  # A term's weight is shrunk as if chance gave it this much gain.
    linear_share: float = 1.0  # The nodes of a linear term pay this share of their cost.


def bic_node_cost(rows: TrainingRows) -> float:
    return _NODE_SHARE_OF_BIC * math.log(max(rows.n_observations, 3.0) * max(len(rows.X), 1))


@helper
def misfit(criterion: Criterion, unexplained: float) -> float:
    """Give twice the negative log-likelihood, but for a constant."""
    return criterion.n_observations * math.log(unexplained + criterion.floor)


@helper
def size_cost(criterion: Criterion, size: int) -> float:
    """Charge for size, without bound as the constants approach the rows in number, like AICc."""
    if not criterion.node_cost:
        return 0.0
    spare_rows = criterion.n_observations - (size - 1) / criterion.size_per_constant - 0.5
    if spare_rows <= 0:
        return math.inf
    return criterion.node_cost * size * criterion.n_observations / spare_rows


@helper
def charged_nodes(criterion: Criterion, term_size: int) -> float:
    return term_size * criterion.linear_share if term_size <= LINEAR_SIZE else float(term_size)


@helper
def rebate(criterion: Criterion, term_size: int) -> float:
    """Give the part of `size_cost` that a term does not pay."""
    return criterion.node_cost * (term_size - charged_nodes(criterion, term_size))
