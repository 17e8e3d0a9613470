"""Shift a model by the constant that suits the held-out rows best.

A fit follows its own rows too closely, so a quantile would cover too few new ones. And an average
of logarithms falls short of the mean.
"""

import numpy as np
from scipy.optimize import minimize_scalar

from skevo.losses import Loss
from skevo.neat.learning.calibrating import HeldOut

_PRECISION = 1e-6  # The offset is found to within this share of its range.


@np.errstate(all="ignore")
def best_offset(held_out: HeldOut, loss: Loss) -> float:
    """Give the offset in scaled units. Least squares needs none."""
    pool, chosen, weight, predictions = held_out
    if loss.is_least_squares:
        return 0.0
    y = pool.targets(chosen)
    residuals = pool.scaling[-1:].apply(loss.response(y)[None])[0] - predictions
    if not 0 < (reach := float(np.quantile(np.abs(residuals), 0.75))) < np.inf:
        return 0.0

    def total(offset: float) -> float:
        return float(weight @ loss.values(residuals - offset, y))

    best = minimize_scalar(total, bounds=(-reach, reach), options={"xatol": _PRECISION * reach})
    return float(best.x) if best.fun < total(0.0) else 0.0
