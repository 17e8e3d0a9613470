"""How far beyond the training targets a network may predict."""

from skevo.kernels.arrays import Doubles
from skevo.neat.network import Limits
from skevo.tables.statistics import plausible_range

# Under a logarithmic link, predictions may fall to this share of the least positive target, or of
# the mean if that is less. It is a rule of thumb.
_LEAST_SHARE = 1e-3


def find_limits(y: Doubles, linear_error: float, is_logged: bool = False) -> Limits:
    """Allow a margin that grows with the evidence for a linear law, and no new negative sign.

    Hidden nodes say nothing of rows far from those that they saw, but a linear law does. So the
    margin is the target's spread, over the share of its variance that ridge regression leaves.
    """
    low, high = plausible_range(y, linear_error)
    if is_logged:  # A prediction of 0 would have an infinite deviance.
        positive = y[y > 0]
        low = max(low, _LEAST_SHARE * float(min(positive.min(), y.mean())))
    return Limits(low, high)
