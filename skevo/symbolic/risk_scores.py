"""What a classifier's formula pays for its terms.

A label says so little that a curve fitted to it is often luck, while a weak linear term is often
real. So curved terms cost more than in a regression, and linear ones less.
"""

import math
from typing import NamedTuple, Self

from skevo.formulas.formula import Formula
from skevo.tables.rows import TrainingRows

# These were chosen on the development tables.
# The selection multiplies the cost of a curved term's nodes by the first factor, and that of the
# other nodes by the second.
_CURVED_FACTOR, _LINEAR_FACTOR = 3.5, 0.1
# Few rows cannot afford to miss a weak term, so at so many the charge for the search is only half.
_HALFWAY_LABELS = 1000
# The search multiplies every node's cost by this, of which a linear term pays the share after it.
SEARCH_FACTOR, SEARCH_LINEAR_SHARE = 1.75, 0.5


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


def adjusted_costs(
    formula: Formula, rows: TrainingRows, nodes: float, reading: float, search: float
) -> tuple[float, float, float]:
    """Turn what a regression charges for nodes, reading and search into what a classifier does."""
    makeup, n_rows = Makeup.of(formula), rows.n_observations
    curved = makeup.n_curved_nodes / formula.size
    return (
        nodes * (_CURVED_FACTOR * curved + _LINEAR_FACTOR * (1 - curved)),
        reading * (_CURVED_FACTOR * curved + 1 - curved),
        search * (n_rows / (n_rows + _HALFWAY_LABELS)) + makeup.choice_cost(len(rows.X)),
    )
