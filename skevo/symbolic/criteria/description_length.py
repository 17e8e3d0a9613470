"""Description length: how unlikely a scientist would find a formula, before seeing any data.

All costs are in deviance, which is twice the nats. They began as rough counts of the choices at
each node, and were adjusted on the development half of the law suites.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import Formula, number
from skevo.formulas.functions import BUILT_IN
from skevo.kernels.arrays import Doubles
from skevo.kernels.jit import helper
from skevo.tables.rows import TrainingRows
from skevo.trees.symbols import (
    ABS,
    ARITY,
    CONSTANT,
    DIV,
    FIRST_INPUT,
    IS_WAVE,
    LOG,
    MUL,
    POW,
    SQRT,
    SQUARE,
    symbol_of,
)

OPERATOR = 2.0
_FUNCTIONS = dict.fromkeys(("add", "sub", "mul", "div"), OPERATOR) | {
    **{"neg": 0.1, "square": 2.5, "sqrt": 4.5, "exp": 4.0, "log": 4.0},
    **{"sin": 5.0, "cos": 5.0, "tanh": 15.0, "abs": 9.0, "pow": 8.0},
    **{"asin": 8.0, "pdiv": 8.0, "rlog": 8.0},
}
# Any other function is there because the user expects it.
_OTHER_FUNCTION = 4.0
# A variable costs this beside the choice of its column, and a fitted number this beside log(n).
_VARIABLE, _FITTED = 1.5, 4.0
# These are the costs of 1, and of any other whole number or half up to the limit.
_ONE, _SIMPLE, LARGEST_SIMPLE = 1.5, 4.0, 4.0
# These are the costs of a square, of a root, of a higher whole power, and of any other half.
_SQUARE, _ROOT, _WHOLE_POWER, _HALF_POWER = _FUNCTIONS["square"], _FUNCTIONS["sqrt"], 3.4, 9.0
# A fitted exponent costs this more than another fitted number.
_FITTED_POWER = 2.5
# These are added for a transcendental function within another, and for a wave that is fitted to
# less than a cycle, where it only stands in for some other curve.
_NESTED, _SHORT_WAVE = 4.0, 12.0
# If nothing in a wave is fitted, it costs that only below the first number of cycles. A bare
# column costs it above the second, where it is hardly an angle.
_NO_WAVE, _NO_ANGLE = 0.2, 2.1
# A formula that does not survive a change of units hides a constant that happens to be 1. That
# costs the first value, or the second where a column is taken for an angle.
_COINCIDENCE, _ANGLE = 9.0, 2.0
# Where the units are known, a fitted number costs the first more, and the second if it has a unit.
_PURE_NUMBER, _CARRIED_UNIT = 3.0, 10.0
# A fraction within a fraction costs this more.
_COMPOUND_FRACTION = 1.0
# These are for a bracket in a term of a sum, for a power of one, and for a square less a number.
_BRACKET, _RAISED_BRACKET, _FOLDED_SQUARE = 3.0, 8.0, 14.0
# Of two forms that are otherwise as long, the one that is multiplied out wins by this.
_TIE_BREAK = 0.3
# A pole among the rows can fit any one of them, so it costs this.
_POLE = 20.0
# A wave needs so many distinct values of its argument in each cycle, or it is an alias.
_VALUES_PER_CYCLE = 2.05
_SUMS = ("add", "sub")
_ALGEBRAIC = (*_SUMS, "mul", "div", "pow", "neg", "sqrt")


class Prior(NamedTuple):
    """The costs that depend on the table, in a form that kernels can read."""

    of_symbols: Doubles  # The constant's is that of a fitted number, and the last is any input's.
    degrees: Doubles  # Each input has one, as `degree_of` explains.

    @classmethod
    def of(cls, rows: TrainingRows, degrees: Doubles | None = None) -> Self:
        degrees = np.ones(len(rows.X)) if degrees is None else degrees
        costs = np.full(FIRST_INPUT + 1, _OTHER_FUNCTION)
        costs[: len(BUILT_IN)] = [_FUNCTIONS.get(each.name, _OTHER_FUNCTION) for each in BUILT_IN]
        costs[CONSTANT] = _FITTED + math.log(max(rows.n_observations, 1.0))
        costs[FIRST_INPUT] = _VARIABLE + 2 * math.log(max(len(degrees), 1))
        return cls(costs, degrees)

    @classmethod
    def for_formulas(cls, rows: TrainingRows, knows_units: bool) -> Self:
        """Where the units are known, they leave little choice of which column stands where."""
        prior = cls.of(rows)
        if knows_units:
            prior.of_symbols[FIRST_INPUT] = _VARIABLE
            prior.of_symbols[CONSTANT] += _PURE_NUMBER
        return prior


@helper
def is_simple(value: float) -> bool:
    return abs(value) <= LARGEST_SIMPLE and 2 * value == math.floor(2 * value)


@helper
def number_cost(prior: Prior, value: float) -> float:
    if not is_simple(value):
        return prior.of_symbols[CONSTANT]
    return _ONE if abs(value) in (0.0, 1.0) else _SIMPLE


def unit_cost(prior: Prior, value: float) -> float:
    """Charge a number for carrying a unit, in which no value is simpler than another."""
    return _CARRIED_UNIT + prior.of_symbols[CONSTANT] - number_cost(prior, value)


@helper
def exponent_cost(prior: Prior, value: float) -> float:
    if not (abs(value) < 100 and 2 * value == math.floor(2 * value)):
        return prior.of_symbols[CONSTANT] + _FITTED_POWER
    if abs(value) in (0.0, 1.0):
        return 0.0
    if abs(value) in (0.5, 2.0):
        return _SQUARE if abs(value) == 2 else _ROOT
    return _WHOLE_POWER + max(abs(value) - 4, 0.0) if value == math.floor(value) else _HALF_POWER


@helper
def degree_of(symbol: int, left: float, right: float, exponent: float) -> tuple[float, float]:
    """Give a function's degree, from those of its operands, and the cost of any coincidence.

    A degree is the power of the factor by which a value grows if all columns do. A fitted number
    can take any degree, which NaN stands for.
    """
    if symbol in (MUL, DIV):
        return left + right if symbol == MUL else left - right, 0.0
    if symbol in (SQUARE, SQRT, ABS, POW):
        power = 2.0 if symbol == SQUARE else 0.5 if symbol == SQRT else 1.0
        power = exponent if symbol == POW else power
        return left * power, _COINCIDENCE if symbol == POW and abs(right) > 0 else 0.0
    if ARITY[symbol] == 2:
        return right if math.isnan(left) else left, _COINCIDENCE if abs(left - right) > 0 else 0.0
    if symbol == LOG or not abs(left) > 0:
        return 0.0, 0.0
    return 0.0, _ANGLE if IS_WAVE[symbol] and left == 1 else _COINCIDENCE


@helper
def number_degree(value: float) -> float:
    return 0.0 if is_simple(value) and value != 0 else math.nan


def description_length(
    formula: Formula, prior: Prior, X: Doubles | None = None, is_exact: bool = False
) -> float:
    """Add up a formula's costs. With the rows `X`, those of its waves and poles count too.

    Nothing in an exact formula is a coincidence.
    """
    seen: set[float] = set()

    def describe(part: Formula, above: frozenset[str]) -> tuple[float, float]:
        """Give a part's cost and its degree. `above` names the kinds of operator around it."""
        if part.operator == "variable":
            return float(prior.of_symbols[FIRST_INPUT]), 1.0
        if part.operator == "number":
            is_repeat = abs(part.value) in seen
            seen.add(abs(part.value))
            cost = min(number_cost(prior, part.value), _SIMPLE if is_repeat else math.inf)
            return cost, number_degree(part.value)
        if part.operator == "pow" and part.operands[1].operator == "number":
            (cost, degree), exponent = describe(part.operands[0], above), part.operands[1].value
            return cost + exponent_cost(prior, exponent), degree * exponent
        kind = "function" if part.operator not in _ALGEBRAIC else part.operator
        own = _FUNCTIONS.get(part.operator, _OTHER_FUNCTION)
        own += {"function": _NESTED, "div": _COMPOUND_FRACTION}.get(kind, 0.0) * (kind in above)
        costs, degrees = zip(
            *[describe(each, above | {kind}) for each in part.operands], strict=True
        )
        if part.operator == "div" and part.operands[0] == number(1) and "div" not in above:
            own -= _ONE  # A reciprocal is only a power, unless it makes a compound fraction.
        if part.function is None:
            return own + costs[0], degrees[0]
        if "div" in above and _is_ratio_plus_one(part):
            own += prior.of_symbols[FIRST_INPUT]  # People write a share as a/(a + c).
        own += _style_cost(part) + (0.0 if X is None else _cost_on_rows(part, X))
        degree, coincidence = degree_of(symbol_of(part.function), degrees[0], degrees[-1], math.nan)
        return own + sum(costs) + coincidence * (not is_exact), degree

    return describe(formula, frozenset())[0]


