"""The close look at a promising child: fit all its weights and constants, and score it truly.

The method is Levenberg-Marquardt, with the Jacobian by reverse-mode differentiation.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.jit import helper, kernel, summing
from skevo.kernels.least_squares import Doubles, dot, factorise, solve
from skevo.symbolic.facts import derive_facts
from skevo.symbolic.rules import OUTLYING, Rules, misfit, size_cost, tempered
from skevo.symbolic.terms import Terms, Workspace, decay_of, emit_term, reach_of
from skevo.trees.flat import Indices, Nodes
from skevo.trees.functions import ADD, CONSTANT, chain_rule
from skevo.trees.program import BLOCK, Columns, clear, emit_input, run_block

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


class Descent(NamedTuple):
    """Parameters are ordered: the intercept, the terms' weights, the constants."""

    accepted: Doubles
    trial: Doubles
    decay: Doubles  # the prior's cost of each parameter's square
    products: Doubles  # of the Jacobian's columns and the residual, at `accepted`
    factor: Doubles
    registers: Indices  # that hold those columns
    slope_register: Indices  # by instruction: where the slope by it stands, or -1 if none is needed
    constants: Indices  # their instructions

    @classmethod
    def of(cls, space: Workspace) -> Self:
        order, n_instructions = len(space.matrix), len(space.program.code)
        return cls(
            *np.zeros((3, order)),
            *np.zeros((2, order, order)),
            *np.zeros((3, max(order, n_instructions)), np.int64),
        )


@kernel
def refine(
    trees: Nodes,
    rows: Indices,
    rules: Rules,
    columns: Columns,
    bar: float,
    memory: tuple[Workspace, Descent],
    outcomes: NDArray[Any],
) -> None:
    """Improve fitted chains in place. One that will clearly not score under `bar` stops early."""
    space, descent = memory
    for index in range(len(rows)):
        tree, outcome = trees[rows[index]], outcomes[index]
        terms = space.terms[0, : _load(tree, rules, columns, space, descent)]
        n_parameters = _list_parameters(tree, terms, space, descent)
        outcome["size"] = 1
        for term in terms:
            outcome["size"] += term["size"]
        cost = size_cost(rules, outcome["size"]) + _HIDDEN_NODE_COST * tree[0]["size"]
        fit = terms, n_parameters, bar - cost
        _descend(fit, rules, columns, space, descent, outcome)
        outcome["score"] += cost

        tree[tree[0]["size"] - 1]["value"] = descent.accepted[0]
        for parameter in range(1, n_parameters):
            if parameter <= len(terms):
                position = terms[parameter - 1]["root"]
            else:
                position = space.program.code[descent.constants[parameter]]["left"]
            tree[position]["value"] = descent.accepted[parameter]


@helper
def _load(tree: Nodes, rules: Rules, columns: Columns, space: Workspace, descent: Descent) -> int:
    """Compile a chain, and return its number of terms."""
    clear(space.program)
    emit_input(space.program, len(columns) - 1)  # instruction 0: the intercept's column
    emit_input(space.program, len(columns) - 2)  # instruction 1: the target, then the residual
    derive_facts(space.program, space.facts, 0)
    count = joint = 0
    while tree[joint]["size"] > 1:
        term = space.terms[0, count]
        term["root"] = joint + 1
        emit_term(term, tree, rules, columns, space, True)
        joint += 1 + tree[joint + 1]["size"]
        count += 1
    return count


@helper
def _list_parameters(tree: Nodes, terms: Terms, space: Workspace, descent: Descent) -> int:
    """Set the starting values, plan the backward pass, and return the number of parameters."""
    code, length, slopes = space.program.code, space.program.length[0], descent.slope_register
    descent.trial[0], descent.registers[0] = tree[tree[0]["size"] - 1]["value"], 0
    count = 1
    for term in terms:
        descent.trial[count], descent.registers[count] = tree[term["root"]]["value"], term["column"]
        count += 1
    for index in range(length):
        instruction = code[index]
        is_needed = instruction["symbol"] == CONSTANT or (
            instruction["symbol"] < CONSTANT
            and max(slopes[instruction["left"]], slopes[instruction["right"]]) >= 0
        )
        slopes[index] = length + index if is_needed else -1
    for index in range(length - 1, -1, -1):
        instruction = code[index]
        if instruction["symbol"] == ADD:  # its operands have the same slope
            for operand in (instruction["left"], instruction["right"]):
                slopes[operand] = slopes[index] if slopes[operand] >= 0 else -1
        elif instruction["symbol"] == CONSTANT:
            descent.trial[count], descent.registers[count] = instruction["value"], slopes[index]
            descent.constants[count] = index
            count += 1
    for padding in range(3):
        descent.registers[count + padding] = 1
    return count


