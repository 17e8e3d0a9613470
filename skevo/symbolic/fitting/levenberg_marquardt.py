"""The close look at a promising child: Levenberg-Marquardt on all its weights and constants."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.arrays import Doubles
from skevo.kernels.jit import helper, kernel
from skevo.kernels.least_squares import factorise, solve
from skevo.symbolic.constraints.limits import allows
from skevo.symbolic.criteria.bic import LINEAR_SIZE, misfit, rebate, size_cost
from skevo.symbolic.fitting.design import Design
from skevo.symbolic.fitting.jacobian import Jacobian, assign_registers, measure_fit
from skevo.symbolic.fitting.lengths import chain_length
from skevo.symbolic.fitting.parameters import (
    HELD,
    INNER,
    Parameters,
    read_parameters,
    round_parameters,
)
from skevo.symbolic.fitting.reweighting import compile_loss
from skevo.symbolic.fitting.terms import Terms, begin, describe, emit_term, next_joint
from skevo.trees.attributes import derive_attributes
from skevo.trees.flat import Indices, Nodes, copy_nodes
from skevo.trees.program import Program

OUTCOME = np.dtype(
    [("score", np.float64), ("unexplained", np.float64), ("size", np.int64)], align=True
)

# These were chosen on the development tables and laws.
# A step that gains less than this much score is the last.
_NEGLIGIBLE_GAIN = 0.3
# A weight's prior cost grows only slowly past this, so that strong effects are not shrunk.
_HEAVY_TAIL = 20.0
# This cost keeps out nodes that would not show in the formula, such as the sine of a constant.
_HIDDEN_NODE_COST = 0.03
# The damping starts at the first value, and is multiplied after a success or after a failure.
_FIRST_DAMPING, _AFTER_SUCCESS, _AFTER_FAILURE = 1e-3, 0.2, 30.0
_LEAST_AFTER_FAILURE, _MOST_DAMPING = 1e-2, 1e6
# Under variable projection, the linear parameters get only this share of the damping.
_LINEAR_DAMPING = 1e-3
# A law's numbers are rounded if its score is within this of its bar.
_ROUNDING_REACH = 60.0

# Screening solves only least squares, so any other loss needs at least so many steps.
_FEWEST_REWEIGHTED_STEPS = 3


class Optimiser(NamedTuple):
    """One thread's memory. The tree holds the best values so far, and the Jacobian a trial's."""

    jacobian: Jacobian
    parameters: Parameters
    rounded: NDArray[Any]  # It holds the outcome of a tree with rounded numbers.

    @classmethod
    def of(cls, jacobian: Jacobian) -> Self:
        return cls(
            jacobian, Parameters.with_room(len(jacobian.scratch.matrix)), np.zeros(1, OUTCOME)
        )


@kernel
def fit_constants(
    trees: Nodes, rows: Indices, design: Design, bars: Doubles, memory: Optimiser, out: NDArray[Any]
) -> None:
    """Improve fitted chains in place. One that will clearly not score under its bar stops early."""
    jacobian, copy, rounded = memory.jacobian, memory.jacobian.scratch.spare, memory.rounded[0]
    compile_loss(design.loss, jacobian.loss)
    for index in range(len(rows)):
        tree, best = trees[rows[index]], out[index]
        values = jacobian.values[: _descend(tree, design, bars[index], memory, best)]
        if design.form.is_law and best["score"] < bars[index] + _ROUNDING_REACH:
            copy_nodes(copy, 0, tree, 0, tree[0]["size"])
            if round_parameters(copy, values, _noise(best, design), design, memory.parameters):
                _descend(copy, design, best["score"], memory, rounded)
                if rounded["score"] < best["score"]:
                    copy_nodes(tree, 0, copy, 0, tree[0]["size"])
                    out[index] = rounded


@helper
def _noise(outcome: Any, design: Design) -> float:
    """Give the error that makes one unit of deviance."""
    return (outcome["unexplained"] + design.criterion.floor) / design.criterion.n_observations


@helper
def _descend(tree: Nodes, design: Design, bar: float, memory: Optimiser, best: Any) -> int:
    """Take the steps for one chain, fill in its outcome, and count its parameters."""
    jacobian, parameters, scratch = memory.jacobian, memory.parameters, memory.jacobian.scratch
    terms = scratch.terms[0, : _compile(tree, scratch.terms[0], design, scratch.program)]
    count, is_law = assign_registers(terms, jacobian), design.form.is_law
    has_constants = read_parameters(tree, terms, count, design, jacobian, parameters)
    n_steps = _count_steps(has_constants, design)
    projects = is_law and design.loss.is_least_squares
    best["score"], best["unexplained"], damping = math.inf, 1.0, _FIRST_DAMPING
    best["size"] = chain_length(tree, design, scratch.degrees) if is_law else 0
    for step in range(n_steps + 1):
        for index in range(len(terms) + 1, count):
            scratch.program.code[jacobian.constants[index]]["value"] = jacobian.values[index]
        cost = 0.0
        if not is_law:
            cost = _prior_cost(terms, design, jacobian, parameters.decay[:count], best)
        cost += size_cost(design.criterion, best["size"]) + _HIDDEN_NODE_COST * tree[0]["size"]
        order = count + 1 if step < n_steps or is_law else 0  # A last step needs no slopes.
        unexplained = math.inf
        if cost < math.inf:
            unexplained = measure_fit(terms, order, min(best["unexplained"], 1.0), design, jacobian)
        score, trial = misfit(design.criterion, unexplained) + cost, jacobian.values[:count]
        gain = best["score"] - score
        if gain > 0:
            best["score"], best["unexplained"] = score, unexplained
            _accept(tree, trial, scratch.matrix, parameters)
            if gain < _NEGLIGIBLE_GAIN or gain * (n_steps - step) < score - bar:
                break
            damping *= _AFTER_SUCCESS
        elif projects and _project(trial, scratch.matrix, parameters) < best["unexplained"]:
            continue
        else:
            damping = max(_AFTER_FAILURE * damping, _LEAST_AFTER_FAILURE)
        is_over = step == n_steps or best["score"] == math.inf
        if is_over or not _propose(
            tree, trial, _noise(best, design), damping, projects, parameters
        ):
            break
    return count


@helper
def _count_steps(has_constants: bool, design: Design) -> int:
    n_steps = design.form.constant_steps
    if not design.loss.is_least_squares:
        return max(n_steps, _FEWEST_REWEIGHTED_STEPS)
    if has_constants:
        return n_steps
    return 0 if design.form.is_law else 1  # Screening has left out only the weights' prior.


@helper
def _compile(tree: Nodes, terms: Terms, design: Design, program: Program) -> int:
    """Make a chain's program, and count its terms."""
    begin(program, design.columns)
    count = joint = 0
    while tree[joint]["size"] > 1:
        terms[count]["root"] = joint + 1
        emit_term(terms[count], tree, design.form.is_product, True, program)
        joint, count = next_joint(tree, joint), count + 1
    return count