def _is_ratio_plus_one(part: Formula) -> bool:
    match part:
        case Formula("add", (Formula("div", (Formula("variable"), Formula("variable"))), one)):
            return one == number(1)
    return False


def _style_cost(part: Formula) -> float:
    """Charge a sum for being folded up, as in Horner's scheme, where people would write it out."""
    if part.operator not in _SUMS:
        is_bracketed = any(each.operator in _SUMS for each in part.operands)
        return _TIE_BREAK * (part.operator == "mul" and is_bracketed)
    cost = sum(_bracket_cost(term, False) for term in part.operands if term.operator == "mul")
    left, right = part.operands
    is_folded = _is_power_of_sum(left) and part.operator == "sub" and not right.variables
    return cost + _FOLDED_SQUARE * is_folded


def _bracket_cost(factor: Formula, has_partner: bool) -> float:
    """Charge a term for its brackets. A partner is another factor that is no mere number."""
    if factor.operator == "mul":
        left, right = factor.operands
        pairs = (left, right), (right, left)
        return sum(_bracket_cost(own, has_partner or bool(other.variables)) for own, other in pairs)
    return (
        _BRACKET
        if factor.operator in _SUMS
        else _RAISED_BRACKET * (has_partner and _is_power_of_sum(factor))
    )


def _is_power_of_sum(part: Formula) -> bool:
    return part.operator == "pow" and part.operands[0].operator in _SUMS


