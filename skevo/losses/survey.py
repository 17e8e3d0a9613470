"""Find out what a user's loss is like on one target, by trying predictions."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.tables.statistics import mean_and_spread

# All of these numbers are rules of thumb.
_N_TARGETS = 129  # The loss is tried for so many values of the target.
_DISTANCES = np.geomspace(1e-6, 1e6, 49)  # Predictions lie so many spreads from the target,
_RATIOS = np.geomspace(1e-6, 1e6, 25)  # or are so many times the target.
_ZOOMS = 12  # The grid is then narrowed around its best point so many times.
_ZOOM_POINTS = 9
TINY = 1e-300  # This is the least positive prediction.
_ABYSS = -1e200  # A loss below this falls without end.
_MOST_GROUPS = 2048  # The best constant is sought on so many groups of rows.
# Under the logarithm, a target of 0 is fitted as this share of the best constant.
_STAND_IN_FOR_ZERO = 1e-4
_NEGLIGIBLE = 1e-10  # A row's least loss is 0 if it is within this share of the constant's.

RowLoss = Callable[[Any, Any], Doubles]  # It takes the target and the prediction.


class NoMinimumError(ValueError):
    """A loss has no best prediction. The message says why, after the loss's name."""


class Minima(NamedTuple):
    """The predictions at which a loss is least."""

    is_positive: bool  # If so, the loss has its minimum only among positive predictions.
    constant: float  # This is the best single prediction.
    # These are some targets and their best predictions, or None if each target is its own.
    optima: tuple[Doubles, Doubles] | None
    has_zeros: bool = False  # If so, some row's best prediction is 0, which has no logarithm.

    def at(self, y: Doubles) -> Doubles:
        """Give each target's best prediction."""
        best = y if self.optima is None else np.interp(y, *self.optima)
        return np.maximum(best, TINY) if self.is_positive else best

    def floored(self, y: Doubles) -> Doubles:
        """Give each target's best prediction, with a stand-in for 0."""
        best, floor = self.at(y), _STAND_IN_FOR_ZERO * self.constant
        return np.where(best <= TINY, floor, best) if self.has_zeros else best


class Survey(NamedTuple):
    """Where a loss is least on one target, and the sizes that make it free of units."""

    minima: Minima
    magnitude: float  # The kernels see targets in this unit, which float32 can hold.
    spread: float  # This is the unit of the residuals.
    least: float  # This is the mean loss if every row has its best prediction,
    unit: float  # and this is what the best constant adds to it.


@np.errstate(all="ignore")
def survey(loss: RowLoss, y: Doubles, weight: Doubles) -> Survey:
    """Measure a loss. Raise NoMinimumError unless it has a minimum, on each row and on all."""
    magnitude, share = float(np.abs(y).mean()) or 1.0, weight / weight.sum()
    minima = _find_minima(loss, y, weight, mean_and_spread(y, weight)[1] or magnitude)
    optima = minima.at(y)
    minima = minima._replace(has_zeros=minima.is_positive and optima.min() <= TINY)
    if not np.isfinite(lowest := loss(y, optima)).all():
        raise NoMinimumError(f"is undefined where y is {y[~np.isfinite(lowest)][0]:.6g}")
    unit = float(share @ (loss(y, np.float64(minima.constant)) - lowest))
    least = float(share @ lowest) * bool(np.abs(lowest).max() > _NEGLIGIBLE * unit)
    mean, spread = mean_and_spread(optima, weight)
    spread = (math.sqrt(math.log1p((spread / mean) ** 2)) if minima.is_positive else spread) or 1
    return Survey(minima, magnitude, spread, least, unit if 0 < unit < math.inf else 1.0)


def _find_minima(loss: RowLoss, y: Doubles, weight: Doubles, spread: float) -> Minima:
    """Search among all predictions, or else among positive ones."""
    may_be_positive = y.min() >= 0
    if np.isnan(loss(y.max(), y.max() + spread)) and y.max() > 0:
        raise NoMinimumError(f"is undefined for a prediction of {y.max() + spread:.3g}")
    if not (may_be_positive and np.isnan(loss(y.max(), -np.abs(y.max() + spread) * _RATIOS)).all()):
        try:
            return _search(loss, y, weight, spread, is_positive=False)
        except NoMinimumError:
            if not may_be_positive or np.isfinite(loss(y, np.zeros(1))).all():
                raise
    return _search(loss, y, weight, spread, is_positive=True)