@helper
def _descend(
    fit: tuple[Terms, int, float],
    rules: Rules,
    columns: Columns,
    space: Workspace,
    descent: Descent,
    outcome: Any,
) -> None:
    terms, count, bar = fit
    n_steps = max(rules.constant_steps, 3 * rules.is_robust)
    if count == len(terms) + 1 and not rules.is_robust:
        n_steps = min(n_steps, not rules.is_law)  # linear, and screening has nearly solved it
    n_free = count if rules.constant_steps else len(terms) + 1
    best = unexplained = math.inf
    damping = 1e-3
    for step in range(n_steps + 1):
        prior, swing = _set_trial(terms, count, rules, space, descent)
        found = score = math.inf
        if rules.is_law or swing < math.inf:
            order = (count + 1) * (step < n_steps)
            found = _pass(terms, order, min(unexplained, 1.0), rules, columns, space, descent)
            score = misfit(rules, found) + prior
        gain = best - score
        if gain > 0 or not step:
            best, unexplained, outcome["swing"] = score, found, swing
            damping *= 0.2
            for row in range(count + 1):
                descent.accepted[row] = descent.trial[row]
                for column in range(row + 1):
                    descent.products[row, column] = space.matrix[row, column]
            if not gain > _NEGLIGIBLE_GAIN or gain * (n_steps - step) < best - bar:
                break
        else:
            damping = max(30 * damping, 1e-2)
        if step < n_steps:
            ridge = (unexplained + rules.floor) / rules.n_observations
            _propose(count, n_free, ridge, damping, descent)
    outcome["score"], outcome["unexplained"] = best if best < math.inf else math.inf, unexplained


@helper
def _set_trial(
    terms: Terms, count: int, rules: Rules, space: Workspace, descent: Descent
) -> tuple[float, float]:
    """Load the trial's constants. Returns its prior cost, and its swing."""
    prior = swing = 0.0
    for parameter in range(len(terms) + 1, count):
        space.program.code[descent.constants[parameter]]["value"] = descent.trial[parameter]
        descent.decay[parameter] = rules.constant_decay
    derive_facts(space.program, space.facts, 0)
    descent.decay[0] = 0.0
    for index in range(len(terms)):
        term = terms[index]
        term["reach"] = reach_of(term, space)
        swing += term["reach"] * abs(descent.trial[index + 1])
        descent.decay[index + 1] = decay_of(term, rules)
    for parameter in range(count):
        cost = descent.decay[parameter] * descent.trial[parameter] ** 2
        if parameter <= len(terms):
            descent.decay[parameter] /= 1 + cost / _HEAVY_TAIL
            cost = _HEAVY_TAIL * math.log(1 + cost / _HEAVY_TAIL)
        prior += cost
    return prior, swing


@helper
def _propose(count: int, n_free: int, ridge: float, damping: float, descent: Descent) -> None:
    """Set the trial to a damped Gauss-Newton step from the accepted parameters."""
    products, factor, trial = descent.products, descent.factor, descent.trial
    while damping < 1e6:
        for row in range(n_free):
            for column in range(row):
                factor[row, column] = products[row, column]
            decay = ridge * descent.decay[row]
            factor[row, row] = (products[row, row] + decay) * (1 + damping) + 1e-12
            trial[row] = products[count, row] - decay * descent.accepted[row]
        if factorise(factor, n_free):
            solve(factor, trial, n_free)
            break
        damping = max(100 * damping, 1e-6)
    for row in range(count):
        trial[row] = descent.accepted[row] + (trial[row] if row < n_free else 0.0)


