"""Evaluate a loss other than the squared error on a block of residuals, with its row weights."""

import math
from typing import NamedTuple, Self

import numpy as np

from skevo.kernels.jit import helper, summing
from skevo.losses.loss import SMALLEST_RESIDUAL
from skevo.symbolic.fitting.design import LossTrees
from skevo.trees.flat import Indices
from skevo.trees.program import BLOCK, Columns, Program, clear, emit_subtree, run_block

# Residuals smaller than this, in spreads of the target, are float32's rounding error.
_ROUNDING = 1e-7


class LossProgram(NamedTuple):
    """One thread's compiled loss. No register is reused, so each has its instruction's number."""

    program: Program
    residuals: Columns  # It holds a block's residuals, and then the same kept away from 0.
    outputs: Indices  # These instructions give the loss and the weight.

    @classmethod
    def with_room(cls, loss: LossTrees) -> Self:
        program = Program.with_room(len(loss.value) + len(loss.weight))
        return cls(program, np.ones((2, BLOCK), np.float32), np.zeros(2, np.int64))


@helper
def compile_loss(loss: LossTrees, compiled: LossProgram) -> None:
    clear(compiled.program)
    compiled.outputs[0] = emit_subtree(compiled.program, loss.value, 0, False)
    compiled.outputs[1] = emit_subtree(compiled.program, loss.weight, 0, False)


@helper
def block_loss(weighted: Columns, root_weight: Columns, typical: float, loss: LossProgram) -> float:
    """Sum the loss over a block's `weighted` residuals, which are `typical` in size."""
    plain, floored = loss.residuals[0], loss.residuals[1]
    smallest = np.float32(SMALLEST_RESIDUAL * typical + _ROUNDING)
    for row in range(len(weighted)):
        plain[row] = weighted[row] / root_weight[row]
        floored[row] = math.copysign(max(abs(plain[row]), smallest), plain[row])
    run_block(loss.program, loss.residuals, 0)
    return _weighted_sum(loss.program.registers[loss.outputs[0], : len(weighted)], root_weight)


@summing
def _weighted_sum(values: Columns, root_weight: Columns) -> float:
    total = np.float32(0)
    for row in range(len(values)):
        total += root_weight[row] * root_weight[row] * values[row]
    return float(total)


@helper
def reweight(registers: Columns, used: Indices, width: int, loss: LossProgram) -> None:
    """Scale the rows of the `used` registers by the root of the weights that `block_loss` left."""
    scale = loss.program.registers[loss.outputs[1]]
    for row in range(width):
        scale[row] = math.sqrt(scale[row])
    for index in range(len(used)):
        values, is_repeat = registers[used[index]], False
        for earlier in range(index):
            is_repeat |= used[earlier] == used[index]
        for row in range(0 if is_repeat else width):
            values[row] *= scale[row]
