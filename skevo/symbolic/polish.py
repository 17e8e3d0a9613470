"""The last touch, in float64: fit a short formula's numbers, and snap them to simple values."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from skevo.base.protocols import TrainingRows
from skevo.formulas.algebra import Idiom, simplify
from skevo.formulas.factoring import shorten
from skevo.formulas.formula import Formula, call, evaluate, to_function
from skevo.kernels.arrays import Doubles
from skevo.symbolic.inputs import centre_and_scale
from skevo.symbolic.rules import EXACT

_ROWS = 2000
# A snap may cost this much of the misfit: the simple value lies within three standard errors.
_TOLERATED = 9.0
_FAR_OFF = 1e6  # the residual, in spreads of the target, of a row where the formula is undefined


@np.errstate(all="ignore")
def polish(formula: Formula, rows: TrainingRows, is_robust: bool, idiom: Idiom) -> Formula:
    """Fit, snap and simplify, again and again while that shortens the formula."""
    rows = rows.head(_ROWS)
    formula = simplify(_without_idle_abs(formula, rows.X), idiom)
    while True:
        fit = _Fit(formula, rows, is_robust, idiom)
        snapped = shorten(formula.with_numbers(fit.snapped()), idiom)
        # Brackets that differ only in their last digits are one bracket.
        rounded = [float(f"{value:.9g}") for value in snapped.numbers]
        merged = snapped if idiom.anchors else simplify(snapped.with_numbers(rounded), idiom)
        if min(snapped.size, merged.size) >= formula.size:
            return snapped
        formula = min(snapped, merged, key=lambda variant: variant.size)


def _without_idle_abs(formula: Formula, X: Doubles) -> Formula:
    operands = tuple(_without_idle_abs(operand, X) for operand in formula.operands)
    if formula.operator == "abs":
        values = evaluate(operands[0], X)
        if values.min() >= 0 or values.max() <= 0:
            return call("mul", 1 if values.min() >= 0 else -1, *operands)
    return formula._replace(operands=operands)


def _is_free(formula: Formula, idiom: Idiom) -> Iterator[bool]:
    """For each number in turn. Anchors and simple exponents stay as they are."""
    if formula.operator == "number":
        yield True
    elif formula in idiom.anchors:
        yield from [False] * len(formula.numbers)
    for index, operand in enumerate(() if formula in idiom.anchors else formula.operands):
        if (formula.operator, index, operand.operator) == ("pow", 1, "number"):
            yield operand.value % 0.5 != 0
        else:
            yield from _is_free(operand, idiom)


class _Fit:
    def __init__(self, formula: Formula, rows: TrainingRows, is_robust: bool, idiom: Idiom) -> None:
        self.function, self.start = to_function(formula), formula.numbers
        self.free = np.array(list(_is_free(formula, idiom)), bool)
        self.X, self.y, weight = rows.X, rows.y, rows.weight
        spread = centre_and_scale(self.y, weight, is_robust)[1]
        self.scale = np.sqrt(weight) / spread
        self.is_robust = is_robust
        self.n_observations = rows.n_observations

    def snapped(self) -> Doubles:
        """Fix one number after another, the least certain first, while the fit stays as good."""
        free = self.free.copy()
        numbers, error = self._solve(self.start, free)
        floor = 1e-12 * EXACT if error < EXACT else 0.0
        limit = (error + floor) * np.exp(_TOLERATED / self.n_observations) + 1e4 * floor
        for _ in range(2 * free.sum()):
            for place, value in self._simple_values(numbers, free, limit):
                trial, others = numbers.copy(), free.copy()
                trial[place], others[place] = value, False
                trial, error = self._solve(trial, others)
                if error <= limit:
                    numbers, free = trial, others
                    break
            else:
                break
        return numbers

    def _residuals(self, numbers: Doubles) -> Doubles:
        residuals = (self.function(self.X, numbers) - self.y) * self.scale
        return np.where(np.abs(residuals) < _FAR_OFF, residuals, _FAR_OFF)

    def _error(self, residuals: Doubles) -> float:
        return float(np.mean(np.abs(residuals)) ** 2 if self.is_robust else np.mean(residuals**2))

    def _jacobian(self, numbers: Doubles, free: NDArray[np.bool_]) -> Doubles:
        """By central differences, all in one evaluation."""
        places = np.flatnonzero(free)
        steps = np.zeros((len(numbers), len(places), 1))
        steps[places, np.arange(len(places)), 0] = sizes = 1e-6 * np.abs(
            np.where(numbers, numbers, 1.0)[places]
        )
        up, down = (self._residuals(numbers[:, None, None] + side) for side in (steps, -steps))
        return ((up - down) / (2 * sizes[:, None])).T

    def _solve(self, start: Doubles, free: NDArray[np.bool_]) -> tuple[Doubles, float]:
        """Gauss-Newton from nearby, halving any step that does not help."""
        numbers, residuals = start, self._residuals(start)
        error = self._error(residuals)
        for _ in range(30 if free.any() else 0):
            trust = self._trust(residuals)
            design, norms = _normalised(self._jacobian(numbers, free) * trust[:, None])
            step = np.zeros_like(numbers)
            step[free] = np.linalg.lstsq(design, -residuals * trust, rcond=1e-9)[0] / norms
            for length in (1, 0.25, 0.05):
                trial = self._residuals(numbers + length * step)
                if self._error(trial) < error and np.isfinite(step).all():
                    numbers, residuals = numbers + length * step, trial
                    break
            before, error = error, self._error(residuals)
            if error >= before * (1 - 0.05 / self.n_observations):
                break
        return numbers, error

    def _trust(self, residuals: Doubles) -> Doubles:
        """Row factors under which a squared residual stands for an absolute one."""
        if not self.is_robust:
            return np.ones_like(residuals)
        typical = np.median(np.abs(residuals)) + 1e-20
        return np.sqrt(typical / np.maximum(np.abs(residuals), 0.1 * typical))

    def _simple_values(
        self, numbers: Doubles, free: NDArray[np.bool_], error: float
    ) -> list[tuple[int, float]]:
        """Snaps that a linear estimate finds plausible; those to 0 first, as they save most."""
        if not free.any():
            return []
        design, norms = _normalised(self._jacobian(numbers, free))
        covariance = np.linalg.inv(design.T @ design + 1e-13 * np.eye(len(norms)))
        variance = (
            np.abs(np.diag(covariance)) * max(error, 1e-14) * len(self.y) / self.n_observations
        )
        reach = np.sqrt(_TOLERATED * variance) / norms
        options = []
        for place, value, slack in zip(np.flatnonzero(free), numbers[free], reach, strict=True):
            for rank, simple in enumerate(
                (0.0, np.sign(value), np.round(2 * value) / 2, np.sign(value) * np.pi / 2)
            ):
                is_near = not simple or error < EXACT or abs(simple - value) < 0.05 * abs(value)
                if abs(simple - value) <= slack and is_near and abs(simple) < 100:
                    options.append((rank, abs(simple - value) / slack, int(place), simple))
        return [(place, simple) for *_, place, simple in sorted(options)]


def _normalised(design: Doubles) -> tuple[Doubles, Doubles]:
    """Columns of length 1, and their former lengths. One that has overflowed is left at 0."""
    design = np.nan_to_num(design, posinf=0.0, neginf=0.0)
    peaks = np.abs(design).max(axis=0)
    peaks[peaks == 0] = 1.0
    norms = peaks * np.maximum(np.linalg.norm(design / peaks, axis=0), 1.0)
    return design / norms, norms
