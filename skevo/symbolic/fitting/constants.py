"""The close look at a promising child: Levenberg-Marquardt on all its weights and constants."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.arrays import Doubles
from skevo.kernels.jit import helper, kernel
from skevo.kernels.least_squares import factorise, solve
from skevo.symbolic.constraints import allows
from skevo.symbolic.fitting.criterion import misfit, size_cost
from skevo.symbolic.fitting.design import Design
from skevo.symbolic.fitting.jacobian import Jacobian, assign_registers, measure_fit
from skevo.symbolic.fitting.reweighting import compile_loss
from skevo.symbolic.fitting.terms import Terms, begin, describe, emit_column, next_joint
from skevo.trees.attributes import derive_attributes
from skevo.trees.flat import Indices, Nodes
from skevo.trees.program import Program, emit_subtree

OUTCOME = np.dtype(
    [
        ("score", np.float64),
        ("unexplained", np.float64),
        ("size", np.int64),
        ("width", np.float64),  # It bounds the range, in spreads of the target, or is NaN.
    ],
    align=True,
)

# These were chosen on the development tables.
# A step that gains less than this much score is the last.
_NEGLIGIBLE_GAIN = 0.3
# A weight's prior cost grows only slowly past this, so that strong effects are not shrunk.
_HEAVY_TAIL = 20.0
# This cost keeps out nodes that would not show in the formula, such as the sine of a constant.
_HIDDEN_NODE_COST = 0.03
# The damping starts at the first value, and is multiplied after a success or after a failure.
_FIRST_DAMPING, _AFTER_SUCCESS, _AFTER_FAILURE = 1e-3, 0.2, 30.0
_LEAST_AFTER_FAILURE, _MOST_DAMPING = 1e-2, 1e6

# Screening solves only least squares, so any other loss needs at least so many steps.
_FEWEST_REWEIGHTED_STEPS = 3
# A term of up to this size is an input or its logarithm, which was not found by luck.
_LINEAR_SIZE = 5


class Optimiser(NamedTuple):
    """One thread's memory. The tree holds the best values so far, and the Jacobian a trial's."""

    jacobian: Jacobian
    places: Indices  # Each parameter stands here in the tree.
    decay: Doubles  # This is the prior's cost of each parameter's square.
    products: Doubles  # These are the Jacobian's products at the best values.
    factor: Doubles

    @classmethod
    def of(cls, jacobian: Jacobian) -> Self:
        square = jacobian.scratch.matrix
        places, decay = np.zeros(len(square), np.int64), np.zeros(len(square))
        return cls(jacobian, places, decay, square.copy(), square.copy())


@kernel
def fit_constants(
    trees: Nodes, rows: Indices, design: Design, bar: float, memory: Optimiser, out: NDArray[Any]
) -> None:
    """Improve fitted chains in place. One that will clearly not score under `bar` stops early."""
    jacobian, criterion = memory.jacobian, design.criterion
    scratch = jacobian.scratch
    compile_loss(design.loss, jacobian.loss)
    for index in range(len(rows)):
        tree, best = trees[rows[index]], out[index]
        terms = scratch.terms[0, : _compile(tree, scratch.terms[0], design, scratch.program)]
        count = assign_registers(terms, jacobian)
        places = memory.places[:count]
        _read_parameters(tree, terms, jacobian, places)
        free = jacobian.values[: count if design.form.constant_steps else len(terms) + 1]
        n_steps, damping = _count_steps(count > len(terms) + 1, design), _FIRST_DAMPING
        best["score"], best["unexplained"] = math.inf, 1.0
        for step in range(n_steps + 1):
            cost, width, best["size"] = _load_trial(terms, design, jacobian, memory.decay[:count])
            unexplained, order = math.inf, count + 1 if step < n_steps else 0
            if allows(design.limits, 1, 1, width):
                noise = min(best["unexplained"], 1.0)
                unexplained = measure_fit(terms, order, noise, design, jacobian)
            score = misfit(criterion, unexplained) + cost + _HIDDEN_NODE_COST * tree[0]["size"]
            gain = best["score"] - score
            if gain > 0:
                best["score"], best["unexplained"], best["width"] = score, unexplained, width
                _accept(tree, places, jacobian.values, scratch.matrix, memory.products)
                if gain < _NEGLIGIBLE_GAIN or gain * (n_steps - step) < score - bar:
                    break
                damping *= _AFTER_SUCCESS
            else:
                damping = max(_AFTER_FAILURE * damping, _LEAST_AFTER_FAILURE)
            ridge = (best["unexplained"] + criterion.floor) / criterion.n_observations
            is_over = step == n_steps or best["score"] == math.inf
            if is_over or not _propose(tree, free, count, ridge, damping, memory):
                break


@helper
def _count_steps(has_constants: bool, design: Design) -> int:
    n_steps = design.form.constant_steps
    if not design.loss.is_least_squares:
        return max(n_steps, _FEWEST_REWEIGHTED_STEPS)
    if has_constants and n_steps:
        return n_steps
    return 1 if design.criterion.weight_decay else 0  # Screening has left out only their prior.


@helper
def _compile(tree: Nodes, terms: Terms, design: Design, program: Program) -> int:
    """Make a chain's program, and count its terms."""
    begin(program, design.columns)
    count = joint = 0
    while tree[joint]["size"] > 1:
        term = terms[count]
        term["root"], term["value"] = joint + 1, emit_subtree(program, tree, joint + 1, True)
        emit_column(term, design.form.is_product, program)
        joint, count = next_joint(tree, joint), count + 1
    return count