def _search(loss: RowLoss, y: Doubles, weight: Doubles, spread: float, is_positive: bool) -> Minima:
    targets = np.unique(np.quantile(y, np.linspace(0, 1, _N_TARGETS), method="nearest"))[:, None]
    grid = _grid(targets, spread, is_positive)
    values = _defined(loss(targets, grid))
    for target, row in zip(targets[:, 0], values, strict=True):
        if row.min() == np.inf:
            raise NoMinimumError(f"is undefined where y is {target:.6g}")
        if row.min() < _ABYSS or _runs_away(row[::-1]) or (not is_positive and _runs_away(row)):
            raise _endless(target)
    optima = _zoom(lambda trials: loss(targets, trials), grid)
    constant = _best_constant(loss, y, weight, spread, is_positive)
    own = np.maximum(targets, TINY) if is_positive else targets
    at_own, least, at_constant = (loss(targets, each) for each in (own, optima, constant))
    gap = np.mean(at_constant - least)
    is_own = np.all(at_own - least <= 1e-9 * gap)
    has_no_end = np.minimum(values[:, 0], values[:, -1]) <= least[:, 0] + 1e-9 * gap
    if has_no_end.any() and not (is_own or is_positive):
        raise _endless(targets[has_no_end.argmax(), 0])
    return Minima(is_positive, constant, None if is_own else (targets[:, 0], optima[:, 0]))


def _endless(target: float) -> NoMinimumError:
    return NoMinimumError(f"has no minimum: where y is {target:.6g}, it falls without end")


def _best_constant(
    loss: RowLoss, y: Doubles, weight: Doubles, spread: float, is_positive: bool
) -> float:
    # Each group of neighbouring rows is stood for by its mean.
    order = np.argsort(y)
    starts = np.unique(np.linspace(0, len(y), _MOST_GROUPS, endpoint=False).astype(int))
    shares = np.add.reduceat(weight[order], starts) / weight.sum()
    targets = np.add.reduceat(y[order] * (weight[order] / weight.sum()), starts) / shares

    def mean_loss(constants: Doubles) -> Doubles:
        return (shares @ loss(targets[:, None], constants))[None]

    grid = _grid(np.median(y, keepdims=True)[None], spread, is_positive)
    means = _defined(mean_loss(grid))[0]
    if means.min() == np.inf:
        raise NoMinimumError("is undefined on some row, whichever constant is predicted")
    for end, direction in (means[0], "falls"), (means[-1], "grows"):
        if end <= means.min() and y.min() < y.max():
            raise NoMinimumError(f"has no minimum: it never rises as the prediction {direction}")
    return float(_zoom(mean_loss, grid)[0, 0])


def _grid(centres: Doubles, spread: float, is_positive: bool) -> Doubles:
    """List rising predictions around each centre, and around 0."""
    offsets = spread * np.concatenate([-_DISTANCES, [0], _DISTANCES])
    near_zero = np.array([-TINY, 0, TINY]) + 0 * centres
    grid = np.sort(np.hstack([centres + offsets, centres * _RATIOS, near_zero]))
    return np.maximum(grid, TINY) if is_positive else grid


def _runs_away(values: Doubles) -> bool:
    """Tell whether the first value is the least, and still falling."""
    return bool(values[0] <= values.min() and values[0] < values[1])


def _zoom(function: Callable[[Doubles], Doubles], grid: Doubles) -> Doubles:
    """Find the minimum along each row of a grid, as a column."""
    for _ in range(_ZOOMS):
        best = np.take_along_axis(grid, _defined(function(grid)).argmin(1)[:, None], 1)
        below = np.max(np.where(grid < best, grid, grid[:, :1]), axis=1, keepdims=True)
        above = np.min(np.where(grid > best, grid, grid[:, -1:]), axis=1, keepdims=True)
        shares = np.linspace(0, 1, _ZOOM_POINTS // 2 + 1)
        grid = np.hstack([best + (below - best) * shares[:0:-1], best + (above - best) * shares])
    return best


def _defined(values: Doubles) -> Doubles:
    return np.where(np.isnan(values), np.inf, values)
