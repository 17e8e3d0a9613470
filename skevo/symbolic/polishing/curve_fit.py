"""Fit the constants of one curve in float64, by Levenberg-Marquardt from any number of starts."""

from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from skevo.formulas.calculus import Tape
from skevo.formulas.curve import Curve
from skevo.formulas.evaluation import BLOCK_ROWS
from skevo.kernels.arrays import Doubles
from skevo.losses.yardstick import Yardstick
from skevo.tables.rows import TrainingRows

Mask = NDArray[np.bool_]

# Any less damping than this is none, or rounding would drive inseparable constants apart.
_LEAST_DAMPING, _MOST_DAMPING = 1e-13, 1e8
# The damping is multiplied by these after a success and after a failure, which makes it this much.
_AFTER_SUCCESS, _AFTER_FAILURE, _LEAST_AFTER_FAILURE = 0.1, 8.0, 1e-10
# A direction whose singular value is under the first share of the largest changes no prediction,
# and a constant that moves along it by more than the second share cannot be told from the others.
_SINGULAR, _ENTANGLED = 1e-12, 1e-5


class Effort(NamedTuple):
    """How a descent starts, and how far it goes."""

    damping: float
    most_steps: int
    negligible_gain: float  # It ends once a step promises less than this much deviance.
    smallest_residual: float = 0.1  # This is the floor of `Loss.working`.
    projects: bool = True  # If so, it asks for a `CurveFit` that does.


QUICK = Effort(damping=1e-8, most_steps=30, negligible_gain=0.01, projects=False)
# An evolved form may have a long, flat valley, along which further steps only inflate its numbers.
CAREFUL = Effort(damping=1e-8, most_steps=25, negligible_gain=1e-3, smallest_residual=1e-4)
THOROUGH = Effort(damping=1e-8, most_steps=300, negligible_gain=1e-9, smallest_residual=1e-4)


