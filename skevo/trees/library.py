"""Run users' functions in kernels. Their bodies are data, so they need no compiling."""

from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skevo.formulas.calculus import slopes_of
from skevo.formulas.functions import Function
from skevo.kernels.arrays import aligned_empty
from skevo.kernels.jit import helper
from skevo.trees.steps import STEP, Steps, to_steps
from skevo.trees.symbols import (
    CONSTANT,
    FIRST_DEFINED,
    FIRST_INPUT,
    MUL,
    Defined,
    apply,
    chain_rule,
)

# A function has three routines: its value, and then its slope by each argument.
VALUE, _N_ROUTINES = 0, 3
# This symbol follows a routine's last step.
END = -1

Block = NDArray[Any]


class Library(NamedTuple):
    """One thread's copy of the user's functions."""

    routines: Steps  # They go by the function's symbol, from the first defined, and the routine.
    registers: Block  # Each step has its own.

    @classmethod
    def of(cls, defined: Defined, n_floats: int, dtype: type = np.float32) -> Self:
        """Lay out the functions, with registers as long as so many float32."""
        code = {symbol - FIRST_DEFINED: _routines(each) for symbol, each in defined.items()}
        longest = max((len(steps) for each in code.values() for steps in each), default=0)
        routines = np.zeros((max(code, default=-1) + 1, _N_ROUTINES, longest + 1), STEP)
        routines["symbol"] = END
        for place, each in code.items():
            for routine, steps in enumerate(each):
                routines[place, routine, : len(steps)] = steps
        return cls(routines, aligned_empty(longest + 1, n_floats).view(dtype))


@lru_cache
def _routines(function: Function) -> list[Steps]:
    return [to_steps(formula) for formula in (function.body, *slopes_of(function))]


@helper
def run_routine(
    symbol: int, routine: int, target: Block, left: Block, right: Block, library: Library
) -> None:
    steps = library.routines[symbol - FIRST_DEFINED, routine]
    registers, index = library.registers, 0
    while steps[index]["symbol"] != END:
        step = steps[index]
        result = target if steps[index + 1]["symbol"] == END else registers[index, : len(target)]
        if step["symbol"] < CONSTANT:
            apply(step["symbol"], result, registers[step["left"]], registers[step["right"]])
        elif step["symbol"] == CONSTANT:
            for row in range(len(result)):
                result[row] = step["value"]
        else:
            argument = left if step["symbol"] == FIRST_INPUT else right
            for row in range(len(result)):
                result[row] = argument[row]
        index += 1


@helper
def pass_slope(
    symbol: int,
    operand: int,
    target: Block,
    slope: Block,
    node: tuple[Block, ...],
    library: Library,
) -> None:
    """Apply the chain rule at any function. The `node` is its two operands and its result."""
    left, right, result = node
    if symbol >= FIRST_DEFINED:  # Its slope is then a factor, as the other operand of a product is.
        run_routine(symbol, 1 + operand, library.registers[-1, : len(target)], left, right, library)
        symbol, operand, right = MUL, 0, library.registers[-1]
    chain_rule(symbol, operand, target, slope, left, right, result)
