"""One pass over the rows: a chain's error, and the products of its Jacobian's columns.

The slopes by its constants come from reverse-mode differentiation of its program.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.kernels.jit import helper, summing
from skevo.kernels.least_squares import dot
from skevo.symbolic.fitting.design import Design, LossTrees
from skevo.symbolic.fitting.reweighting import LossProgram, block_loss, load_rows, reweight
from skevo.symbolic.fitting.terms import INTERCEPT_CODE, TARGET_CODE, Scratch, Terms
from skevo.trees.flat import Indices
from skevo.trees.library import pass_slope
from skevo.trees.program import BLOCK, Columns, Program, run_block
from skevo.trees.symbols import ADD, CONSTANT

# No register is reused here, so each has the number of its instruction.
_RESIDUAL = TARGET_CODE
# Products are summed in square tiles of this side, so that each load serves three of them.
_TILE = 3


class Jacobian(NamedTuple):
    """A chain's parameters, in order: the intercept, the terms' weights, and the constants."""

    scratch: Scratch  # Its matrix receives the products.
    loss: LossProgram
    values: Doubles
    registers: Indices  # They hold the Jacobian's columns, and after them the residual.
    constants: Indices  # For each parameter that is a constant, this gives its instruction.
    slopes: Indices  # For each instruction, this gives the register of the slope by it, or -1.

    @classmethod
    def of(cls, scratch: Scratch, loss: LossTrees) -> Self:
        room = max(len(scratch.matrix), len(scratch.program.code))
        registers, constants, slopes = np.zeros((3, room), np.int64)
        return cls(
            scratch, LossProgram.with_room(loss), np.zeros(room), registers, constants, slopes
        )


@helper
def assign_registers(terms: Terms, jacobian: Jacobian) -> int:
    """Give each column of the Jacobian a register, and count the parameters."""
    program, registers, slopes = jacobian.scratch.program, jacobian.registers, jacobian.slopes
    code, length = program.code, program.length[0]
    registers[0] = INTERCEPT_CODE
    for index in range(len(terms)):
        registers[index + 1] = terms[index]["column"]
    for index in range(length):
        symbol, left, right = code[index]["symbol"], code[index]["left"], code[index]["right"]
        varies = symbol < CONSTANT and (slopes[left] >= 0 or slopes[right] >= 0)
        slopes[index] = length + index if varies or symbol == CONSTANT else -1
    count = len(terms) + 1
    for index in range(length - 1, -1, -1):
        if code[index]["symbol"] == ADD:  # Its operands have the same slope as it has.
            for operand in (code[index]["left"], code[index]["right"]):
                slopes[operand] = slopes[index] if slopes[operand] >= 0 else -1
        elif code[index]["symbol"] == CONSTANT:
            registers[count], jacobian.constants[count] = slopes[index], index
            count += 1
    for padding in range(_TILE):
        registers[count + padding] = _RESIDUAL
    return count


@helper
def measure_fit(
    terms: Terms, order: int, noise: float, design: Design, jacobian: Jacobian
) -> float:
    """Give the unexplained share, and put the products of the first `order` columns in the matrix.

    `noise` is about the share that is expected.
    """
    program, matrix, total = jacobian.scratch.program, jacobian.scratch.matrix, 0.0
    registers, loss = program.registers, design.loss
    for row in range(order + _TILE - 1):
        for column in range(row + _TILE):
            matrix[row, column] = 0.0
    for first_row in range(0, design.columns.shape[1], BLOCK):
        width = run_block(program, design.columns, first_row)
        residual = registers[_RESIDUAL, :width]
        for parameter in range(len(terms) + 1):
            values = registers[jacobian.registers[parameter]]
            weight = np.float32(jacobian.values[parameter])
            for row in range(width):
                residual[row] -= weight * values[row]
        if loss.is_least_squares:
            total += float(dot(residual, residual))
        else:
            load_rows(loss.row_values, first_row, width, jacobian.loss)
            total += block_loss(
                residual, registers[INTERCEPT_CODE], math.sqrt(noise), jacobian.loss
            )
        if order:
            _differentiate(terms, width, program, jacobian)
            if not loss.is_least_squares:
                reweight(registers, jacobian.registers[:order], width, jacobian.loss)
            _add_products(registers, jacobian.registers, order, width, matrix)
    total = max(total, 0.0) if abs(total) < math.inf else math.inf  # Rounding may make it negative.
    if loss.has_known_noise:
        unexplained = slope = np.exp(total - loss.null_deviance)
    elif loss.exponent == 1:
        return total
    else:
        unexplained, slope = total**loss.exponent, loss.exponent * total ** (loss.exponent - 1)
    for row in range(order):  # This is the chain rule.
        for column in range(row + 1):
            matrix[row, column] *= slope
    return unexplained


@helper
def _differentiate(terms: Terms, width: int, program: Program, jacobian: Jacobian) -> None:
    code, registers, slopes = program.code, program.registers, jacobian.slopes
    for index in range(len(terms)):
        if slopes[terms[index]["column"]] >= 0:
            slope, weight = registers[slopes[terms[index]["column"]]], jacobian.values[index + 1]
            for row in range(width):
                slope[row] = weight
    for index in range(program.length[0] - 1, TARGET_CODE, -1):
        symbol, left, right = code[index]["symbol"], code[index]["left"], code[index]["right"]
        if slopes[index] < 0 or symbol in (ADD, CONSTANT):
            continue
        node, slope = (
            (registers[left], registers[right], registers[index]),
            registers[slopes[index]],
        )
        for operand in range(1 if left == right else 2):
            target = slopes[right if operand else left]
            if target >= 0:
                pass_slope(symbol, operand, registers[target, :width], slope, node, program.library)


@summing
def _add_products(registers: Columns, used: Indices, order: int, width: int, sums: Doubles) -> None:
    """Add the products of the first `order` registers to the lower triangle of `sums`."""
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