@helper
def _read_parameters(tree: Nodes, terms: Terms, jacobian: Jacobian, places: Indices) -> None:
    """Find the parameters in the tree, and put its own values on trial."""
    for parameter in range(len(places)):
        if parameter > len(terms):
            place = jacobian.scratch.program.code[jacobian.constants[parameter]]["left"]
        else:
            place = terms[parameter - 1]["root"] if parameter else tree[0]["size"] - 1
        places[parameter], jacobian.values[parameter] = place, tree[place]["value"]


@helper
def _load_trial(
    terms: Terms, design: Design, jacobian: Jacobian, decay: Doubles
) -> tuple[float, float, int]:
    """Put the trial's constants in the program, and give its costs, its width and its size."""
    scratch, criterion, values = jacobian.scratch, design.criterion, jacobian.values
    cost, width, size = 0.0, 0.0, 1
    for parameter in range(len(terms) + 1, len(decay)):
        value = scratch.program.code[jacobian.constants[parameter]]["value"] = values[parameter]
        decay[parameter] = criterion.constant_decay
        cost += criterion.constant_decay * value * value
    derive_attributes(scratch.program, scratch.attributes, 0)
    for index in range(len(terms)):
        term, weight = terms[index], values[index + 1]
        describe(term, design, scratch)
        softening = 1 + term["decay"] * weight * weight / _HEAVY_TAIL
        decay[index + 1] = term["decay"] / softening
        cost += _HEAVY_TAIL * math.log(softening)
        if criterion.luck_per_node and term["size"] > _LINEAR_SIZE:
            square, luck = weight * weight + 1e-30, criterion.luck_per_node * term["size"]
            decay[index + 1] += luck / square
            cost += luck * math.log(square)
        width += term["width"] * abs(weight)
        size += term["size"]
    return cost + size_cost(criterion, size), width, size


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
    tree: Nodes, free: Doubles, count: int, ridge: float, damping: float, memory: Optimiser
) -> bool:
    """Set the free values to a damped Gauss-Newton step from the tree's, if there is one."""
    products, factor = memory.products, memory.factor
    while damping < _MOST_DAMPING:
        for row in range(len(free)):
            for column in range(row):
                factor[row, column] = products[row, column]
            decay = ridge * memory.decay[row]
            factor[row, row] = (products[row, row] + decay) * (1 + damping) + 1e-12
            free[row] = products[count, row] - decay * tree[memory.places[row]]["value"]
        if factorise(factor, len(free)):
            solve(factor, free, len(free))
            for row in range(len(free)):
                free[row] += tree[memory.places[row]]["value"]
            return True
        damping = 100 * damping + 1e-6
    return False
