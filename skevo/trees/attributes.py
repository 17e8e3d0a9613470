"""What is known of a subtree without running it: its range, trend, depth and printed size."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.jit import helper
from skevo.trees.intervals import directions, image
from skevo.trees.library import END, VALUE, Library
from skevo.trees.program import Program
from skevo.trees.symbols import (
    ABS,
    ADD,
    ARITY,
    CONSTANT,
    DIV,
    FIRST_DEFINED,
    FIRST_INPUT,
    LOG,
    MUL,
    POW,
    SQRT,
    SQUARE,
    SUB,
)

ATTRIBUTES = np.dtype(
    [
        ("low", np.float32),  # These two bound it over the box of the inputs' ranges.
        ("high", np.float32),
        # These tell how it may move as the inputs go the way that should raise the prediction.
        ("may_rise", np.bool_),
        ("may_fall", np.bool_),
        ("size", np.int32),  # A constant has 0.
        ("depth", np.int32),
        # A factor and an offset are not counted until it is clear that no parent absorbs them.
        ("has_factor", np.bool_),
        ("has_offset", np.bool_),
    ],
    align=True,
)


class Attributes(NamedTuple):
    """The given attributes of each input, and the derived ones of each instruction."""

    of_inputs: NDArray[Any]
    of_code: NDArray[Any]  # The entries after those of a program serve a user's function.

    @classmethod
    def with_room(cls, of_inputs: NDArray[Any], program: Program) -> Self:
        room = len(program.code) + len(program.library.registers)
        return cls(of_inputs, np.zeros(room, ATTRIBUTES))


@helper
def derive_attributes(program: Program, attributes: Attributes, start: int) -> None:
    """Work them out for the instructions from `start` on."""
    code, known = program.code, attributes.of_code
    for index in range(start, program.length[0]):
        instruction, own = code[index], known[index]
        symbol = instruction["symbol"]
        if symbol >= FIRST_INPUT:
            known[index] = attributes.of_inputs[symbol - FIRST_INPUT]
        elif symbol == CONSTANT:
            _set_constant(own, np.float64(instruction["value"]))
            own["size"], own["depth"] = 0, 1
            own["has_factor"] = own["has_offset"] = False
        else:
            left, right = known[instruction["left"]], known[instruction["right"]]
            if symbol < FIRST_DEFINED:
                _bound(symbol, own, left, right)
            else:
                room = known[len(code) :]
                known[index] = room[_bound_body(symbol, room, left, right, program.library)]
            _count(symbol, own, left, right)
            left_depth = left["depth"] - _is_chain(symbol, code[instruction["left"]]["symbol"])
            right_depth = right["depth"] - _is_chain(symbol, code[instruction["right"]]["symbol"])
            own["depth"] = 1 + max(left_depth, right_depth)


@helper
def _set_constant(own: Any, value: float) -> None:
    own["low"] = own["high"] = value
    own["may_rise"] = own["may_fall"] = False


@helper
def _bound(symbol: int, own: Any, left: Any, right: Any) -> None:
    """Find the range and the trend of a built-in function."""
    first, second = (left["low"], left["high"]), (right["low"], right["high"])
    own["low"], own["high"] = image(symbol, first, second)
    own["may_rise"] = own["may_fall"] = False
    for operand in range(ARITY[symbol]):
        inner = right if operand else left
        if inner["may_rise"] or inner["may_fall"]:
            follows, opposes = directions(symbol, operand, first, second)
            own["may_rise"] |= (follows and inner["may_rise"]) or (opposes and inner["may_fall"])
            own["may_fall"] |= (follows and inner["may_fall"]) or (opposes and inner["may_rise"])


@helper
def _bound_body(symbol: int, known: NDArray[Any], left: Any, right: Any, library: Library) -> int:
    """Bound each step of a user's function, and give the index of the last."""
    steps, index = library.routines[symbol - FIRST_DEFINED, VALUE], 0
    while steps[index]["symbol"] != END:
        step = steps[index]
        if step["symbol"] < CONSTANT:
            _bound(step["symbol"], known[index], known[step["left"]], known[step["right"]])
        elif step["symbol"] == CONSTANT:
            _set_constant(known[index], step["value"])
        else:
            known[index] = left if step["symbol"] == FIRST_INPUT else right
        index += 1
    return index - 1


@helper
def _is_chain(parent: int, child: int) -> bool:
    is_sum = parent in (ADD, SUB) and child in (ADD, SUB)
    return is_sum or (parent in (MUL, DIV) and child in (MUL, DIV))


@helper
def _count(symbol: int, own: Any, left: Any, right: Any) -> None:
    """Estimate the size after simplifying, when constants merge with the inputs' scaling."""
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
    elif symbol == POW and not right["size"]:
        size, offset = size + 2 + 2 * offset, False
    elif ARITY[symbol] == 2:
        size = 1 + _written_size(left) + _written_size(right)
        factor = offset = False
    else:
        size += 1 + 2 * offset + 2 * (factor and symbol != LOG)
        factor, offset = False, factor and symbol == LOG
    own["size"], own["has_factor"], own["has_offset"] = size, factor, offset


@helper
def _written_size(part: Any) -> int:
    return max(part["size"], 1) + 2 * (part["has_factor"] + part["has_offset"])
