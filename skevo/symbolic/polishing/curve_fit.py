"""Fit the numbers of one formula in float64, with SciPy's Levenberg-Marquardt."""

from collections.abc import Collection, Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import leastsq

from skevo.formulas.evaluation import to_function
from skevo.formulas.formula import Formula
from skevo.kernels.arrays import Doubles
from skevo.symbolic.yardstick import Yardstick
from skevo.tables.rows import TrainingRows

Mask = NDArray[np.bool_]

# A row on which the formula is undefined has this residual, in spreads of the target.
_FAR_OFF = 1e6
# Central differences take this share of each number as their step.
_STEP = 1e-6
# This damping keeps numbers that the data cannot separate from drifting apart.
_DAMPING = 1e-8
# A fit ends once a step gains less than this much deviance, or after so many evaluations.
_NEGLIGIBLE_GAIN, _MOST_EVALUATIONS = 0.01, 40
# Any loss but the squared error is reweighted so many times, with this floor on the residuals.
_REWEIGHTINGS, _SMALLEST_RESIDUAL = 6, 0.1


class CurveFit:
    """One formula on some rows. `anchors`, and exponents that are whole or half, stay fixed."""

    def __init__(
        self,
        formula: Formula,
        rows: TrainingRows,
        yardstick: Yardstick,
        anchors: Collection[Formula],
    ) -> None:
        self.rows, self._yardstick, self._function = rows, yardstick, to_function(formula)
        self._far_off = _FAR_OFF / np.sqrt(rows.weight + 1e-200)
        roles = np.array(list(_roles(formula, anchors)), str)
        self.start, self.is_exponent = formula.numbers, roles == "exponent"
        self.free: Mask = (roles != "anchor") & ~(self.is_exponent & (self.start % 0.5 == 0))

    def residuals(self, numbers: Doubles) -> Doubles:
        residuals = (self.rows.y - self._function(self.rows.X, numbers)) / self._yardstick.spread
        return np.where(np.abs(residuals) < self._far_off, residuals, self._far_off)

    def unexplained(self, numbers: Doubles) -> float:
        loss = self._yardstick.loss
        return loss.unexplained((self.rows.weight * loss.values(self.residuals(numbers))).mean())

    def jacobian(self, numbers: Doubles, free: Mask) -> Doubles:
        """Give the residuals' slope by each free number, as a row, all from one evaluation."""
        places = np.flatnonzero(free)
        sizes = _STEP * np.abs(np.where(numbers, numbers, 1.0)[places])
        steps = np.zeros((len(numbers), len(places), 1))
        steps[places, np.arange(len(places)), 0] = sizes
        up, down = (self.residuals(numbers[:, None, None] + side) for side in (steps, -steps))
        return np.nan_to_num((up - down) / (2 * sizes[:, None]), posinf=0.0, neginf=0.0)

    def solve(self, start: Doubles, free: Mask) -> Doubles:
        """Fit the free numbers. The result is never worse than the start."""
        numbers, loss = start, self._yardstick.loss
        for _ in range(0 if not free.any() else 1 if loss.is_least_squares else _REWEIGHTINGS):
            weight = self.rows.weight
            if not loss.is_least_squares:
                weight = weight * loss.working_weights(self.residuals(numbers), _SMALLEST_RESIDUAL)
            trial = self._least_squares(numbers, free, np.sqrt(weight))
            if not (
                np.isfinite(trial).all() and self.unexplained(trial) < self.unexplained(numbers)
            ):
                break
            numbers = trial
        return numbers

    def _least_squares(self, start: Doubles, free: Mask, root_weight: Doubles) -> Doubles:
        # MINPACK works on multiples of the start, so that no magnitude overflows in it.
        unit = np.where(start, start, 1.0)[free]

        def numbers_at(multiples: Doubles) -> Doubles:
            numbers = start.copy()
            numbers[free] = multiples * unit
            return numbers

        def residuals(multiples: Doubles) -> Doubles:
            return np.append(self.residuals(numbers_at(multiples)) * root_weight, 0 * unit)

        def jacobian(multiples: Doubles) -> Doubles:
            slopes = self.jacobian(numbers_at(multiples), free) * unit[:, None] * root_weight
            return np.hstack([slopes, np.diag(_DAMPING * np.linalg.norm(slopes, axis=1))])

        tolerance = _NEGLIGIBLE_GAIN / self.rows.n_observations
        limits = {"ftol": tolerance, "xtol": 1e-15, "maxfev": _MOST_EVALUATIONS}
        found = leastsq(residuals, start[free] / unit, (), jacobian, True, True, **limits)
        return numbers_at(found[0])


def _roles(formula: Formula, anchors: Collection[Formula], role: str = "constant") -> Iterator[str]:
    """Tell of each number in turn whether it is in an anchor, an exponent or another constant."""
    role = "anchor" if formula in anchors else role
    if formula.operator == "number":
        yield role
    for index, operand in enumerate(formula.operands):
        is_exponent = (formula.operator, index, operand.operator) == ("pow", 1, "number")
        yield from _roles(operand, anchors, "exponent" if is_exponent else role)
