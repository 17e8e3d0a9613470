"""What a node must earn beyond BIC: to be worth reading, and to make up for the search's luck."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from skevo.formulas.formula import Formula
from skevo.losses import Loss
from skevo.tables.rows import TrainingRows

# These were chosen on the development tables.
# However significant many rows make it, a node must explain this much of the target's variance.
_GAIN_PER_NODE = 3.5e-4
# If this share of what is left of the variance is less, that is enough.
_SHARE_PER_NODE = 0.02
# With few rows the charge for luck is strict enough, so with so many only half that gain is asked.
_HALFWAY_ROWS = 3000
# A classifier's selection multiplies the cost of a curved term's nodes by this.
_CURVED_FACTOR = 3.5
# It multiplies that of the other nodes by this.
_LINEAR_FACTOR = 0.1
# Few rows cannot afford to miss a weak term, so at so many the charge for the search is only half.
_HALFWAY_LABELS = 1000


class Makeup(NamedTuple):
    """A linear term is a multiple of a feature, or of its logarithm."""

    n_linear_terms: int
    n_curved_nodes: int

    @classmethod
    def of(cls, formula: Formula) -> Self:
        match formula:
            case Formula("add" | "sub" | "neg", operands):
                return cls(*map(sum, zip(*map(cls.of, operands), strict=True)))
            case Formula("mul", (Formula("number"), term)):
                return cls.of(term)
            case Formula("variable") | Formula("log", (Formula("variable"),)):
                return cls(1, 0)
        return cls(0, formula.size if formula.variables else 0)

    def choice_cost(self, n_features: int) -> float:
        """Charge for which features are linear terms, as the extended BIC does.

        The first of many features must earn much, and the last of a few next to nothing.
        """
        count = min(self.n_linear_terms, n_features)
        return 2 * (count * math.log(max(n_features, 1)) - math.lgamma(count + 1))


@dataclass(frozen=True)
class NodeCosts:
    """The costs in a regression."""

    rows: TrainingRows
    variation: float = 1.0  # This is how much there is to explain, beside a numeric target.
    search_factor: float = 1.0  # The search multiplies every node's cost by this.
    linear_share: float = 1.0  # There, the nodes of a linear term pay this share of it.

    def reading(self, unexplained: Any) -> Any:
        """Give a node's cost in deviance for each row, where so much of the variance is left."""
        n_rows = self.rows.n_observations
        gain = _GAIN_PER_NODE * n_rows / (n_rows + _HALFWAY_ROWS) * self.variation
        return np.minimum(gain / unexplained, _SHARE_PER_NODE)

    def adjusted(
        self, formula: Formula, nodes: float, reading: float, search: float
    ) -> tuple[float, float, float]:
        """Adjust what an evolved formula pays for its nodes, for reading and for the search."""
        return nodes, reading, search


class LabelCosts(NodeCosts):
    """The costs in a classification.

    A label says so little that a curve fitted to it is often luck, while a weak linear term is
    often real. So curved terms cost more than in a regression, and linear ones less.
    """

    def adjusted(
        self, formula: Formula, nodes: float, reading: float, search: float
    ) -> tuple[float, float, float]:
        makeup, n_rows = Makeup.of(formula), self.rows.n_observations
        curved = makeup.n_curved_nodes / formula.size
        return (
            nodes * (_CURVED_FACTOR * curved + _LINEAR_FACTOR * (1 - curved)),
            reading * (_CURVED_FACTOR * curved + 1 - curved),
            search * (n_rows / (n_rows + _HALFWAY_LABELS)) + makeup.choice_cost(len(self.rows.X)),
        )


def node_costs(rows: TrainingRows, loss: Loss) -> NodeCosts:
    if not loss.is_for_labels:
        return NodeCosts(rows)
    # A rare class has less to explain than two even ones, whose deviance is log(4).
    return LabelCosts(rows, loss.null_deviance / math.log(4), search_factor=1.75, linear_share=0.5)
