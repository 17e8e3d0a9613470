"""The close look at a promising child: Levenberg-Marquardt on all its weights and constants."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.arrays import Doubles
from skevo.kernels.jit import helper, kernel
from skevo.kernels.least_squares import factorise, solve
from skevo.symbolic.facts import derive_facts
from skevo.symbolic.jacobian import Plan, make_plan, measure_fit
from skevo.symbolic.rules import Rules, misfit, size_cost
from skevo.symbolic.terms import (
    Terms,
    Workspace,
    begin,
    describe,
    emit_column,
    next_joint,
)
from skevo.trees.flat import Indices, Nodes
from skevo.trees.program import Columns, Program, emit_subtree

OUTCOME = np.dtype(
    [
        ("score", np.float64),
        ("unexplained", np.float64),  # mean squared error, or the square of mean absolute error
        ("size", np.int64),
        ("swing", np.float64),  # how far it might range, in spreads of the target; NaN at a pole
    ],
    align=True,
)

# A step that gains less than this much score is the last.
_NEGLIGIBLE_GAIN = 0.3
# A weight's prior cost grows only slowly past this, so that strong effects are not shrunk.
_HEAVY_TAIL = 20.0
# Keeps out nodes that would not show in the formula, such as the sine of a constant.
_HIDDEN_NODE_COST = 0.03
_FEWEST_ROBUST_STEPS = 3
_LINEAR_SIZE = 5  # of a term that is an input or its logarithm


class Descent(NamedTuple):
    """The tree holds the best values so far, and the plan those on trial."""

    places: Indices  # by parameter: where it stands in the tree
    decay: Doubles  # the prior's cost of each parameter's square
    products: Doubles  # of the Jacobian's columns and the residual, at the best values
    factor: Doubles

    @classmethod
    def of(cls, space: Workspace) -> Self:
        order, square = len(space.matrix), space.matrix
        places, decay = np.zeros(order, np.int64), np.zeros(order)
        return cls(places, decay, square.copy(), square.copy())


@kernel
def refine(
    trees: Nodes,
    rows: Indices,
    rules: Rules,
    columns: Columns,
    bar: float,
    memory: tuple[Workspace, Plan, Descent],
    outcomes: NDArray[Any],
) -> None:
    """Improve fitted chains in place. One that will clearly not score under `bar` stops early."""
    space, plan, descent = memory
    for index in range(len(rows)):
        tree, best = trees[rows[index]], outcomes[index]
        terms = space.terms[0, : _compile(tree, space.terms[0], rules, columns, space.program)]
        count = make_plan(terms, space.program, plan)
        places = descent.places[:count]
        _read_parameters(tree, terms, space.program.code, plan, places)
        n_free = count if rules.constant_steps else len(terms) + 1
        n_steps, damping = _count_steps(count > len(terms) + 1, rules), 1e-3
        best["score"], best["unexplained"] = math.inf, 1.0
        for step in range(n_steps + 1):
            cost, swing, best["size"] = _load_trial(
                terms, rules, space, plan, descent.decay[:count]
            )
            unexplained, order = math.inf, count + 1 if step < n_steps else 0
            if rules.is_law or swing < math.inf:
                expected = min(best["unexplained"], 1.0)
                unexplained = measure_fit(terms, order, expected, rules, columns, space, plan)
            score = misfit(rules, unexplained) + cost + _HIDDEN_NODE_COST * tree[0]["size"]
            gain = best["score"] - score
            if gain > 0:
                best["score"], best["unexplained"], best["swing"] = score, unexplained, swing
                _accept(tree, places, plan.values, space.matrix, descent.products)
                if gain < _NEGLIGIBLE_GAIN or gain * (n_steps - step) < score - bar:
                    break
            damping = 0.2 * damping if gain > 0 else max(30 * damping, 1e-2)
            ridge = (best["unexplained"] + rules.floor) / rules.n_observations
            is_over = step == n_steps or best["score"] == math.inf
            if is_over or not _propose(tree, plan.values[:n_free], count, ridge, damping, descent):
                break


@helper
def _count_steps(has_constants: bool, rules: Rules) -> int:
    if rules.is_robust:
        return max(rules.constant_steps, _FEWEST_ROBUST_STEPS)
    if has_constants and rules.constant_steps:
        return rules.constant_steps
    return 0 if rules.is_law else 1  # screening has solved the weights, but for their prior


@helper
def _compile(tree: Nodes, terms: Terms, rules: Rules, columns: Columns, program: Program) -> int:
    """Make a chain's program, and return its number of terms."""
    begin(program, columns)
    count = joint = 0
    while tree[joint]["size"] > 1:
        term = terms[count]
        term["root"], term["value"] = joint + 1, emit_subtree(program, tree, joint + 1, True)
        emit_column(term, rules, program)
        joint, count = next_joint(tree, joint), count + 1
    return count


