"""One formula as straight-line code, in which each distinct part is computed once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skevo.formulas.formula import Formula
from skevo.trees.encoding import spelled_out
from skevo.trees.symbols import CONSTANT, FIRST_INPUT, SYMBOLS

STEP = np.dtype(
    [
        ("symbol", np.int32),
        ("left", np.int32),  # These two steps give its operands, or both its only one.
        ("right", np.int32),
        ("value", np.float64),  # Only a constant has one.
    ],
    align=True,
)
Steps = NDArray[Any]


def to_steps(formula: Formula) -> Steps:
    """List the steps of a formula of built-in functions. The last gives its value."""
    steps: dict[tuple[int, int, int, float], int] = {}
    done: dict[int, int] = {}

    def add(part: Formula) -> int:
        if id(part) not in done:
            if operands := [add(operand) for operand in part.operands]:
                step = SYMBOLS[part.operator], operands[0], operands[-1], 0.0
            elif part.operator == "number":
                step = CONSTANT, 0, 0, part.value
            else:
                step = FIRST_INPUT + int(part.value), 0, 0, 0.0
            done[id(part)] = steps.setdefault(step, len(steps))
        return done[id(part)]

    add(spelled_out(formula))
    return np.array(list(steps), STEP)