class CurveFit:
    """One curve on some rows. Its methods take values for all the constants, or rows of them.

    With `projects`, the constants in which it is linear are solved for at every step. That is
    variable projection, which converges from much further away.
    """

    def __init__(
        self, curve: Curve, rows: TrainingRows, yardstick: Yardstick, projects: bool = False
    ) -> None:
        self.curve, self.rows, self.yardstick = curve, rows, yardstick
        self._tape, self._loss = Tape(curve.form), yardstick.loss
        self.all: Mask = np.ones(len(curve.values), bool)
        is_solvable = projects and self._loss.is_least_squares
        self._is_linear = np.array(curve.is_linear, bool) if is_solvable else ~self.all

    @np.errstate(all="ignore")
    def residuals(self, values: Doubles) -> Doubles:
        predictions = self._tape.forward(self.rows.X, values.T[..., None])[0]
        residuals = self._loss.residuals(self.rows.y, predictions, self.yardstick.spread)
        return np.broadcast_to(residuals, (*values.shape[:-1], len(self.rows.y)))

    def unexplained(self, values: Doubles) -> Doubles:
        """Give the share of the variation that is left, or infinity if any row is undefined."""
        return self._unexplained(self.residuals(values))

    @np.errstate(all="ignore")
    def jacobian(self, values: Doubles, weight: Doubles, rows: slice = slice(None)) -> Doubles:
        """Give the slopes of the fitted response, in spreads, with a row for each constant.

        They are multiplied by the root of the weight, and an infinite one counts as 0.
        """
        parts = self._tape.forward(self.rows.X[:, rows], values.T[..., None])
        factor = np.sqrt(weight) / self.yardstick.spread / (parts[0] if self._loss.is_logged else 1)
        slopes = np.zeros((*values.T.shape, np.shape(weight)[-1]))
        self._tape.backward(parts, factor, slopes)
        slopes[~np.isfinite(slopes)] = 0.0
        return np.moveaxis(slopes, 0, -2)

    def solve(self, start: Doubles, free: Mask | None = None, effort: Effort = QUICK) -> Doubles:
        """Fit the free constants, or all. The result is never worse than the start."""
        return self.descend(start[None], self.all if free is None else free, effort)[0][0]

    @np.errstate(all="ignore")
    def descend(self, starts: Doubles, free: Mask, effort: Effort) -> tuple[Doubles, Doubles]:
        """Fit from each start, and give the values and the unexplained shares that are reached."""
        best, residuals = self._projected(starts.copy(), free)
        errors, residuals = self._unexplained(residuals), residuals.copy()
        active = np.flatnonzero(np.isfinite(errors) & free.any())
        damping, n_free = np.full(len(best), effort.damping), np.count_nonzero(free)
        systems = np.zeros((len(best), n_free + 1, n_free + 1))
        scales = np.zeros_like(best[:, free])
        moved, negligible = active, effort.negligible_gain / self.rows.n_observations
        for _ in range(effort.most_steps if len(active) else 0):
            if len(moved):
                weight, working = self._working(residuals[moved], effort)
                systems[moved] = self.triangle(best[moved], free, weight, working)
                scales[moved] = np.maximum(scales[moved], _norms(systems[moved, :, :-1]))
            dampings = np.where(self._is_linear[free], 0.0, damping[active, None])
            steps, promises = _damped_steps(systems[active], dampings, scales[active])
            trials = best[active]
            trials[:, free] += steps
            trials, trial_residuals = self._projected(trials, free)
            trial_errors = self._unexplained(trial_residuals)
            is_better = trial_errors < errors[active]
            moved = active[is_better]
            best[moved], errors[moved] = trials[is_better], trial_errors[is_better]
            residuals[moved] = trial_residuals[is_better]
            # A heavily damped step promises little, however much there is to gain.
            is_over = ~(promises > negligible) & (~is_better | (damping[active] <= effort.damping))
            raised = np.maximum(_AFTER_FAILURE * damping[active], _LEAST_AFTER_FAILURE)
            lowered = _AFTER_SUCCESS * damping[active] * (damping[active] > _LEAST_DAMPING)
            damping[active] = np.where(is_better, lowered, raised)
            goes_on = ~is_over & (damping[active] < _MOST_DAMPING)
            active, moved = active[goes_on], active[goes_on & is_better]
            if not len(active):
                break
        return best, errors

    def triangle(self, values: Doubles, free: Mask, weight: Doubles, residuals: Doubles) -> Doubles:
        """Give R of the QR factorisation of the weighted Jacobian, with the residuals beside it."""
        order = np.count_nonzero(free) + 1
        triangle = np.zeros((*values.shape[:-1], order, order))
        for start in range(0, len(self.rows.y), BLOCK_ROWS):
            rows = slice(start, start + BLOCK_ROWS)
            slopes = self.jacobian(values, weight[..., rows], rows)[..., free, :]
            target = (np.sqrt(weight[..., rows]) * residuals[..., rows])[..., None, :]
            block = np.concatenate([slopes, target], axis=-2)
            triangle = cast(
                Doubles, np.linalg.qr(np.concatenate([triangle, block.mT], axis=-2), "r")
            )
        return triangle

    def uncertainty(self, values: Doubles, free: Mask, weight: Doubles) -> tuple[Doubles, Mask]:
        """Give a root of the free constants' covariance under noise of 1 spread, a row for each.

        Also mark those that the data cannot separate, whose rows mean nothing.
        """
        triangle = self.triangle(values, free, weight, weight)[:-1, :-1]
        scales = np.nan_to_num(_norms(triangle), posinf=0.0)
        scales[scales == 0] = np.inf
        _, singular, directions = np.linalg.svd(np.nan_to_num(triangle / scales))
        is_seen = singular > _SINGULAR * singular.max(initial=0.0)
        root = directions[is_seen].T / singular[is_seen] / scales[:, None]
        return root, np.hypot.reduce(directions[~is_seen], axis=0, initial=0.0) > _ENTANGLED

    def _working(self, residuals: Doubles, effort: Effort) -> tuple[Doubles, Doubles]:
        if self._loss.is_least_squares:
            return self.rows.weight, residuals
        weight, working = self._loss.working(residuals, self.rows.y, effort.smallest_residual)
        return self.rows.weight * weight, working

    def _projected(self, values: Doubles, free: Mask) -> tuple[Doubles, Doubles]:
        """Solve for the free linear constants in place, and give the residuals too."""
        if (linear := self._is_linear & free).any():
            values[:, linear] = 0.0  # Their old values might be huge, and cancel.
            system = self.triangle(values, linear, self.rows.weight, self.residuals(values))
            values[:, linear] = _damped_steps(system, 0.0, _norms(system[..., :-1]))[0]
        return values, self.residuals(values)

    @np.errstate(all="ignore")
    def _unexplained(self, residuals: Doubles) -> Doubles:
        mean = self._loss.values(residuals, self.rows.y) @ self.rows.weight / len(self.rows.y)
        return np.where(np.isfinite(mean), self._loss.unexplained(mean), np.inf)


def _norms(matrices: Doubles) -> Doubles:
    return np.hypot.reduce(matrices, axis=-2)


def _damped_steps(
    systems: Doubles, damping: Doubles | float, scales: Doubles
) -> tuple[Doubles, Doubles]:
    """Solve triangular systems, and give the shares of their squared residuals that should go."""
    n_systems, order = len(systems), systems.shape[-1] - 1
    scales = np.where(scales > 1e-290, scales, np.inf)  # A constant with no effect stays put.
    stacked, diagonal = np.zeros((n_systems, 2 * order + 1, order + 1)), np.arange(order)
    stacked[:, : order + 1, :-1] = systems[..., :-1] / scales[:, None]
    stacked[:, : order + 1, -1] = systems[..., -1] / (sizes := _norms(systems[..., -1:]) + 1e-300)
    stacked[~np.isfinite(stacked)] = 0.0
    stacked[:, order + 1 + diagonal, diagonal] = np.sqrt(damping)
    basis, singular, directions = np.linalg.svd(stacked[..., :-1], full_matrices=False)
    is_seen = singular > _SINGULAR * singular[:, :1]
    pulls = (stacked[:, None, :, -1] @ basis)[:, 0] * is_seen
    steps = ((pulls / np.where(is_seen, singular, 1.0))[:, None] @ directions)[:, 0]
    return steps * sizes / scales, np.square(pulls).sum(axis=1)
