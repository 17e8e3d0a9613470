"""Run a float32 program with pairs of instructions fused, so that half the results go unstored.

Which pairs fuse depends on which trees share the program. So a pair rounds twice, exactly as its
two instructions would, and is never a fused multiply-add.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from skevo.kernels.arrays import Floats
from skevo.kernels.dispatch import switch
from skevo.kernels.jit import helper, inlined, kernel
from skevo.kernels.simd import BLOCK as CHUNK
from skevo.kernels.simd import Lanes, load, store, total, uncontracted, zeros
from skevo.trees.flat import Indices
from skevo.trees.program import DOT, Program, compute
from skevo.trees.symbols import ABS, ADD, CONSTANT, DIV, MUL, SQUARE, SUB

# A register is so many chunks, each of which the processor holds as one value.
_CHUNKS = 8
BLOCK = _CHUNKS * CHUNK

# The first of a pair is one of these, and the second takes its result as `x`.
_FIRSTS = ("a + b", "a - b", "a * b", "a / b", "abs(a)", "a")
_SECONDS = ("x", "x + c", "x - c", "c - x", "x * c", "x / c", "c / x")
_NO_FIRST, _NO_SECOND = len(_FIRSTS) - 1, 0
# This second adds the products of `x` and `c` to a total.
_SUMMING = len(_SECONDS)
# An instruction's `last_use` becomes this when it gets its register.
_HAS_REGISTER = -1
AS_IT_IS = -1


def _numbered(texts: tuple[str, ...], by_symbol: dict[int, str]) -> NDArray[np.int64]:
    """Give the place among the texts for each symbol, or -1. All leaves count as `CONSTANT`."""
    places = np.full(CONSTANT + 1, -1)
    places[list(by_symbol)] = [texts.index(text) for text in by_symbol.values()]
    return places


_AS_FIRST = _numbered(
    _FIRSTS,
    {ADD: "a + b", SUB: "a - b", MUL: "a * b", DIV: "a / b", SQUARE: "a * b", ABS: "abs(a)"},
)
_AS_SECOND = np.array(
    [
        _numbered(_SECONDS, {ADD: "x + c", SUB: "x - c", MUL: "x * c", DIV: "x / c"}),
        _numbered(_SECONDS, {ADD: "x + c", SUB: "c - x", MUL: "x * c", DIV: "c / x"}),
    ]
)

PAIR = np.dtype(
    [
        ("first", np.int16),  # With -1 here, the instruction is no arithmetic and runs alone.
        ("second", np.int16),
        ("later", np.uint32),  # This is the later of the two instructions.
        *[(register, np.uint32) for register in ("a", "b", "c", "target")],
    ],
    align=True,
)


class Fused(NamedTuple):
    """Room to run a program in pairs."""

    program: Program
    pairs: NDArray[Any]
    chunks: Floats  # This is another view of the program's registers.

    @classmethod
    def of(cls, program: Program) -> Self:
        """The program's registers must be `BLOCK` long."""
        return cls(program, np.empty(program.length[0], PAIR), in_chunks(program.registers))


class Summand(NamedTuple):
    """What a sum makes of each value `x` before weighting it.

    A sum takes the commonest losses in its stride, as their four instructions would be a third of
    a program. Each is the function `symbol` of `(y - x) * scale`.
    """

    symbol: int  # This is SQUARE or ABS, or AS_IT_IS for the value itself.
    scale: float
    y: Floats  # It holds the target in chunks.


def in_chunks(values: Floats) -> Floats:
    return values.reshape(-1, CHUNK)


def padded(columns: Floats) -> Floats:
    """Fill the last chunk with copies of the last row. The last column, their weight, is 0."""
    longer = np.pad(columns, [(0, 0), (0, -columns.shape[1] % CHUNK)], mode="edge")
    longer[-1, columns.shape[1] :] = 0
    return longer


@kernel
def run_fused(fused: Fused, columns: Floats, summand: Summand) -> None:
    """Run a finished program on `padded` columns, which fills in its totals."""
    (program, pairs, chunks), start = fused, _pair_up(fused)
    for first_row in range(0, columns.shape[1], BLOCK):
        width = min(BLOCK, columns.shape[1] - first_row)
        first_chunk, n_chunks = first_row // CHUNK, width // CHUNK
        for index in range(start, len(pairs)):
            pair = pairs[index]
            if pair["first"] < 0:
                operands = program.registers[pair["a"]], program.registers[pair["b"]]
                alone, target = program.code[pair["later"]], program.registers[pair["target"]]
                compute(alone, target[:width], operands, columns, first_row, program.library)
            elif pair["second"] == _SUMMING:
                sums = _sum_any(pair["first"], pair, chunks, n_chunks, summand, first_chunk)
                program.code[pair["later"]]["total"] += total(sums)
            else:
                _store_any(pair["first"] * len(_SECONDS) + pair["second"], pair, chunks, n_chunks)


