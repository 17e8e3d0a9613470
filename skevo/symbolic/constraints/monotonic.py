"""Monotonic constraints, proved over a box by interval arithmetic on the derivative."""

from collections.abc import Mapping
from functools import partial
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from skevo.checks.parameters import ParameterError
from skevo.formulas.algebra import PLAIN
from skevo.formulas.calculus import directional_derivative
from skevo.formulas.factoring import divided_through
from skevo.formulas.formula import Formula, variable
from skevo.formulas.parsing import Parser
from skevo.kernels.arrays import Doubles
from skevo.symbolic.constraints.columns import by_column, entries_of
from skevo.tables.table import Table
from skevo.trees.intervals import ranges
from skevo.trees.steps import Steps, to_steps

# This gives the sign of the slope by each constrained feature. One with `BANNED` goes up and down
# with a constrained column, as a category does, and no formula may have it.
Trends: TypeAlias = Mapping[int, int]
BANNED = 0

# Over a whole range, a formula may go the wrong way by this share of the target's spread.
_ROUNDING = 1e-12
# A proof is given up after so many splits of one box.
_MOST_SPLITS = 80
# A root has an infinite slope at 0, so slopes are bounded from this share of the range on.
_NEXT_TO_ZERO = 1e-20
# A range whose ends have this ratio is split at its geometric mean.
_WIDE = 1e3
# A jump is a huge slope, wherever the argument of the step may be 0.
_JUMP = "step(a) + 1e-30*tanh(1e130*a)"


def check_trends(monotonic_cst: Any) -> None:
    for sign in entries_of("monotonic_cst", monotonic_cst).values():
        if not isinstance(sign, Real) or sign not in (-1, 0, 1):
            raise ParameterError(f"monotonic_cst may hold -1, 0 and 1, not {sign!r:.80}.")


def read_trends(monotonic_cst: Any, table: Table) -> Trends:
    signs = {
        name: int(s) for name, s in by_column("monotonic_cst", monotonic_cst, table).items() if s
    }
    trends = {
        index: signs[feature.column] if feature.keeps_order else BANNED
        for index, feature in enumerate(table.features)
        if feature.column in signs and not feature.marks_gaps
    }
    ordered = {table.features[index].column for index, sign in trends.items() if sign}
    for name in {table.features[index].column for index in trends} - ordered:
        raise ValueError(f"monotonic_cst names {name!r}, whose categories have no order.")
    return trends


@np.errstate(all="ignore")
def is_monotonic(
    formula: Formula, trends: Trends, box: Doubles, spread: float, most_boxes: int = 1000
) -> bool | None:
    """Prove that a formula is defined and keeps its trends in a box, by branch and bound.

    The answer is None if neither a proof nor a fault is found with so many boxes open at once.
    """
    used = formula.variables
    signs = {place: trends[feature] for place, feature in enumerate(used) if feature in trends}
    if not signs or BANNED in signs.values():
        return not signs
    formula = formula.substitute({feature: variable(place) for place, feature in enumerate(used)})
    smooth, box = _smoothed(formula.written_out()), box[used]
    # Each constrained feature has a speed, and a first box in which only that is not 0.
    speeds = {place: variable(len(used) + at) for at, place in enumerate(signs)}
    boxes = np.zeros((len(signs), len(used) + len(signs), 2))
    boxes[:, : len(used)] = box
    for at, (place, sign) in enumerate(signs.items()):
        boxes[at, len(used) + at] = sign * np.ptp(box[place]) / spread
    is_continuous, verdict = all(part.operator != "step" for part in smooth.walk()), None
    # Intervals are tight only where no variable is repeated, so a second form may prove more.
    for rewrite in (lambda each: each, partial(divided_through, idiom=PLAIN)):
        slope = directional_derivative(rewrite(smooth), speeds)
        if (
            verdict := _Proof(smooth, slope, box, is_continuous).holds_in(boxes, most_boxes)
        ) is not None:
            break
    return verdict


def _smoothed(part: Formula) -> Formula:
    """Write out the jumps and the poles that derivatives do not show."""
    operands = tuple(map(_smoothed, part.operands))
    text = _JUMP if part.operator == "step" else part.function and part.function.unprotected
    return (
        Parser("ab").parse(text).substitute(operands) if text else part._replace(operands=operands)
    )


class _Proof:
    def __init__(self, value: Formula, slope: Formula, box: Doubles, is_continuous: bool) -> None:
        self._value: Steps = to_steps(value)
        self._slope: Steps = to_steps(slope)
        self._widths = np.ptp(box, axis=1)
        self._inset = _NEXT_TO_ZERO * is_continuous * self._widths[:, None] * [1, -1]

    def holds_in(self, boxes: Doubles, most_boxes: int) -> bool | None:
        for _ in range(_MOST_SPLITS):
            boxes = boxes[self._least_slopes(boxes) < -_ROUNDING]
            if not len(boxes):
                return True
            middles = self._middles(boxes)
            points = np.repeat(middles[..., None], 2, axis=2)
            if self._least_slopes(points).min() < -_ROUNDING:
                return False
            if len(boxes) > most_boxes:
                break
            which = np.arange(len(boxes)), self._features_to_split(boxes, middles)
            lower, upper = boxes.copy(), boxes.copy()
            lower[*which, 1] = upper[*which, 0] = middles[which]
            boxes = np.concatenate([lower, upper])
        return None

    def _least_slopes(self, boxes: Doubles) -> Doubles:
        """Give minus infinity where the formula or its slope may be undefined."""
        lows = (
            ranges(self._slope, self._off_zero(boxes))[:, 0] + 0 * ranges(self._value, boxes)[:, 0]
        )
        return np.where(np.isnan(lows), -np.inf, lows)

    def _off_zero(self, boxes: Doubles) -> Doubles:
        moved, n = boxes.copy(), len(self._widths)
        moved[:, :n] = np.where(boxes[:, :n] == 0, self._inset, boxes[:, :n])
        return np.sort(moved)

    def _middles(self, boxes: Doubles) -> Doubles:
        low, high = np.moveaxis(self._off_zero(boxes), 2, 0)
        is_wide = np.maximum(high / low, low / high) > _WIDE
        geometric = np.sign(high) * np.sqrt(np.abs(low)) * np.sqrt(np.abs(high))
        return np.where(is_wide, geometric, low / 2 + high / 2)

    def _features_to_split(self, boxes: Doubles, middles: Doubles) -> np.ndarray:
        """Pick the feature whose range blurs the bound most, or else the widest."""
        n = len(self._widths)
        trials = np.repeat(boxes[:, None], n, axis=1)
        trials[:, np.arange(n), np.arange(n)] = middles[:, :n, None]
        lows = self._least_slopes(trials.reshape(-1, *boxes.shape[1:])).reshape(-1, n)
        widths = np.nan_to_num(np.ptp(boxes[:, :n], axis=2) / self._widths)
        return np.lexsort([widths, np.minimum(lows, 0.0)])[:, -1]