@helper
def _prior_cost(
    terms: Terms, design: Design, jacobian: Jacobian, decay: Doubles, best: Any
) -> float:
    """Give the priors' cost of the trial, which is infinite if it is not allowed. Note its size."""
    criterion, values, cost, width = design.criterion, jacobian.values, 0.0, 0.0
    for index in range(len(terms) + 1, len(decay)):
        decay[index] = criterion.constant_decay
        cost += criterion.constant_decay * values[index] * values[index]
    derive_attributes(jacobian.scratch.program, jacobian.scratch.attributes, 0)
    best["size"] = 1
    for index in range(len(terms)):
        term, weight = terms[index], values[index + 1]
        describe(term, design, jacobian.scratch)
        softening = 1 + term["decay"] * weight * weight / _HEAVY_TAIL
        decay[index + 1] = term["decay"] / softening
        cost += _HEAVY_TAIL * math.log(softening) - rebate(criterion, term["size"])
        if criterion.luck_per_node and term["size"] > LINEAR_SIZE:
            square, luck = weight * weight + 1e-30, criterion.luck_per_node * term["size"]
            decay[index + 1] += luck / square
            cost += luck * math.log(square)
        width += term["width"] * abs(weight) if weight * term["trend"] >= 0 else math.nan
        best["size"] += term["size"]
    return cost if allows(design.limits, 1, 1, width) else math.inf


@helper
def _accept(tree: Nodes, values: Doubles, products: Doubles, parameters: Parameters) -> None:
    """Keep the trial's values, and the products found there."""
    for index in range(len(values)):
        tree[parameters.places[index]]["value"] = values[index]
    for row in range(len(values) + 1):
        for column in range(row + 1):
            parameters.products[row, column] = products[row, column]


@helper
def _propose(
    tree: Nodes,
    trial: Doubles,
    noise: float,
    damping: float,
    projects: bool,
    parameters: Parameters,
) -> bool:
    """Set the trial to a damped Gauss-Newton step from the tree's values, if there is one."""
    places, kinds, decay, products, factor = parameters
    while damping < _MOST_DAMPING:
        for row in range(len(trial)):
            for column in range(row + 1):
                is_free = kinds[row] != HELD and kinds[column] != HELD
                factor[row, column] = products[row, column] if is_free else 0.0
            ridge = noise * decay[row]
            own = damping * (_LINEAR_DAMPING if projects and kinds[row] != INNER else 1.0)
            factor[row, row] = (factor[row, row] + ridge) * (1 + own) + 1e-30
            slope = products[len(trial), row] - ridge * tree[places[row]]["value"]
            trial[row] = 0.0 if kinds[row] == HELD else slope
        if factorise(factor, len(trial)):
            solve(factor, trial, len(trial))
            for row in range(len(trial)):
                trial[row] += tree[places[row]]["value"]
            return True
        damping = 100 * damping + 1e-6
    return False


@helper
def _project(trial: Doubles, products: Doubles, parameters: Parameters) -> float:
    """Solve anew for a trial's linear parameters, and give the error that this should leave.

    This is variable projection. It saves a step that was good for the inner constants, and failed
    only since the weights did not follow exactly.
    """
    kinds, factor, count = parameters.kinds, parameters.spare, len(trial)
    shifts = factor[count]
    for row in range(count):
        is_linear = kinds[row] != HELD and kinds[row] != INNER
        for column in range(row + 1):
            is_free = is_linear and kinds[column] != HELD and kinds[column] != INNER
            factor[row, column] = products[row, column] if is_free else 0.0
        factor[row, row] = factor[row, row] * (1 + 1e-7) + 1e-30
        shifts[row] = products[count, row] if is_linear else 0.0
    if not factorise(factor, count):
        return math.inf
    solve(factor, shifts, count)
    left = products[count, count]
    for row in range(count):
        trial[row] += shifts[row]
        left -= shifts[row] * products[count, row]
    # Without a clear gain, rounding error could keep a failed step alive.
    return left if left < 0.9 * products[count, count] else math.inf
