"""How far beyond the training targets a network may predict."""

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.neat.network import Limits

_LEAST_ERROR = 1e-12  # Float32 rounding hides any smaller error.
# Under a logarithmic link, predictions may fall to this share of the least positive target, or of
# the mean if that is less. It is a rule of thumb.
_LEAST_SHARE = 1e-3


@np.errstate(all="ignore")
def find_limits(y: Doubles, linear_error: float, is_logged: bool = False) -> Limits:
    """Allow a margin that grows with the evidence for a linear law, and no new negative sign.

    Hidden nodes say nothing of rows far from those that they saw, but a linear law does. So the
    margin is the target's spread, over the share of its variance that ridge regression leaves.
    """
    margin = _margin(y, linear_error)
    low, high = float(y.min() - margin), float(y.max() + margin)
    if is_logged:  # A prediction of 0 would have an infinite deviance.
        positive = y[y > 0]
        low = max(low, _LEAST_SHARE * float(min(positive.min(), y.mean())))
    return Limits(max(low, 0.0) if y.min() >= 0 else low, high)


def _margin(y: Doubles, linear_error: float) -> float:
    # One huge target sways these two measures less than a variance, and the second is never 0.
    lower, median, upper = np.quantile(y, [0.25, 0.5, 0.75], method="lower")
    spread = upper - lower + np.sum(np.abs(y - median) / len(y))
    return spread / np.clip(linear_error, _LEAST_ERROR, 1.0)
