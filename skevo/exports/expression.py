"""Write a model as one expression, in a language whose arithmetic is not that of NumPy.

NumPy carries an infinity on, and a later operation may make it finite again, as in `tanh(1/0)`.
SQL and Excel stop at it. So an operation that can leave its domain gets a guard, which gives an
infinity if that may be absorbed later, and otherwise simply makes the row undefined.
"""

import math
import re
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, get_args

import numpy as np

from skevo.exports.bounds import Bounds, bounds_of
from skevo.exports.features import variables_of, write_features
from skevo.exports.language import Language, Verbatim, plain_labels
from skevo.exports.predictor import Predictor
from skevo.formulas.evaluation import evaluate
from skevo.formulas.formula import Formula, call, number
from skevo.formulas.functions import Function
from skevo.formulas.printing import Code

# The exponential of anything greater overflows.
LARGEST_EXPONENT = 709.78
# Values that are so many times their range are harmed by numbers of only 15 digits.
_FAR_FROM_ZERO = 1e3
# A hazard is a way in which an operation may leave its domain. A pole can give an infinity.
Pole = Literal["div", "log", "exp", "inverse_root", "inverse_power", "pow"]
Hazard = Pole | Literal["sqrt", "asin", "decay", "root", ""]


class TooLongError(Exception):
    """The text has outgrown its language's `longest`."""


class Fate(IntEnum):
    """What becomes of an infinity at some place in a formula."""

    LOST = 0  # The row is undefined.
    ABSORBED = 1  # The row may yet be finite.
    CAPPED = 2  # Moreover, any huge number would have the same result.


class Value(NamedTuple):
    formula: Formula
    bounds: Bounds
    has_pole: bool = False  # If so, a guard within it may make it infinite.


class Expression(Language):
    """A language without statements."""

    templates: ClassVar[Mapping[str, str]]  # These are the functions that it writes in its own way.
    longest: ClassVar[float]  # Nested guards may double a text again and again, so it stops here.

    @cached_property
    def needs_all_digits(self) -> bool:
        """Whether the model may hold a difference such as x - 1000000000.1234567."""
        columns = [each for each in self.table.columns if each.holds == "numbers"]
        return any(
            abs(each.low) > _FAR_FROM_ZERO * (each.high - each.low)
            for each in [*columns, self.table.target]
        )

    def template(self, function: Function) -> str:
        if isinstance(function, Verbatim):
            return function.value
        return self.templates.get(function.name) or super().template(function)

    def fill(self, template: str, operands: Sequence[Code]) -> Code:
        fields = re.findall(r"\{(\d+)\}", template)
        if sum(len(operands[int(field)][0]) for field in fields) > self.longest:
            raise TooLongError
        return super().fill(template, operands)

    @abstractmethod
    def guard(self, part: Formula, hazard: Hazard, fate: Fate, values: Sequence[Value]) -> Formula:
        """Write one operation so that it follows NumPy."""

    @abstractmethod
    def or_else(self, value: Value, fallback: float) -> Formula:
        """Give a value where it is finite, and otherwise the fallback."""

    @abstractmethod
    def first_greatest(self, scores: Sequence[Formula], labels: Sequence[Formula]) -> Formula:
        """Give the label of the greatest score, or of the first among equals."""

    @abstractmethod
    def string(self, text: str) -> str:
        """Write a text as a literal."""

    def joint_chance(self, first: Formula, second: Formula) -> Formula:
        """Multiply two chances, however tiny they are."""
        return call("mul", first, second)

    def result(self, predictor: Predictor, output: str, of: int) -> Formula:
        """Give a regressor's prediction, or a classifier's `output` for the class numbered `of`."""
        if predictor.classes is None:
            return self._outputs(predictor, [0])[0]
        place, n_outputs = predictor.order.index(of), len(predictor.fallbacks)
        if output == "log_odds":
            [odds] = self._outputs(predictor, [min(place, n_outputs - 1)])
            return odds if place < n_outputs else call("neg", odds)
        needed = range(n_outputs if output == "class" else min(place + 1, n_outputs))
        log_odds = list(map(self.reusable_leaf, self._outputs(predictor, needed)))
        if output == "probability":
            return self._chances(log_odds, self._logistic)[place]
        labels = [self.leaf(self._label(each)) for each in plain_labels(predictor.classes)]
        if n_outputs == 1:
            return self.first_greatest([number(0), *log_odds], labels)
        chances = list(map(self.reusable_leaf, self._chances(log_odds, _short_logistic)))
        return self.first_greatest([chances[at] for at in np.argsort(predictor.order)], labels)

    def _chances(
        self, log_odds: Sequence[Formula], logistic: Callable[[Formula], Formula]
    ) -> list[Formula]:
        """Give each class in order its share of what the earlier ones left, and then the rest."""
        chances, left = [logistic(log_odds[0])], logistic(call("neg", log_odds[0]))
        for odds in log_odds[1:]:
            left = self.reusable_leaf(left)
            chances.append(self.joint_chance(left, logistic(odds)))
            left = self.joint_chance(left, logistic(call("neg", odds)))
        return [*chances, left]

    def _logistic(self, log_odds: Formula) -> Formula:
        is_negated = log_odds.operator == "neg"
        against = log_odds.operands[0] if is_negated else call("neg", log_odds)
        exponent = Value(against, Bounds(-math.inf, math.inf))
        odds = self.guard(call("exp", exponent.formula), "exp", Fate.CAPPED, [exponent])
        return call("div", 1, call("add", 1, odds))

    def _label(self, label: Any) -> str:
        if isinstance(label, str):
            return self.string(self.checked(label))
        return str(label).upper()

    def _outputs(self, predictor: Predictor, chosen: Sequence[int]) -> list[Formula]:
        steps = {at: predictor.steps[at].written_out() for at in chosen}
        features = write_features(self, predictor.features, variables_of(steps.values()))
        inputs = {
            at: Value(self.reusable_leaf(each), bounds) for at, (each, bounds) in features.items()
        }
        return [
            self.or_else(self._guarded(step, inputs, Fate.LOST), predictor.fallbacks[at])
            for at, step in steps.items()
        ]

    def _guarded(self, part: Formula, inputs: Mapping[int, Value], fate: Fate) -> Value:
        if part.operator == "variable":
            return inputs[int(part.value)]
        if part.operator == "number":
            return Value(part, Bounds.of([part.value]), math.isinf(part.value))
        base, exponent = part.operands[0], part.operands[-1]
        is_exponential = part.operator == "pow" and base.operator == "number" and base.value > 0
        if is_exponential and exponent.variables:  # The guard of exp is far shorter.
            part = call("exp", call("mul", math.log(base.value), exponent))
        fates = zip(part.operands, _fates(part, fate), strict=False)
        operands = [self._guarded(operand, inputs, own) for operand, own in fates]
        part = part._replace(operands=tuple(operand.formula for operand in operands))
        if all(operand.operator == "number" for operand in part.operands):
            return self._guarded(number(evaluate(part, np.empty((0, 1)))[0]), inputs, fate)
        ranges = [operand.bounds for operand in operands]
        bounds, hazard = bounds_of(part, ranges), _hazard(part, ranges)
        is_pole = fate != Fate.LOST and hazard in get_args(Pole)
        has_pole = not bounds.is_finite and (is_pole or any(each.has_pole for each in operands))
        return Value(self.guard(part, hazard, fate, operands), bounds, has_pole)


