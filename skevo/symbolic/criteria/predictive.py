"""The predictive criterion's charge for size. It is light, as it seeks only the best predictor."""

import math
from collections.abc import Collection

import numpy as np

from skevo.formulas.formula import Formula
from skevo.formulas.terms import unguarded
from skevo.symbolic.criteria.bic import ROUNDING_SHARE, Criterion, bic_node_cost, size_cost
from skevo.symbolic.criteria.node_costs import node_costs
from skevo.symbolic.settings import TreeSettings
from skevo.tables.rows import TrainingRows

# The search tries so many formulas that the first few nodes explain some of any noise. They are
# charged this much deviance times the logarithm of the size, as chosen on the development tables.
_SEARCH_COST = 9.0


def predictive_costs(
    errors: dict[Formula, float],
    rows: TrainingRows,
    settings: TreeSettings,
    given: Collection[Formula],
) -> dict[Formula, float]:
    """Charge each formula for its size. The `given` ones are the user's, so owe nothing to luck."""
    n_rows, parsimony = rows.n_observations, settings.parsimony
    criterion = Criterion(n_rows, parsimony * bic_node_cost(rows), ROUNDING_SHARE)
    sizes = {formula: formula.size for formula in errors}
    least = np.ones(max(sizes.values()) + 1)
    np.minimum.at(least, list(sizes.values()), list(errors.values()))
    left = np.append(1.0, np.minimum.accumulate(least)[:-1]) + ROUNDING_SHARE
    prices = node_costs(rows, settings.loss)
    reading = n_rows * np.cumsum(prices.reading(left))
    costs = {}
    for formula, size in sizes.items():
        nodes, read, search = size_cost(criterion, size), reading[size], 0.0
        if unguarded(formula) not in given:
            search = _SEARCH_COST * math.log(size)
            nodes, read, search = prices.adjusted(formula, nodes, read, search)
        costs[formula] = nodes + parsimony * (read + search)
    return costs
