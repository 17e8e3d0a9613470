"""One pass over the rows: a chain's error, and the products of its Jacobian's columns.

The slopes by its constants come from reverse-mode differentiation of its program.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.kernels.jit import helper, summing
from skevo.kernels.least_squares import dot
from skevo.symbolic.rules import OUTLYING, Rules, tempered
from skevo.symbolic.terms import INTERCEPT_CODE, TARGET_CODE, Terms, Workspace
from skevo.trees.flat import Indices
from skevo.trees.functions import ADD, CONSTANT, chain_rule
from skevo.trees.program import BLOCK, Columns, Program, run_block

# No register is reused here, so each has the number of its instruction.
_RESIDUAL = TARGET_CODE
_TILE = 3


class Plan(NamedTuple):
    """Parameters are ordered: the intercept, the terms' weights, the constants."""

    values: Doubles
    registers: Indices  # of the Jacobian's columns, and then of the residual
    constants: Indices  # by parameter: the instruction of a constant
    slopes: Indices  # by instruction: the register of the slope by it, or -1 if none is needed

    @classmethod
    def of(cls, space: Workspace) -> Self:
        room = max(len(space.matrix), len(space.program.code))
        registers, constants, slopes = np.zeros((3, room), np.int64)
        return cls(np.zeros(room), registers, constants, slopes)


@helper
def make_plan(terms: Terms, program: Program, plan: Plan) -> int:
    """Assign the registers, and return the number of parameters."""
    code, length, slopes = program.code, program.length[0], plan.slopes
    plan.registers[0] = INTERCEPT_CODE
    for index in range(len(terms)):
        plan.registers[index + 1] = terms[index]["column"]
    for index in range(length):
        symbol, left, right = code[index]["symbol"], code[index]["left"], code[index]["right"]
        varies = symbol < CONSTANT and (slopes[left] >= 0 or slopes[right] >= 0)
        slopes[index] = length + index if varies or symbol == CONSTANT else -1
    count = len(terms) + 1
    for index in range(length - 1, -1, -1):
        if code[index]["symbol"] == ADD:  # its operands have the same slope as it has
            for operand in (code[index]["left"], code[index]["right"]):
                slopes[operand] = slopes[index] if slopes[operand] >= 0 else -1
        elif code[index]["symbol"] == CONSTANT:
            plan.registers[count], plan.constants[count] = slopes[index], index
            count += 1
    for padding in range(_TILE):
        plan.registers[count + padding] = _RESIDUAL
    return count


@helper
def measure_fit(
    terms: Terms,
    order: int,
    expected: float,
    rules: Rules,
    columns: Columns,
    space: Workspace,
    plan: Plan,
) -> float:
    """Return the unexplained share, and put the products of `order` columns in the matrix."""
    registers, total = space.program.registers, 0.0
    for row in range(order + _TILE - 1):
        for column in range(row + _TILE):
            space.matrix[row, column] = 0.0
    for first_row in range(0, columns.shape[1], BLOCK):
        width = run_block(space.program, columns, first_row)
        residual = registers[_RESIDUAL, :width]
        for parameter in range(len(terms) + 1):
            values, weight = (
                registers[plan.registers[parameter]],
                np.float32(plan.values[parameter]),
            )
            for row in range(width):
                residual[row] -= weight * values[row]
        if rules.is_robust:
            total += float(_absolute_error(residual, registers[INTERCEPT_CODE]))
        else:
            total += float(dot(residual, residual))
        if order:
            _differentiate(terms, width, space.program, plan)
            if rules.is_robust:
                _reweight(registers, plan.registers[:order], width, math.sqrt(expected))
            _add_products(registers, plan.registers, order, width, space.matrix)
    if not rules.is_robust:
        return total
    for row in range(order):
        for column in range(row + 1):
            space.matrix[row, column] *= total
    return total * total


@summing
def _absolute_error(residual: Columns, root_weight: Columns) -> np.float32:
    total = np.float32(0)
    for row in range(len(residual)):
        root = root_weight[row]
        total += root * root * tempered(abs(residual[row]) / root)
    return total


@helper
def _differentiate(terms: Terms, width: int, program: Program, plan: Plan) -> None:
    code, registers, slopes = program.code, program.registers, plan.slopes
    for index in range(len(terms)):
        if slopes[terms[index]["column"]] >= 0:
            slope, weight = registers[slopes[terms[index]["column"]]], plan.values[index + 1]
            for row in range(width):
                slope[row] = weight
    for index in range(program.length[0] - 1, TARGET_CODE, -1):
        symbol, left, right = code[index]["symbol"], code[index]["left"], code[index]["right"]
        if slopes[index] < 0 or symbol in (ADD, CONSTANT):
            continue
        a, b, result, slope = (
            registers[left],
            registers[right],
            registers[index],
            registers[slopes[index]],
        )
        for argument in range(1 if left == right else 2):
            target = slopes[right if argument else left]
            if target >= 0:
                chain_rule(symbol, argument, registers[target, :width], slope, a, b, result)


@helper
def _reweight(registers: Columns, used: Indices, width: int, typical: float) -> None:
    """Scale each row so that its squared residual stands for its absolute one."""
    scale, smallest = registers[len(registers) - 1], np.float32(0.02 * typical + 1e-7)
    for row in range(width):
        error = abs(registers[_RESIDUAL, row]) / registers[INTERCEPT_CODE, row]
        slope = OUTLYING / max(error, OUTLYING)  # the root of that of `tempered`
        scale[row] = slope / math.sqrt(max(error, smallest))
    for index in range(len(used)):
        values, is_repeat = registers[used[index]], False
        for earlier in range(index):
            is_repeat |= used[earlier] == used[index]
        for row in range(0 if is_repeat else width):
            values[row] *= scale[row]


@summing
def _add_products(registers: Columns, used: Indices, order: int, width: int, sums: Doubles) -> None:
    """The lower triangle, in tiles of three by three, so that each load serves three products."""
    for i in range(0, order, _TILE):
        a, b, c = registers[used[i]], registers[used[i + 1]], registers[used[i + 2]]
        for j in range(0, i + 1, _TILE):
            x, y, z = registers[used[j]], registers[used[j + 1]], registers[used[j + 2]]
            ax = ay = az = bx = by = bz = cx = cy = cz = np.float32(0)
            for row in range(width):
                ax, ay, az = ax + a[row] * x[row], ay + a[row] * y[row], az + a[row] * z[row]
                bx, by, bz = bx + b[row] * x[row], by + b[row] * y[row], bz + b[row] * z[row]
                cx, cy, cz = cx + c[row] * x[row], cy + c[row] * y[row], cz + c[row] * z[row]
            tile = (ax, ay, az, bx, by, bz, cx, cy, cz)
            for entry in range(_TILE * _TILE):
                sums[i + entry // _TILE, j + entry % _TILE] += tile[entry]
