"""Calibrate a network for new rows: its offset, and the errors that its intervals come from."""

import math

import numpy as np
from scipy.optimize import minimize_scalar

from skevo.intervals import Errors, rows_to_calibrate
from skevo.losses import Loss
from skevo.neat.evolving.validation import HeldOut
from skevo.neat.network import Network
from skevo.tables.rows import TrainingRows
from skevo.tables.statistics import mean_and_spread

_PRECISION = 1e-6  # The offset is found to within this share of its range.


@np.errstate(all="ignore")
def best_offset(held_out: HeldOut, loss: Loss) -> float:
    """Give the shift, in scaled units, that suits the held-out rows. Least squares needs none.

    A fit follows its own rows too closely, so a quantile would cover too few new ones. And an
    average of logarithms falls short of the mean.
    """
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


@np.errstate(all="ignore")
def held_out_errors(held_out: HeldOut, offset: float, network: Network) -> Errors:
    pool, chosen, weight, scaled = held_out
    head = slice(rows_to_calibrate(len(pool.scaling.centre) - 1))
    output = pool.scaling.centre[-1] + pool.scaling.scale[-1] * (scaled[head] + offset)
    return Errors(pool.rows(chosen[head], weight[head]), network.from_output(output))


@np.errstate(all="ignore")
def training_errors(
    rows: TrainingRows, network: Network, n_links: float, linear_error: float
) -> Errors:
    """With no row held out, doubt a network by its links' share of the evidence.

    One with far more links than rows is trusted no more than a linear model, which leaves
    `linear_error` of the variance.
    """
    sample = rows.head(rows_to_calibrate(len(rows.X)))
    share = n_links / (n_links + rows.n_observations)
    doubt = mean_and_spread(sample.y, sample.weight)[1] * math.sqrt(share * linear_error)
    return Errors(sample, network.predict(sample.X[network.features]), extra_deviation=doubt)
