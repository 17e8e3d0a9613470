"""How the features and the target are scaled for the networks. The target comes last.

Under a loss with a link, such as Poisson's, it is the target's logarithm that is scaled.
"""

import numpy as np

from skevo.kernels.arrays import Doubles
from skevo.losses import Loss
from skevo.tables.rows import TrainingRows
from skevo.tables.scaling import Scaling
from skevo.tables.statistics import mean_and_spread

# A feature is squashed past this kurtosis, where a normal one has 3. It is a rule of thumb.
_HEAVY_TAILS = 4.0


def min_max_scaling(rows: TrainingRows, loss: Loss) -> Scaling:
    """Map every variable to [0, 1], as the paper's networks need."""
    variables = *rows.X, loss.response(rows.y)
    return Scaling.of([each.min() for each in variables], [np.ptp(each) for each in variables])


def candidate_scalings(sample: TrainingRows, rows: TrainingRows, loss: Loss) -> list[Scaling]:
    """Give a standard scaling and, if it differs, one that squashes the heavy-tailed features.

    They are learned from the sample, except for a variable that is constant in it.
    """
    standard, squashing = [], []
    for feature, values in enumerate(sample.X):
        source = sample if values.min() < values.max() else rows
        plain, squashed = _scale_feature(source.X[feature], source.weight)
        standard.append(plain)
        squashing.append(squashed)
    source = sample if sample.y.min() < sample.y.max() else rows
    target = *loss.scale_of(source.y, source.weight), False
    choices = [standard] if standard == squashing else [standard, squashing]
    return [Scaling.of(*zip(*each, target, strict=True)) for each in choices]


def _scale_feature(values: Doubles, weight: Doubles) -> list[tuple[float, float, bool]]:
    """Give the centre, the scale and whether to squash, for each of the two scalings."""
    mean, spread = mean_and_spread(values, weight)
    squares = ((values / 2 - mean / 2) / (spread / 2 or 1.0)).clip(-1e6, 1e6) ** 2
    if not weight @ (squares * squares) > _HEAVY_TAILS * len(weight):
        return [(mean, spread, False)] * 2
    low, median, high = np.quantile(values, [0.25, 0.5, 0.75])
    others = values[values != median]
    # A feature may be mostly one value, as the indicator of a rare category is.
    squashed = median, high - low or np.median(np.abs(others - median)), True
    # Squashing cannot bend a feature of two values, and it keeps the rare one from being huge.
    return [squashed if others.min() == others.max() else (mean, spread, False), squashed]
