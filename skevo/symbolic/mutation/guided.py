"""Guided growth: find the product of inputs that a part of the tree most wants added to it.

One score test takes a small share of the time of a fit, and gives the new coefficient too.
"""

from skevo.kernels.arrays import Floats
from skevo.kernels.jit import helper
from skevo.kernels.random import below, uniform
from skevo.symbolic.fitting.design import ROOT_WEIGHT
from skevo.symbolic.mutation.filling import Material, Workbench, fill, find_site
from skevo.symbolic.mutation.patterns import Site
from skevo.symbolic.mutation.probe import probed_rows, score_test
from skevo.trees.flat import Nodes, copy_nodes, measure
from skevo.trees.program import Columns
from skevo.trees.symbols import ADD, CONSTANT, DIV, EXP, FIRST_INPUT, MUL, SQUARE

# These were chosen on the development half of the law suites.
# A mutant is the best of so many seeds and sites.
_TRIALS = 3
# A product gets at most so many factors, each of which must raise the gain by this ratio.
_MOST_FACTORS, _WORTHWHILE = 6, 1.05
# Among more inputs than this, each step tries only so many, drawn at random.
_MOST_TRIED = 10
# These shares of the trials make a new term, and multiply a part by 1 plus the product.
_NEW_TERM, _NEW_FACTOR = 0.4, 0.15

# The product, with all that goes around it, has at most so many nodes beside its seed.
_MOST_ADDED_NODES = 3 * _MOST_FACTORS + 6


@helper
def grow_guided(
    choice: int, parent: Nodes, lender: Nodes, material: Material, bench: Workbench
) -> int:
    """Leave the best piece on the bench, and give the point that it replaces, or -1."""
    columns, probe, best, chosen = material.columns, bench.probe, 0.0, -1
    column = probe.spare[0, : probed_rows(columns)]
    room = material.grammar.max_size - parent[0]["size"] - _MOST_ADDED_NODES
    for _ in range(_TRIALS):
        draw = uniform(bench.stream)
        point = 0 if draw < _NEW_TERM else find_site(parent, Site.PART, bench.stream)
        is_factor = point > 0 and draw < _NEW_TERM + _NEW_FACTOR
        if (
            not fill(bench.seed, choice, (parent, lender), point, material, bench)
            or bench.seed[0]["size"] > room
        ):
            continue
        slope = probe.slopes[point] if point else columns[len(columns) + ROOT_WEIGHT]
        _times(column, probe.piece_values[0], slope, False)
        if is_factor:
            _times(column, column, probe.values[point], False)
        gain, coefficient = _best_product(column, columns, bench)
        if gain > best and abs(coefficient) < 1e30:
            best, chosen = gain, point
            size = _write_piece(
                parent, point, is_factor, coefficient, material.patterns.joint, bench
            )
            measure(bench.piece, 0, size, material.grammar.arity)
    return chosen


@helper
def _best_product(column: Floats, columns: Columns, bench: Workbench) -> tuple[float, float]:
    """Multiply or divide `column` by one input after another, and give the gain and coefficient."""
    exponents, trial = bench.exponents, bench.probe.spare[3, : len(column)]
    for index in range(len(exponents)):
        exponents[index] = 0
    gain, coefficient = score_test(column, bench.probe)
    for _ in range(_MOST_FACTORS):
        chosen, bar = -1, gain * _WORTHWHILE
        for index in range(2 * min(len(exponents), _MOST_TRIED)):
            factor = (
                index if len(exponents) <= _MOST_TRIED else below(bench.stream, 2 * len(exponents))
            )
            _times(trial, column, columns[factor // 2], factor % 2 == 1)
            promised, slope = score_test(trial, bench.probe)
            if promised > bar:
                chosen, bar, coefficient = factor, promised, slope
        if chosen < 0:
            break
        _times(column, column, columns[chosen // 2], chosen % 2 == 1)
        exponents[chosen // 2] += -1 if chosen % 2 else 1
        gain = bar
    return gain, coefficient


@helper
def _write_piece(
    parent: Nodes, point: int, is_factor: bool, coefficient: float, joint: int, bench: Workbench
) -> int:
    """Write the parent's part with the product added, in prefix order, and count the nodes."""
    piece = bench.piece
    size = _put(piece, 0, MUL if is_factor else ADD if point else joint, 0.0)
    if not point and joint == MUL and uniform(bench.stream) < 0.25:
        size = _write_product(_put(piece, size, EXP, 0.0), bench)
    elif not point and joint == ADD:
        size = _write_product(size, bench)
    else:
        if is_factor or not point:
            size = _put(piece, _put(piece, size, ADD, 0.0), CONSTANT, 1.0)
        # A new factor's exponent is free, so the coefficient may as well have the other sign.
        sign = -1 if not point and uniform(bench.stream) < (0.7 if coefficient < 0 else 0.3) else 1
        size = _put(piece, _put(piece, size, MUL, 0.0), CONSTANT, sign * coefficient)
        size = _write_product(size, bench)
    return copy_nodes(piece, size, parent, point, parent[point]["size"])


@helper
def _write_product(size: int, bench: Workbench) -> int:
    """Write the seed times the powers of the inputs. A constant seed gives way to a factor."""
    piece, exponents, first = bench.piece, bench.exponents, -1
    for index in range(len(exponents)):
        if first < 0 < exponents[index] and bench.seed[0]["symbol"] == CONSTANT:
            first = index
        elif exponents[index]:
            size = _put(piece, size, MUL if exponents[index] > 0 else DIV, 0.0)
    if first < 0:
        size = copy_nodes(piece, size, bench.seed, 0, bench.seed[0]["size"])
    else:
        size = _write_power(piece, size, first, exponents[first])
    for index in range(len(exponents) - 1, -1, -1):
        if exponents[index] and index != first:
            size = _write_power(piece, size, index, abs(exponents[index]))
    return size


@helper
def _write_power(piece: Nodes, size: int, index: int, exponent: int) -> int:
    while exponent > 1:
        if exponent % 2:
            size = _put(piece, _put(piece, size, MUL, 0.0), FIRST_INPUT + index, 0.0)
        size, exponent = _put(piece, size, SQUARE, 0.0), exponent // 2
    return _put(piece, size, FIRST_INPUT + index, 0.0)


@helper
def _put(piece: Nodes, size: int, symbol: int, value: float) -> int:
    piece[size]["symbol"], piece[size]["value"] = symbol, value
    return size + 1


@helper
def _times(target: Floats, column: Floats, values: Floats, divides: bool) -> None:
    if divides:
        for row in range(len(target)):
            target[row] = column[row] / values[row]
    else:
        for row in range(len(target)):
            target[row] = column[row] * values[row]