def _short_logistic(log_odds: Formula) -> Formula:
    """Give a chance with no guard. It loses the digits of a tiny one, which is never the best."""
    return call("add", 0.5, call("mul", 0.5, call("tanh", call("div", log_odds, 2))))


def _fates(part: Formula, fate: Fate) -> tuple[Fate, Fate]:
    """Give the fate of an infinity in each operand, given that of one in the result."""
    passed, last = min(fate, Fate.ABSORBED), part.operands[-1]
    match part.operator:
        case "add" | "sub" | "mul" | "neg" | "abs":
            return fate, fate
        case "tanh" | "atan" | "erf" | "step" | "min" | "max":
            return Fate.CAPPED, Fate.CAPPED
        case "sin" | "cos" | "asin":
            return Fate.LOST, Fate.LOST
        case "div" | "pdiv" | "sqrt" | "log" | "rlog":
            return passed, Fate.ABSORBED
        case "pow" if last.operator == "number" and last.value > 0:
            return passed, passed
    return Fate.ABSORBED, Fate.ABSORBED


def _hazard(part: Formula, operands: Sequence[Bounds]) -> Hazard:
    """Name the way in which an operation may leave its domain, if there is one."""
    first, last = operands[0], operands[-1]
    is_constant = last.low == last.high
    match part.operator:
        case "div" if last.has_zero:
            return "div"
        case "log" if first.low <= 0:
            return "log"
        case "sqrt" if first.low < 0:
            return "sqrt"
        case "asin" if first.low < -1 or first.high > 1:
            return "asin"
        case "exp" if first.high > LARGEST_EXPONENT:
            return "exp"
        case "exp" if first.low < -LARGEST_EXPONENT:
            return "decay"
        case "pow" if is_constant and last.low > 0:
            return "root" if first.low < 0 and last.low % 1 else ""
        case "pow" if is_constant and last.low < 0 and last.low % 1:
            return "inverse_root" if first.low <= 0 else ""
        case "pow" if is_constant and last.low < 0:
            return "inverse_power" if first.has_zero else ""
        case "pow":
            return "pow"
    return ""