def _cost_on_rows(part: Formula, X: Doubles) -> float:
    if part.operator == "div":
        factors = (evaluate(base, X) for base in _bases(part.operands[1]))
        return _POLE * any(values.min() < 0 < values.max() for values in factors)
    return _wave_cost(part.operands[0], X) if part.function and part.function.is_wave else 0.0


def _bases(product: Formula) -> list[Formula]:
    if product.operator == "mul":
        return [base for factor in product.operands for base in _bases(factor)]
    return _bases(product.operands[0]) if product.operator == "pow" else [product]


def has_alias(formula: Formula, X: Doubles) -> bool:
    """Tell whether a wave is too fast for the rows to show, and so only looks values up."""
    waves = [part for part in formula.walk() if part.function and part.function.is_wave]
    return any(_wave_cost(wave.operands[0], X) == math.inf for wave in waves)


def _wave_cost(phase: Formula, X: Doubles) -> float:
    """Charge a fitted frequency for the number of others that might have been tried."""
    values = evaluate(phase, X)
    cycles = np.ptp(values) / (2 * math.pi)
    if all(map(is_simple, phase.numbers)):
        is_odd = cycles < _NO_WAVE if phase.operands else cycles > _NO_ANGLE
        return _SHORT_WAVE * is_odd
    if cycles >= 1 and cycles * _VALUES_PER_CYCLE >= len(np.unique(values)):
        return math.inf
    return 2 * math.log(cycles) if cycles >= 1 else _SHORT_WAVE
