"""A regression problem as the kernels see it: float32 columns, and how a tree is fitted to them."""

from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from skevo.formulas.formula import Formula, variable
from skevo.kernels.arrays import Doubles
from skevo.losses import Loss
from skevo.symbolic.constraints.limits import Limits
from skevo.symbolic.criteria.bic import Criterion
from skevo.symbolic.criteria.description_length import Prior
from skevo.trees.encoding import to_tree
from skevo.trees.flat import Nodes
from skevo.trees.program import Columns

# The columns end with these two. The target is multiplied by the root of the weight.
TARGET, ROOT_WEIGHT = -2, -1
# A loss reads each residual as it is, and kept away from 0.
UNFLOORED, FLOORED, N_RESIDUALS = 0, 1, 2


class Form(NamedTuple):
    """How a tree is read as a model."""

    is_product: bool  # If so, the target is a logarithm and the terms' weights are exponents.
    # A law's size is its description length, its simple numbers are held, its sums are in float64.
    is_law: bool
    constant_steps: int


class LossTrees(NamedTuple):
    """A `Loss` for the evaluator. Its inputs are the two residuals, and then the row values."""

    value: Nodes
    weight: Nodes  # These two are its working formulas, of the residual kept away from 0.
    share: Nodes
    row_values: Columns
    exponent: float  # This power of the mean loss is the unexplained share.
    is_least_squares: bool
    has_known_noise: bool  # If so, that share is instead the exponential of the mean, less this.
    null_deviance: float

    @classmethod
    def of(cls, loss: Loss, y: Doubles) -> Self:
        row_values = np.array(loss.row_values(y), np.float32).reshape(-1, len(y))
        flags = loss.is_least_squares, loss.has_known_noise
        return cls(*_trees(loss), row_values, 2 / loss.degree, *flags, loss.null_deviance)


@lru_cache(maxsize=8)
def _trees(loss: Loss) -> tuple[Nodes, Nodes, Nodes]:
    def flatten(formula: Formula, residual: int) -> Nodes:
        others = {index: variable(N_RESIDUALS + index - 1) for index in formula.variables}
        return to_tree(formula.substitute(others | {0: variable(residual)}))

    weight, share = loss.working_formulas
    return flatten(loss.formula, UNFLOORED), flatten(weight, FLOORED), flatten(share, FLOORED)


class Design(NamedTuple):
    columns: Columns
    form: Form
    limits: Limits
    criterion: Criterion
    loss: LossTrees
    prior: Prior

    @property
    def inputs(self) -> Columns:
        return self.columns[:TARGET]

    @property
    def target(self) -> Columns:
        return self.columns[TARGET] / self.columns[ROOT_WEIGHT]

    def with_target(self, target: Doubles, factors: Doubles) -> Self:
        """Replace the target, and multiply the weights by the factors."""
        weight = np.square(self.columns[ROOT_WEIGHT], dtype=float) * factors + 1e-300
        return self._replace(columns=to_columns(self.inputs, target, weight))

    @np.errstate(all="ignore")
    def correlations(self) -> Doubles:
        """Correlate each input with the target, but for a common factor. A constant one has 0."""
        weight = self.columns[ROOT_WEIGHT] ** 2
        centred = self.inputs - (self.inputs @ weight)[:, None]
        correlations = centred @ (self.target * weight) / np.sqrt(centred**2 @ weight)
        is_varied = self.inputs.min(axis=1) < self.inputs.max(axis=1)
        return np.where(is_varied & np.isfinite(correlations), correlations, 0.0)


@np.errstate(over="ignore")
def to_columns(inputs: Doubles, target: Doubles, weight: Doubles) -> Columns:
    """Stack the columns of a design, in which the squares of the root weights add up to 1."""
    root_weight = np.maximum(np.sqrt(weight / weight.sum()), 1e-18)
    return np.vstack([inputs, target * root_weight, root_weight], dtype=np.float32)