@helper
def _pass(
    terms: Terms,
    order: int,
    expected: float,
    rules: Rules,
    columns: Columns,
    space: Workspace,
    descent: Descent,
) -> float:
    """Return the trial's unexplained share, and sum the products of the first `order` columns."""
    registers, total = space.program.registers, 0.0
    for row in range(order + 2):
        for column in range(row + 3):
            space.matrix[row, column] = 0.0
    for first_row in range(0, columns.shape[1], BLOCK):
        width = run_block(space.program, columns, first_row)
        residual = registers[1, :width]
        for parameter in range(len(terms) + 1):
            values = registers[descent.registers[parameter]]
            weight = np.float32(descent.trial[parameter])
            for row in range(width):
                residual[row] -= weight * values[row]
        total += (
            _absolute_error(residual, registers[0]) if rules.is_robust else dot(residual, residual)
        )
        if order:
            _differentiate(terms, width, space, descent)
            if rules.is_robust:
                _reweight(order, width, math.sqrt(expected), space, descent)
            _add_products(registers, descent.registers, order, width, space.matrix)
    if not rules.is_robust:
        return total
    for row in range(order):
        for column in range(row + 1):
            space.matrix[row, column] *= total
    return total**2


@summing
def _absolute_error(residual: Columns, root_weight: Columns) -> np.float32:
    total = np.float32(0)
    for row in range(len(residual)):
        root = root_weight[row]
        total += root * root * tempered(abs(residual[row]) / root)
    return total


@helper
def _differentiate(terms: Terms, width: int, space: Workspace, descent: Descent) -> None:
    code, registers, slopes = space.program.code, space.program.registers, descent.slope_register
    for index in range(len(terms)):
        if slopes[terms[index]["column"]] >= 0:
            slope, weight = registers[slopes[terms[index]["column"]]], descent.trial[index + 1]
            for row in range(width):
                slope[row] = weight
    for index in range(space.program.length[0] - 1, 1, -1):
        symbol, left, right = code[index]["symbol"], code[index]["left"], code[index]["right"]
        if slopes[index] < 0 or symbol in (ADD, CONSTANT):
            continue
        for argument in range(1 + (left != right)):
            operand = right if argument else left
            if slopes[operand] >= 0:
                target, slope = registers[slopes[operand], :width], registers[slopes[index]]
                chain_rule(
                    symbol,
                    argument,
                    target,
                    slope,
                    registers[left],
                    registers[right],
                    registers[index],
                )


@helper
def _reweight(order: int, width: int, typical: float, space: Workspace, descent: Descent) -> None:
    """Scale each row so that its squared residual stands for its absolute one."""
    registers = space.program.registers
    scale, smallest = registers[len(registers) - 1], np.float32(0.02 * typical + 1e-7)
    for row in range(width):
        error = abs(registers[1, row]) / registers[0, row]
        slope = OUTLYING / max(error, OUTLYING)  # the root of that of `tempered`
        scale[row] = slope / math.sqrt(max(error, smallest))
    for index in range(order):
        values = registers[descent.registers[index]]
        is_repeat = False
        for earlier in range(index):
            is_repeat |= descent.registers[earlier] == descent.registers[index]
        for row in range(0 if is_repeat else width):
            values[row] *= scale[row]


@summing
def _add_products(registers: Columns, used: Indices, order: int, width: int, sums: Doubles) -> None:
    """The lower triangle, in tiles of three by three, so that each load serves three products."""
    for i in range(0, order, 3):
        a, b, c = registers[used[i]], registers[used[i + 1]], registers[used[i + 2]]
        for j in range(0, i + 1, 3):
            x, y, z = registers[used[j]], registers[used[j + 1]], registers[used[j + 2]]
            ax = ay = az = bx = by = bz = cx = cy = cz = np.float32(0)
            for row in range(width):
                ax, ay, az = ax + a[row] * x[row], ay + a[row] * y[row], az + a[row] * z[row]
                bx, by, bz = bx + b[row] * x[row], by + b[row] * y[row], bz + b[row] * z[row]
                cx, cy, cz = cx + c[row] * x[row], cy + c[row] * y[row], cz + c[row] * z[row]
            for entry, product in enumerate((ax, ay, az, bx, by, bz, cx, cy, cz)):
                sums[i + entry // 3, j + entry % 3] += product