@helper
def _pair_up(fused: Fused) -> int:
    """Write the pairs, last to first, and return the place of the first.

    A result takes a register at its last use, and hands it back where it is computed.
    """
    code, free, start = fused.program.code, fused.program.stack, len(fused.pairs)
    n_free = fused.program.length[0]
    for place in range(n_free):
        free[place] = n_free - 1 - place
    for index in range(fused.program.length[0] - 1, -1, -1):
        later = code[index]
        if later["symbol"] != DOT and later["last_use"] != _HAS_REGISTER:
            continue  # It is the first of a pair, or nothing reads it.
        start -= 1
        pair = fused.pairs[start]
        pair["later"], pair["target"] = index, later["register"]
        if later["symbol"] >= CONSTANT:
            pair["first"], pair["a"], pair["b"] = -1, 0, 0
        else:
            a, b, c = _choose_operations(pair, later, code[index - 1])
            pair["a"], n_free = _claim(code[a], free, n_free)
            pair["b"], n_free = _claim(code[b], free, n_free)
            pair["c"], n_free = _claim(code[c], free, n_free)
        if later["symbol"] != DOT:
            free[n_free] = later["register"]
            n_free += 1
    return start


@inlined
def _choose_operations(pair: Any, later: Any, earlier: Any) -> tuple[int, int, int]:
    """Fuse two neighbours if only the later reads the earlier. Give the operands' instructions."""
    symbol, left, right = later["symbol"], later["left"], later["right"]
    is_right = right == pair["later"] - 1
    first = _AS_FIRST[min(max(earlier["symbol"], 0), CONSTANT)]
    second = _SUMMING if symbol == DOT else _AS_SECOND[int(is_right), symbol]
    if (earlier["last_use"] == pair["later"]) & (left != right) & (first >= 0) & (second >= 0):
        pair["first"], pair["second"] = first, second
        return earlier["left"], earlier["right"], left if is_right else right
    if symbol == DOT:
        pair["first"], pair["second"] = _NO_FIRST, _SUMMING
    else:
        pair["first"], pair["second"] = _AS_FIRST[symbol], _NO_SECOND
    return left, right, right


@inlined
def _claim(operand: Any, free: Indices, n_free: int) -> tuple[int, int]:
    """Give an operand's register, the one most lately freed if it has none, and the number left."""
    is_new, top = operand["last_use"] != _HAS_REGISTER, free[n_free - 1]
    operand["register"] = top if is_new else operand["register"]
    operand["last_use"] = _HAS_REGISTER
    return operand["register"], n_free - is_new


@uncontracted
def _summed(x: Lanes, summand: Summand, chunk: int) -> Lanes:
    if summand.symbol == AS_IT_IS:
        return x
    error = (load(summand.y, chunk) - x) * summand.scale
    return error * error if summand.symbol == SQUARE else abs(error)


_first = switch(
    "_first(place, a, b)",
    "return {}",
    {f"place == {place}": text for place, text in enumerate(_FIRSTS)},
    decorator=uncontracted,
)
_second = switch(
    "_second(place, x, c)",
    "return {}",
    {f"place == {place}": text for place, text in enumerate(_SECONDS)},
    decorator=uncontracted,
)


@inlined
def _store_pair(first: int, second: int, pair: Any, chunks: Floats, n_chunks: int) -> None:
    a, b, c = pair["a"] * _CHUNKS, pair["b"] * _CHUNKS, pair["c"] * _CHUNKS
    target = pair["target"] * _CHUNKS
    for at in range(n_chunks):
        x = _first(first, load(chunks, a + at), load(chunks, b + at))
        store(chunks, target + at, _second(second, x, load(chunks, c + at)))


@uncontracted
def _sum_pair(
    first: int, pair: Any, chunks: Floats, n_chunks: int, summand: Summand, first_chunk: int
) -> Lanes:
    a, b, c = pair["a"] * _CHUNKS, pair["b"] * _CHUNKS, pair["c"] * _CHUNKS
    sums = zeros()
    for at in range(n_chunks):
        x = _first(first, load(chunks, a + at), load(chunks, b + at))
        sums = sums + _summed(x, summand, first_chunk + at) * load(chunks, c + at)
    return sums


# These two give each kind of pair a loop of its own. Choosing within the loop is a third slower.
_store_any = switch(
    "_store_any(case, pair, chunks, n_chunks)",
    "store_pair({}, pair, chunks, n_chunks)",
    {
        f"case == {first * len(_SECONDS) + second}": f"{first}, {second}"
        for first in range(_NO_FIRST)
        for second in range(len(_SECONDS))
    },
    real="int",
    decorator=inlined,
    store_pair=_store_pair,
)
_sum_any = switch(
    "_sum_any(first, pair, chunks, n_chunks, summand, first_chunk)",
    "return sum_pair({}, pair, chunks, n_chunks, summand, first_chunk)",
    {f"first == {first}": str(first) for first in range(len(_FIRSTS))},
    real="int",
    decorator=inlined,
    sum_pair=_sum_pair,
)
