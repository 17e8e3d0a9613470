"""What is known of an instruction without running it: its range, and its size once printed."""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.jit import helper
from skevo.trees.functions import (
    ABS,
    ADD,
    ARITY,
    CONSTANT,
    DIV,
    FIRST_INPUT,
    IS_WAVE,
    LOG,
    MUL,
    SQRT,
    SQUARE,
    SUB,
    unprotected_value,
)
from skevo.trees.program import Program

FACT = np.dtype(
    [
        ("low", np.float32),  # over the box of the inputs' ranges; NaN if undefined somewhere
        ("high", np.float32),
        ("size", np.int32),  # 0 for a constant
        ("depth", np.int32),
        # A factor and an offset that are still unwritten: the parent may absorb them.
        ("has_factor", np.bool_),
        ("has_offset", np.bool_),
    ],
    align=True,
)


class Facts(NamedTuple):
    of_inputs: NDArray[Any]
    of_code: NDArray[Any]

    @classmethod
    def with_room(cls, of_inputs: NDArray[Any], n_instructions: int) -> Self:
        return cls(of_inputs, np.zeros(n_instructions, FACT))


@helper
def derive_facts(program: Program, facts: Facts, start: int) -> None:
    """For the instructions from `start` on."""
    code, known = program.code, facts.of_code
    for index in range(start, program.length[0]):
        instruction, fact = code[index], known[index]
        symbol = instruction["symbol"]
        if symbol >= FIRST_INPUT:
            known[index] = facts.of_inputs[symbol - FIRST_INPUT]
        elif symbol == CONSTANT:
            fact["low"] = fact["high"] = instruction["value"]
            fact["size"], fact["depth"] = 0, 1
            fact["has_factor"] = fact["has_offset"] = False
        else:
            left, right = known[instruction["left"]], known[instruction["right"]]
            _bound(symbol, fact, left, right)
            _count(symbol, fact, left, right)
            left_depth = left["depth"] - _is_run(symbol, code[instruction["left"]]["symbol"])
            right_depth = right["depth"] - _is_run(symbol, code[instruction["right"]]["symbol"])
            fact["depth"] = 1 + max(left_depth, right_depth)


@helper
def _is_run(parent: int, child: int) -> bool:
    return (ADD <= parent <= SUB and ADD <= child <= SUB) or (
        MUL <= parent <= DIV and MUL <= child <= DIV
    )


@helper
def _bound(symbol: int, fact: Any, left: Any, right: Any) -> None:
    """Between its operands' ends and 0, a function is monotonic, so its extremes lie there."""
    low, high = np.float32(np.inf), np.float32(-np.inf)
    total = left["low"] + right["low"]  # not finite if any part is not
    firsts, seconds = _landmarks(left), _landmarks(right)
    for first in range(3 if left["size"] else 1):
        for second in range(3 if right["size"] and ARITY[symbol] == 2 else 1):
            value = unprotected_value(symbol, firsts[first], seconds[second])
            low, high, total = min(low, value), max(high, value), total + value
    if IS_WAVE[symbol] and left["size"]:
        low, high = np.float32(-1), np.float32(1)
    if not abs(total) < math.inf:
        low = high = np.float32(np.nan)
    fact["low"], fact["high"] = low, high


@helper
def _landmarks(fact: Any) -> tuple[Any, Any, Any]:
    return fact["low"], min(max(fact["low"], np.float32(0)), fact["high"]), fact["high"]


@helper
def _count(symbol: int, fact: Any, left: Any, right: Any) -> None:
    """Foresee what `algebra` will make of it, where constants merge with the inputs' scaling."""
    varying = left if left["size"] else right
    has_constant = not (left["size"] and right["size"])
    size, factor, offset = varying["size"], varying["has_factor"], varying["has_offset"]
    if not size:
        pass
    elif symbol in (ADD, SUB):
        if not has_constant:
            size = 1 + left["size"] + right["size"] + 2 * (left["has_factor"] + right["has_factor"])
            factor = False
        offset = has_constant or left["has_offset"] or right["has_offset"]
    elif symbol in (MUL, DIV):
        if not has_constant:
            size = 1 + left["size"] + right["size"] + 2 * (left["has_offset"] + right["has_offset"])
            offset = False
        elif symbol == DIV and right["size"]:
            size, offset = size + 2 * offset, False
        factor = has_constant or left["has_factor"] or right["has_factor"]
    elif symbol in (SQUARE, SQRT, ABS):
        size, offset = size + 1 + (symbol == SQUARE) + 2 * offset, False
    else:
        size += 1 + 2 * offset + 2 * (factor and symbol != LOG)
        factor, offset = False, factor and symbol == LOG
    fact["size"], fact["has_factor"], fact["has_offset"] = size, factor, offset