@helper
def _read_parameters(
    tree: Nodes, terms: Terms, code: NDArray[Any], plan: Plan, places: Indices
) -> None:
    """Find the parameters in the tree, and put its own values on trial."""
    for parameter in range(len(places)):
        if parameter > len(terms):
            place = code[plan.constants[parameter]]["left"]
        else:
            place = terms[parameter - 1]["root"] if parameter else tree[0]["size"] - 1
        places[parameter], plan.values[parameter] = place, tree[place]["value"]


@helper
def _load_trial(
    terms: Terms, rules: Rules, space: Workspace, plan: Plan, decay: Doubles
) -> tuple[float, float, int]:
    """Put the trial's constants in the program. Returns its costs, its swing and its size."""
    cost, swing, size = 0.0, 0.0, 1
    for parameter in range(len(terms) + 1, len(decay)):
        value = space.program.code[plan.constants[parameter]]["value"] = plan.values[parameter]
        decay[parameter] = rules.constant_decay
        cost += rules.constant_decay * value * value
    derive_facts(space.program, space.facts, 0)
    for index in range(len(terms)):
        term, weight = terms[index], plan.values[index + 1]
        describe(term, rules, space.program.code, space.facts.of_code)
        softening = 1 + term["decay"] * weight * weight / _HEAVY_TAIL
        decay[index + 1] = term["decay"] / softening
        cost += _HEAVY_TAIL * math.log(softening)
        if rules.doubt and term["size"] > _LINEAR_SIZE:
            square = weight * weight + 1e-30
            decay[index + 1] += rules.doubt * term["size"] / square
            cost += rules.doubt * term["size"] * math.log(square)
        swing += term["reach"] * abs(weight)
        size += term["size"]
    return cost + size_cost(rules, size), swing, size


@helper
def _accept(tree: Nodes, places: Indices, values: Doubles, found: Doubles, kept: Doubles) -> None:
    """Keep the trial's values, and the products found there."""
    for parameter in range(len(places)):
        tree[places[parameter]]["value"] = values[parameter]
    for row in range(len(places) + 1):
        for column in range(row + 1):
            kept[row, column] = found[row, column]


@helper
def _propose(
    tree: Nodes, free: Doubles, count: int, ridge: float, damping: float, descent: Descent
) -> bool:
    """Set the free values to a damped Gauss-Newton step from the tree's, if there is one."""
    products, factor = descent.products, descent.factor
    while damping < 1e6:
        for row in range(len(free)):
            for column in range(row):
                factor[row, column] = products[row, column]
            decay = ridge * descent.decay[row]
            factor[row, row] = (products[row, row] + decay) * (1 + damping) + 1e-12
            free[row] = products[count, row] - decay * tree[descent.places[row]]["value"]
        if factorise(factor, len(free)):
            solve(factor, free, len(free))
            for row in range(len(free)):
                free[row] += tree[descent.places[row]]["value"]
            return True
        damping = 100 * damping + 1e-6
    return False
