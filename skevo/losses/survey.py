"""Find out what a user's loss is like on one target, by trying predictions on a grid."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from skevo.kernels.arrays import Doubles

# The loss is tried for so many values of the target, at predictions that reach so far.
_N_TARGETS = 129
_DISTANCES, _RATIOS = np.geomspace(1e-6, 1e6, 49), np.geomspace(1e-6, 1e6, 25)
# The grid is then narrowed around its best point, so many times and with so many points.
_ZOOMS, _ZOOM_POINTS = 12, 9
TINY, _ABYSS = 1e-300, -1e200
# The best constant is sought on at most so many groups of rows.
_ROWS = 2048

RowLoss = Callable[[Any, Any], Doubles]  # It takes the target and the prediction.


class NoMinimumError(ValueError):
    """No prediction is best. The message says why."""


class Survey(NamedTuple):
    is_positive: bool  # If so, the loss has its minimum only among positive predictions.
    constant: float  # This is the best single prediction.
    # These are some targets and their best predictions, or None if each target is its own.
    optima: tuple[Doubles, Doubles] | None


@np.errstate(all="ignore")
def survey(loss: RowLoss, y: Doubles, weight: Doubles, spread: float) -> Survey:
    """Raise NoMinimumError unless the loss has a minimum, on each row and for all together."""
    may_be_positive = y.min() >= 0
    if np.isnan(loss(y.max(), y.max() + spread)) and y.max() > 0:
        raise NoMinimumError(f"is undefined for a prediction of {y.max() + spread:.3g}")
    if not (may_be_positive and np.isnan(loss(y.max(), -np.abs(y.max() + spread) * _RATIOS)).all()):
        try:
            return _survey(loss, y, weight, spread, is_positive=False)
        except NoMinimumError:
            if not may_be_positive or np.isfinite(loss(y, np.zeros(1))).all():
                raise
    return _survey(loss, y, weight, spread, is_positive=True)


def _survey(loss: RowLoss, y: Doubles, weight: Doubles, spread: float, is_positive: bool) -> Survey:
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
    return Survey(is_positive, constant, None if is_own else (targets[:, 0], optima[:, 0]))


def _endless(target: float) -> NoMinimumError:
    return NoMinimumError(f"has no minimum: where y is {target:.6g}, it falls without end")


def _best_constant(
    loss: RowLoss, y: Doubles, weight: Doubles, spread: float, is_positive: bool
) -> float:
    # Each group of neighbouring rows is stood for by its mean.
    order = np.argsort(y)
    starts = np.unique(np.linspace(0, len(y), _ROWS, endpoint=False).astype(int))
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
