"""Many trees as one list of instructions, in which each distinct subtree is computed once.

The list runs over one block of rows at a time, so that its registers stay in the CPU's cache.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.arrays import aligned_empty
from skevo.kernels.jit import helper, inlined, summing
from skevo.kernels.least_squares import dot
from skevo.trees.flat import Indices, Nodes
from skevo.trees.library import VALUE, Block, Library, run_routine
from skevo.trees.symbols import (
    CONSTANT,
    FIRST_DEFINED,
    FIRST_INPUT,
    NONE_DEFINED,
    Defined,
    apply,
    arities,
)

# So many rows of a few dozen registers fit the first-level cache.
BLOCK = 256
# A register is a little longer than a block, or every fourth would share its cache sets.
STRIDE = BLOCK + 16

# These instructions add to their `total`, and leave no column.
DOT, PRECISE_DOT = -1, -2

INSTRUCTION = np.dtype(
    [
        ("symbol", np.int32),
        ("left", np.int32),  # These two instructions give its operands, or both its only one.
        ("right", np.int32),
        ("value", np.float32),  # Only a constant has one.
        ("register", np.int32),
        ("last_use", np.int32),
        ("total", np.float64),
    ],
    align=True,
)

_ARITY = np.array(arities(0))

# The shape is (n_inputs, n_rows), and the float type is that of the registers.
Columns = NDArray[Any]


class Program(NamedTuple):
    code: NDArray[Any]
    length: Indices  # Only its first element is used.
    buckets: NDArray[np.int32]  # This is a hash table over `code`, in which -1 is empty.
    stack: Indices
    registers: Columns
    library: Library

    @classmethod
    def with_room(
        cls,
        n_instructions: int,
        dtype: type = np.float32,
        defined: Defined = NONE_DEFINED,
        stride: int = STRIDE,
    ) -> Self:
        """Allocate a program. Only the registers that it really needs are ever touched."""
        room = 1 << (n_instructions - 1).bit_length()
        width = stride * np.dtype(dtype).itemsize // 4
        return cls(
            np.empty(room, INSTRUCTION),
            np.zeros(16, np.int64),
            np.empty(2 * room, np.int32),
            np.empty(room, np.int64),
            aligned_empty(room, width).view(dtype),
            Library.of(defined, width, dtype),
        )


@helper
def clear(program: Program) -> None:
    program.length[0] = 0
    for bucket in range(len(program.buckets)):
        program.buckets[bucket] = -1


@helper
def append(program: Program, symbol: int, left: int, right: int, value: Any) -> int:
    """Add an instruction, and return its index."""
    index = program.length[0]
    program.length[0] += 1
    new = program.code[index]
    new["symbol"], new["left"], new["right"], new["value"] = symbol, left, right, value
    new["register"], new["last_use"], new["total"] = index, index, 0.0
    if symbol < CONSTANT:
        program.code[left]["last_use"] = index
        program.code[right]["last_use"] = index
    return index


@helper
def emit(program: Program, symbol: Any, left: int, right: int) -> int:
    """Add an instruction unless it is there, and return its index.

    A constant's `left` is its bits.
    """
    mixed = symbol * 0x1F123BB5 + np.int64(left) * 0x2545F491 + np.int64(right) * 0x6C8E9CF570932BD5
    mixed *= 0x27BB2EE687B0B0FD
    mask = len(program.buckets) - 1
    bucket = (mixed >> 36) & mask
    while program.buckets[bucket] >= 0:
        known = program.code[program.buckets[bucket]]
        if known["symbol"] == symbol and known["left"] == left and known["right"] == right:
            return program.buckets[bucket]
        bucket = (bucket + 1) & mask
    index = append(program, symbol, left, right, np.int32(left).view(np.float32))
    program.buckets[bucket] = index
    return index


@helper
def emit_input(program: Program, column: int) -> int:
    return emit(program, FIRST_INPUT + column, 0, 0)


@helper
def emit_subtree(program: Program, tree: Nodes, root: int, fitting: bool) -> int:
    """Add a subtree, and return the instruction that gives its value.

    For `fitting`, equal constants stay apart, and the `left` of each is its place in the tree.
    """
    return _emit_nodes(program, tree, root, fitting, (-1, -1))


@helper
def emit_call(program: Program, body: Nodes, arguments: tuple[int, int]) -> int:
    """Add a tree whose two inputs are the values of these instructions."""
    return _emit_nodes(program, body, 0, False, arguments)


@helper
def _emit_nodes(
    program: Program, tree: Nodes, root: int, fitting: bool, arguments: tuple[int, int]
) -> int:
    stack, height = program.stack, 0
    for position in range(root + tree[root]["size"] - 1, root - 1, -1):
        node = tree[position]
        symbol, arity = np.int64(node["symbol"]), _ARITY[min(node["symbol"], CONSTANT)]
        height -= arity
        # A leaf reads the stack too, to no effect, as a branch would often be mispredicted.
        left, right = stack[height + (arity >> 1)], stack[height]
        left, right = left * (arity > 0), right * (arity > 0)
        if symbol == CONSTANT:
            left = np.float32(node["value"]).view(np.int32)
        if fitting and symbol == CONSTANT:
            result = append(program, CONSTANT, position, 0, np.float32(node["value"]))
        elif arguments[0] >= 0 and symbol >= FIRST_INPUT:
            result = arguments[symbol - FIRST_INPUT]
        else:
            result = emit(program, symbol, left, right)
        stack[height] = result
        height += 1
    return stack[0]


@helper
def run(program: Program, columns: Columns) -> None:
    """Run a finished program on every row, which fills in its totals."""
    _reuse_registers(program)
    for first_row in range(0, columns.shape[1], BLOCK):
        run_block(program, columns, first_row)


@helper
def _reuse_registers(program: Program) -> None:
    """Give each result the register most lately freed, which is likely still in the cache."""
    code, free = program.code, program.stack
    n_free = n_registers = 0
    for index in range(program.length[0]):
        instruction = code[index]
        # It never writes over its own operand: overlap sends a loop down its scalar path.
        if instruction["symbol"] >= 0:
            if not n_free:
                free[0], n_free, n_registers = n_registers, 1, n_registers + 1
            n_free -= 1
            instruction["register"] = free[n_free]
        if instruction["symbol"] < CONSTANT:
            for operand in (instruction["left"], instruction["right"]):
                if code[operand]["last_use"] == index:
                    code[operand]["last_use"] = -1
                    free[n_free] = code[operand]["register"]
                    n_free += 1


@helper
def run_block(program: Program, columns: Columns, first_row: int) -> int:
    """Run the program on the block that starts at `first_row`, and return the block's width."""
    code, registers = program.code, program.registers
    width = min(BLOCK, columns.shape[1] - first_row)
    for index in range(program.length[0]):
        instruction = code[index]
        symbol = instruction["symbol"]
        # Beside a slice, an index is tested for its sign unless it is unsigned.
        left = right = target = registers[np.uint32(instruction["register"]), :width]
        if symbol < CONSTANT:
            left = registers[np.uint32(code[instruction["left"]]["register"]), :width]
            right = registers[np.uint32(code[instruction["right"]]["register"]), :width]
        if symbol == DOT:
            instruction["total"] += dot(left, right)
        elif symbol == PRECISE_DOT:
            instruction["total"] += _precise_dot(left, right)
        else:
            compute(instruction, target, (left, right), columns, first_row, program.library)
    return width


@inlined
def compute(
    instruction: Any,
    target: Block,
    operands: tuple[Block, Block],
    columns: Columns,
    first_row: int,
    library: Library,
) -> None:
    """Write the values of an instruction that leaves a column, from `first_row` on."""
    symbol, (left, right) = instruction["symbol"], operands
    if symbol < FIRST_DEFINED:
        apply(symbol, target, left, right)
    elif symbol < CONSTANT:
        run_routine(symbol, VALUE, target, left, right, library)
    elif symbol == CONSTANT:
        value = instruction["value"]
        for row in range(len(target)):
            target[row] = value
    else:
        source = columns[symbol - FIRST_INPUT, first_row:]
        for row in range(len(target)):
            target[row] = source[row]


@summing
def _precise_dot(left: Columns, right: Columns) -> float:
    total = 0.0
    for row in range(len(left)):
        total += np.float64(left[row]) * np.float64(right[row])
    return total
