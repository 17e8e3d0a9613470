"""Evaluate a loss other than the squared error on a block of residuals, with its row weights."""

import math
from typing import NamedTuple, Self

import numpy as np

from skevo.kernels.jit import helper, summing
from skevo.losses.loss import SMALLEST_RESIDUAL
from skevo.symbolic.fitting.design import FLOORED, N_RESIDUALS, UNFLOORED, LossTrees
from skevo.trees.flat import Indices
from skevo.trees.program import BLOCK, Columns, Program, clear, emit_subtree, run_block

# Residuals smaller than this, in spreads of the target, are float32's rounding error.
_ROUNDING = 1e-7
_VALUE, _WEIGHT, _SHARE = range(3)


class LossProgram(NamedTuple):
    """One thread's compiled loss. No register is reused, so each has its instruction's number."""

    program: Program
    inputs: Columns  # It holds one block of the loss's inputs.
    outputs: Indices  # These instructions give the value, the weight and the share.

    @classmethod
    def with_room(cls, loss: LossTrees) -> Self:
        program = Program.with_room(len(loss.value) + len(loss.weight) + len(loss.share))
        inputs = np.ones((N_RESIDUALS + len(loss.row_values), BLOCK), np.float32)
        return cls(program, inputs, np.zeros(3, np.int64))


@helper
def compile_loss(loss: LossTrees, compiled: LossProgram) -> None:
    clear(compiled.program)
    for output, tree in enumerate((loss.value, loss.weight, loss.share)):
        compiled.outputs[output] = emit_subtree(compiled.program, tree, 0, False)


@helper
def load_rows(row_values: Columns, first_row: int, width: int, loss: LossProgram) -> None:
    for index in range(len(row_values)):
        target, source = loss.inputs[N_RESIDUALS + index], row_values[index, first_row:]
        for row in range(width):
            target[row] = source[row]


@helper
def block_loss(weighted: Columns, root_weight: Columns, typical: float, loss: LossProgram) -> float:
    """Sum the loss over a block's `weighted` residuals, which are `typical` in size."""
    plain, floored = loss.inputs[UNFLOORED], loss.inputs[FLOORED]
    smallest = np.float32(SMALLEST_RESIDUAL * typical + _ROUNDING)
    for row in range(len(weighted)):
        plain[row] = weighted[row] / root_weight[row]
        floored[row] = math.copysign(max(abs(plain[row]), smallest), plain[row])
    run_block(loss.program, loss.inputs, 0)
    return _weighted_sum(loss.program.registers[loss.outputs[_VALUE], : len(weighted)], root_weight)


@summing
def _weighted_sum(values: Columns, root_weight: Columns) -> float:
    total = np.float32(0)
    for row in range(len(values)):
        total += root_weight[row] * root_weight[row] * values[row]
    return float(total)


@helper
def reweight(registers: Columns, used: Indices, width: int, loss: LossProgram) -> None:
    """Scale the rows of the `used` registers by the root of the weights that `block_loss` left.

    The last of them is the residual, which becomes the working one.
    """
    weight = loss.program.registers[loss.outputs[_WEIGHT]]
    share = loss.program.registers[loss.outputs[_SHARE]]
    scale, residual = loss.inputs[UNFLOORED], registers[used[-1]]
    for row in range(width):
        is_usable = abs(weight[row] * share[row]) < np.inf
        scale[row] = math.sqrt(weight[row]) if is_usable else np.float32(0)
        residual[row] *= share[row] if is_usable else np.float32(0)
    for index in range(len(used)):
        values, is_repeat = registers[used[index]], False
        for earlier in range(index):
            is_repeat |= used[earlier] == used[index]
        for row in range(0 if is_repeat else width):
            values[row] *= scale[row]
