"""Estimate a network's errors on new rows, for prediction intervals."""

import math
from typing import NamedTuple

import numpy as np

from skevo.intervals import Errors, rows_to_calibrate
from skevo.kernels.arrays import Doubles
from skevo.neat.learning.samples import Indices, Pool
from skevo.neat.network import Network
from skevo.tables.rows import TrainingRows
from skevo.tables.statistics import mean_and_spread


class HeldOut(NamedTuple):
    """Some observations of a pool, as predicted in scaled units by models that never saw them."""

    pool: Pool
    chosen: Indices
    weight: Doubles
    predictions: Doubles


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
