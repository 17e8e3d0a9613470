"""What one tree is fitted to, so that adding it lowers a loss."""

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.losses import Loss
from skevo.neat.data.samples import RowBlocks, reweighted

# A corner is smoothed over this many median residuals, as chosen on the development tables.
_BANDWIDTH = 3.0


def steps_and_weights(
    sample: RowBlocks, prediction: Doubles, loss: Loss
) -> tuple[Doubles, Doubles]:
    """Give the step that each row asks for, and its share of the weight."""
    residuals = sample.flat(sample.target) - prediction
    if _has_even_corner(loss, sample.y[:1]):
        return _smoothed_steps(residuals, sample.y, loss), sample.flat(sample.weight)
    if not loss.is_least_squares:
        sample = reweighted(sample, residuals, loss)
    return sample.flat(sample.target) - prediction, sample.flat(sample.weight)


def _has_even_corner(loss: Loss, y: Doubles) -> bool:
    """Tell whether smoothing keeps the corner's minimum, as it would not a quantile's."""
    return loss.degree == 1 and np.allclose(loss.values(np.ones(1), y), loss.values(-np.ones(1), y))


@np.errstate(all="ignore")
def _smoothed_steps(residuals: Doubles, y: Doubles, loss: Loss) -> Doubles:
    """Take Newton's step on a smoothed loss, at the rows' mean curvature.

    Reweighting would let the rows nearest the corner hold every leaf back.
    """
    width = _BANDWIDTH * np.median(np.abs(residuals))
    above, below = residuals + width, residuals - width
    curvature = 2 * np.mean(loss.slopes(above, y) - loss.slopes(below, y))
    steps = (loss.values(above, y) - loss.values(below, y)) / curvature
    return np.where(np.isfinite(steps), steps, 0.0)
